//! Functions: how they are declared, and those that Kubernetes has.
//!
//! To add more, fill a [`Library`] in a `LazyLock` and pass it to `Env::with_library`.

mod authorization;
mod authorizer;
mod conversions;
mod formats;
pub(crate) mod interpolation;
mod invocation;
mod list_extensions;
mod lists;
mod network;
mod operators;
mod optionals;
mod ordered;
mod patterns;
mod signature;
mod strings;
pub(crate) mod times;
mod urls;

use std::sync::LazyLock;

pub use authorizer::{AccessRequest, Authorizer, Decision};
use foldhash::HashMap;
pub(crate) use invocation::Outside;
pub use invocation::{Host, Invocation};
pub use patterns::with_pattern;
use wherry_object::Str;

use crate::cost::prices;
use crate::{EvalError, Price, Type, Val};

/// What the `sortBy` macro calls.
pub(crate) const SORT_BY: &str = "@sortByAssociatedKeys";
const COMPARABLE: &[&str] = &["int", "uint", "double", "bool", "duration", "timestamp", "string", "bytes"];

pub type Implementation = for<'a> fn(&Invocation<'a, '_>) -> Result<Val<'a>, EvalError>;

#[derive(Clone, Debug)]
pub(crate) struct Overload {
    pub function: Str,
    pub is_method: bool,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub type_variables: usize,
    pub price: Price,
    pub run: Implementation,
}

impl Overload {
    /// Whether it takes these values. A list is judged by its first item.
    pub fn admits(&self, args: &[Val<'_>]) -> bool {
        fn fits(parameter: &Type, arg: &Val<'_>) -> bool {
            match (parameter, arg) {
                (Type::Dyn | Type::Var(_), _)
                | (Type::Null, Val::Null)
                | (Type::Bool, Val::Bool(_))
                | (Type::Int, Val::Int(_))
                | (Type::Uint, Val::Uint(_))
                | (Type::Double, Val::Double(_))
                | (Type::String, Val::String(_))
                | (Type::Bytes, Val::Bytes(_))
                | (Type::Duration, Val::Duration(_))
                | (Type::Timestamp, Val::Timestamp(_))
                | (Type::Map(..), Val::Map(_))
                | (Type::Optional(_), Val::Optional(_)) => true,
                (Type::List(items), Val::List(list)) => {
                    list.get(0).and_then(Result::ok).is_none_or(|first| fits(items, &first))
                }
                (Type::Opaque(name), Val::Opaque(value)) => name == value.type_name(),
                _ => false,
            }
        }
        self.parameters.iter().zip(args).all(|(parameter, arg)| fits(parameter, arg))
    }
}

/// A set of functions.
///
/// Signatures read like `list(T), int -> optional(T); string, int -> string`. A single capital letter is
/// a type parameter, and a name that CEL does not know is an opaque type.
#[derive(Debug, Default)]
pub struct Library {
    functions: HashMap<Str, Vec<Overload>>,
}

impl Library {
    pub fn function(&mut self, name: &str, signatures: &str, price: Price, run: Implementation) {
        self.add(name, false, signatures, price, run);
    }

    /// The first parameter is the receiver.
    pub fn method(&mut self, name: &str, signatures: &str, price: Price, run: Implementation) {
        self.add(name, true, signatures, price, run);
    }

    /// Offers each function or method whose own name starts with a capital under the lower-case name too.
    pub fn add_lower_case_names(&mut self) {
        let mut added = Vec::new();
        for (name, overloads) in &self.functions {
            let (scope, own) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
            if let Some(rest) = own.strip_prefix(|first: char| first.is_ascii_uppercase()) {
                added.push((format!("{scope}{}{rest}", own[..1].to_ascii_lowercase()), overloads.clone()));
            }
        }
        for (name, overloads) in added {
            let renamed = overloads.into_iter().map(|overload| Overload { function: name.as_str().into(), ..overload });
            self.functions.entry(name.as_str().into()).or_default().extend(renamed);
        }
    }

    fn add(&mut self, name: &str, is_method: bool, signatures: &str, price: Price, run: Implementation) {
        let overloads = signatures.split(';').map(|text| {
            let (parameters, result, type_variables) = signature::parse(text);
            Overload { function: name.into(), is_method, parameters, result, type_variables, price, run }
        });
        self.functions.entry(name.into()).or_default().extend(overloads);
    }

    pub(crate) fn overloads(&self, function: &str) -> &[Overload] {
        self.functions.get(function).map_or(&[], Vec::as_slice)
    }

    pub fn of(parts: &[fn(&mut Library)]) -> Library {
        let mut library = Library::default();
        parts.iter().for_each(|declare| declare(&mut library));
        library
    }
}

/// One signature for each of `types`, which take the place of `$`.
fn each(types: &[&str], template: &str) -> String {
    wherry_object::gofmt::join(types.iter().map(|ty| template.replace('$', ty)), ";")
}

pub(crate) fn standard() -> &'static Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        Library::of(&[
            operators::declare,
            conversions::declare,
            times::declare,
            optionals::declare,
            lists::declare,
            strings::declare,
            interpolation::declare,
            patterns::declare,
            urls::declare,
            network::declare,
            ordered::declare,
            formats::declare,
            authorization::declare,
        ])
    });
    &LIBRARY
}

/// What Kubernetes 1.34 adds to the libraries of 1.33.
pub fn extended_lists() -> &'static Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::of(&[list_extensions::declare]));
    &LIBRARY
}

pub(crate) fn json_patch() -> &'static Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        Library::of(&[|library| {
            library.function("jsonpatch.escapeKey", "string -> string", prices::REWRITE, |call| {
                Ok(call.text(0)?.replace('~', "~0").replace('/', "~1").into())
            });
        }])
    });
    &LIBRARY
}
