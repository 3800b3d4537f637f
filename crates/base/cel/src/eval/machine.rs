//! Walks a program's tree, charging upstream's cost for each step.

use std::ops::Range;

use wherry_object::{Str, gofmt};

use super::{Call, Member, Node};
use crate::cost::{self, LIST_COST, MAP_COST, OBJECT_COST};
use crate::library::{Invocation, Outside};
use crate::syntax::Binding;
use crate::{Activation, EvalError, MapVal, Meter, Val};

pub(super) type Evaluated<'a> = Result<Val<'a>, EvalError>;

pub(super) struct Machine<'a, 'm> {
    pub activation: &'m Activation<'a, 'm>,
    pub meter: &'m Meter,
    pub locals: Vec<Val<'a>>,
}

impl<'a> Machine<'a, '_> {
    /// Leaves and paths are most of any program, so they are told apart without a call.
    #[inline]
    pub fn eval(&mut self, node: &'a Node) -> Evaluated<'a> {
        match node {
            Node::Constant(value) => Ok(value.borrowed()),
            Node::Path(path) => self.path(path),
            _ => self.eval_other(node),
        }
    }

    fn eval_other(&mut self, node: &'a Node) -> Evaluated<'a> {
        match node {
            Node::Constant(_) | Node::Path(_) => self.eval(node),
            Node::Input(slot) => (self.activation.input)(*slot),
            Node::Local(index) => Ok(self.locals[*index].clone()),
            Node::Variable(index) => self.activation.variable(*index, self.meter),
            Node::Variables(indexes) => self.variables(indexes.clone()),
            Node::Call(call) => self.call(call),
            Node::Equals(..) | Node::Logic(..) | Node::OneOf(..) => self.test(node).map(Val::Bool),
            Node::Conditional(parts) => {
                self.test(&parts[0]).and_then(|holds| self.eval(&parts[if holds { 1 } else { 2 }]))
            }
            Node::Or(_) => self.eval_optional(node).and_then(Val::optional),
            Node::OrValue(parts) => {
                self.eval_optional(&parts[0]).and_then(|found| found.map_or_else(|| self.eval(&parts[1]), Ok))
            }
            Node::List(members) => self.list(members),
            Node::Map(object_type, entries) => self.map(object_type, entries),
            Node::Loop(comprehension) => self.comprehension(comprehension),
            Node::Bind(binding, parts) => self.bind(*binding, parts),
        }
    }

    /// Evaluates what must be a bool.
    pub fn test(&mut self, node: &'a Node) -> Result<bool, EvalError> {
        match node {
            Node::Equals(wanted, sides) => {
                let left = self.eval(&sides[0])?;
                let right = self.eval(&sides[1])?;
                self.meter.charge(cost::comparison(&left, &right, self.meter)?)?;
                Ok(left.equals(&right, self.meter)? == *wanted)
            }
            Node::Logic(decisive, terms) => {
                let mut verdict = Ok(!decisive);
                for term in terms {
                    if absorb(&mut verdict, self.test(term), *decisive) {
                        break;
                    }
                }
                verdict
            }
            Node::OneOf(value, choices) => Ok(choices.position(&self.eval(value)?, self.meter)?.is_some()),
            _ => self.eval(node)?.as_bool().ok_or_else(EvalError::no_such_overload),
        }
    }

    /// Evaluates what must be an optional, without boxing its content where that can be helped.
    fn eval_optional(&mut self, node: &'a Node) -> Result<Option<Val<'a>>, EvalError> {
        let value = match node {
            Node::Or(parts) => {
                return self
                    .eval_optional(&parts[0])?
                    .map_or_else(|| self.eval_optional(&parts[1]), |found| Ok(Some(found)));
            }
            Node::Path(path) => match self.walk(path)? {
                (Some(value), false) => value,
                (found, _) => return Ok(found),
            },
            _ => self.eval(node)?,
        };
        // A dynamic value that is no optional passes through, as in cel-go 0.26.
        let Val::Optional(content) = value else { return Ok(Some(value)) };
        Ok(content.as_deref().cloned())
    }

    fn variables(&mut self, indexes: Range<usize>) -> Evaluated<'a> {
        self.meter.work(indexes.len() * 2 * Meter::ITEM)?;
        let entries = indexes.map(|index| {
            let value = self.activation.variable(index, self.meter)?;
            Ok((self.activation.variables[index].name.as_str().into(), value))
        });
        Val::map(entries.collect::<Result<_, EvalError>>()?)
    }

    fn call(&mut self, call: &'a Call) -> Evaluated<'a> {
        let meter = self.meter;
        let outside = self.activation.outside;
        match &call.args[..] {
            [only] => call.invoke(&[self.eval(only)?], meter, outside),
            [first, second] => call.invoke(&[self.eval(first)?, self.eval(second)?], meter, outside),
            args => call.invoke(&args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?, meter, outside),
        }
    }

    fn member(&mut self, member: &'a Member) -> Result<Option<Val<'a>>, EvalError> {
        self.meter.work(2 * Meter::ITEM)?;
        if member.is_optional { self.eval_optional(&member.value) } else { self.eval(&member.value).map(Some) }
    }

    fn list(&mut self, members: &'a [Member]) -> Evaluated<'a> {
        self.meter.charge(LIST_COST)?;
        Val::list(members.iter().filter_map(|member| self.member(member).transpose()).collect::<Result<_, _>>()?)
    }

    fn map(&mut self, object_type: &Option<Str>, members: &'a [(Node, Member)]) -> Evaluated<'a> {
        self.meter.charge(if object_type.is_some() { OBJECT_COST } else { MAP_COST })?;
        let mut entries = Vec::with_capacity(members.len());
        for (key, member) in members {
            let key = self.eval(key)?;
            self.meter.scan(key.byte_length())?;
            entries.extend(self.member(member)?.map(|value| (key, value)));
        }
        MapVal::computed(entries, object_type.clone(), |_| Ok(()))
    }

    fn bind(&mut self, binding: Binding, [value, body]: &'a [Node; 2]) -> Evaluated<'a> {
        let bound = if binding == Binding::Plain {
            self.eval(value)?
        } else {
            let before = self.meter.cost.get();
            let Some(content) = self.eval_optional(value)? else { return self.meter.charge(2).map(|()| Val::NONE) };
            // Upstream evaluates the optional twice: to test it, and to read it.
            self.meter.charge(self.meter.cost.get() - before + 2 + u64::from(binding == Binding::OptMap))?;
            content
        };
        self.locals.push(bound);
        let result = self.eval(body);
        self.locals.pop();
        if binding == Binding::OptMap { Val::optional(Some(result?)) } else { result }
    }
}

/// Adds a term to an `&&`, `||`, `all` or `exists`, and tells whether that settles it.
///
/// A decisive term overrules an earlier error. Nothing overrules a cancellation.
#[inline]
pub(super) fn absorb(verdict: &mut Result<bool, EvalError>, term: Result<bool, EvalError>, decisive: bool) -> bool {
    let settles = term.as_ref().map_or_else(EvalError::is_cancelled, |value| *value == decisive);
    if settles || (term.is_err() && verdict.is_ok()) {
        *verdict = term;
    }
    settles
}

impl Call {
    pub(super) fn invoke<'a>(&self, args: &[Val<'a>], meter: &Meter, outside: Outside<'_>) -> Evaluated<'a> {
        let (overload, is_priced) = match self.overloads[..] {
            [only] => (only, true),
            _ => {
                let fitting =
                    self.overloads.iter().find(|overload| overload.admits(args)).ok_or_else(|| self.mismatch(args))?;
                (*fitting, !fitting.price.needs_static_types)
            }
        };
        meter.scan(args.iter().map(Val::byte_length).sum())?;
        meter.charge(if is_priced { (overload.price.actual)(args) } else { 1 })?;
        match (overload.run)(&Invocation { args, meter, outside, pattern: self.pattern.as_ref() }) {
            Ok(result) => meter.work(result.byte_length()).map(|()| result),
            Err(error) if error.is_no_such_overload() => Err(self.mismatch(args)),
            error => error,
        }
    }

    #[cold]
    fn mismatch(&self, args: &[Val<'_>]) -> EvalError {
        let function = self.overloads.first().map_or("", |overload| &overload.function);
        let is_operator = function.ends_with('_') || function.starts_with('@');
        match args.first() {
            Some(Val::Null | Val::Map(_) | Val::Optional(_)) if is_operator => {}
            _ if is_operator || matches!(function, "contains" | "startsWith" | "endsWith") => {
                return EvalError::no_such_overload();
            }
            _ if matches!(function, "size" | "matches") => {}
            _ => {
                let types = gofmt::join(args.iter().map(Val::type_name), ", ");
                return EvalError::no_such_overload_of(format_args!("{function}({types})"));
            }
        }
        EvalError::no_such_overload_of(function)
    }
}
