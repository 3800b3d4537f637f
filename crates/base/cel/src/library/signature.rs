//! The notation in which libraries declare their functions.

use std::sync::Arc;

use crate::Type;

/// The parameters, the result, and the number of type parameters.
pub(super) fn parse(signature: &str) -> (Vec<Type>, Type, usize) {
    let (parameters, result) = signature.split_once("->").unwrap_or((signature, "dyn"));
    let mut letters = Vec::new();
    let parameters = types(&mut { parameters }, &mut letters);
    let result = types(&mut { result }, &mut letters).pop().unwrap_or_default();
    (parameters, result, letters.len())
}

/// Reads types up to a closing parenthesis or the end.
fn types<'s>(rest: &mut &'s str, letters: &mut Vec<&'s str>) -> Vec<Type> {
    let mut list = Vec::new();
    loop {
        let (name, after) = rest.split_at(rest.find(['(', ',', ')']).unwrap_or(rest.len()));
        *rest = after.get(1..).unwrap_or_default();
        let inner = if after.starts_with('(') { types(rest, letters) } else { Vec::new() };
        if !name.trim().is_empty() {
            list.push(named(name.trim(), inner, letters));
        }
        if !after.starts_with(['(', ',']) {
            return list;
        }
    }
}

fn named<'s>(name: &'s str, inner: Vec<Type>, letters: &mut Vec<&'s str>) -> Type {
    let mut inner = inner.into_iter();
    let mut next = || inner.next().unwrap_or_default();
    match name {
        "dyn" => Type::Dyn,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "list" => Type::list(next()),
        "map" => Type::map(next(), next()),
        "optional" => Type::optional(next()),
        "type" => Type::Type(Arc::new(next())),
        _ if name.len() == 1 => Type::Var(letters.iter().position(|letter| *letter == name).unwrap_or_else(|| {
            letters.push(name);
            letters.len() - 1
        })),
        _ => Type::named(name).unwrap_or_else(|| Type::Opaque(name.into())),
    }
}
