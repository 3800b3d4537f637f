use std::ops::Range;

use wherry_object::Value;

use super::Authorizer;
use crate::{EvalError, ListVal, Meter, Opaque, Text, Val};
use wherry_regex::Regex;

/// Does for a library what needs more than its arguments, such as reading another object.
pub trait Host {
    fn call(&self, function: &str, args: &[Value]) -> Result<Value, String>;
}

/// What an evaluation may ask of the world outside it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outside<'c> {
    pub authorizer: Option<&'c dyn Authorizer>,
    pub host: Option<&'c dyn Host>,
}

/// What a function is called with. An argument that was `dyn` may have any type, so each accessor checks it.
pub struct Invocation<'a, 'c> {
    /// As many as the signature has.
    pub args: &'c [Val<'a>],
    pub meter: &'c Meter,
    pub(crate) outside: Outside<'c>,
    pub(crate) pattern: Option<&'c Regex>,
}

impl<'a, 'c> Invocation<'a, 'c> {
    fn arg<T>(&self, index: usize, pick: impl FnOnce(&'c Val<'a>) -> Option<T>) -> Result<T, EvalError> {
        self.args.get(index).and_then(pick).ok_or_else(EvalError::no_such_overload)
    }

    pub fn bool(&self, index: usize) -> Result<bool, EvalError> {
        self.arg(index, Val::as_bool)
    }

    pub fn int(&self, index: usize) -> Result<i64, EvalError> {
        self.arg(index, |arg| if let Val::Int(number) = arg { Some(*number) } else { None })
    }

    /// An integer that not every signature has.
    pub fn optional_int(&self, index: usize) -> Result<Option<i64>, EvalError> {
        (index < self.args.len()).then(|| self.int(index)).transpose()
    }

    pub fn text(&self, index: usize) -> Result<&'c str, EvalError> {
        self.arg(index, Val::as_str)
    }

    pub fn list(&self, index: usize) -> Result<&'c ListVal<'a>, EvalError> {
        self.arg(index, |arg| if let Val::List(list) = arg { Some(list) } else { None })
    }

    pub fn opaque<T: Opaque>(&self, index: usize) -> Result<&'c T, EvalError> {
        self.arg(index, |arg| if let Val::Opaque(value) = arg { value.downcast() } else { None })
    }

    /// The JSON form of the arguments from `first` on.
    pub fn values_from(&self, first: usize) -> Result<Vec<Value>, EvalError> {
        self.args.iter().skip(first).map(|arg| arg.to_value_within(self.meter)).collect()
    }

    /// Passes the arguments, in their JSON form, to the activation's [`Host`].
    pub fn ask_host(&self, function: &str) -> Result<Val<'a>, EvalError> {
        self.ask_host_with(function, &self.values_from(0)?)
    }

    pub fn ask_host_with(&self, function: &str, args: &[Value]) -> Result<Val<'a>, EvalError> {
        let host = self.outside.host.ok_or_else(|| EvalError::new(format_args!("{function} is not available here")))?;
        Val::copy_of(&host.call(function, args).map_err(EvalError::new)?, self.meter)
    }

    /// Bytes of the first argument, which is a string. They are copied only if it is not borrowed.
    pub(super) fn substring(&self, range: Range<usize>) -> Val<'a> {
        match &self.args[0] {
            Val::String(Text::Borrowed(text)) => text[range].into(),
            other => Val::copied(&other.as_str().unwrap_or_default()[range]),
        }
    }

    /// A list of parts of the first argument.
    pub(super) fn substrings(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<Val<'a>, EvalError> {
        let parts = ranges.map(|range| self.meter.work(2 * Meter::ITEM + range.len()).map(|()| self.substring(range)));
        Val::list(parts.collect::<Result<_, _>>()?)
    }
}
