//! JSON merge patch (RFC 7386).

use itertools::{EitherOrBoth, Itertools};
use wherry_object::Value;

use crate::PatchError;
use crate::error::cannot_unmarshal;

/// Unlike the RFC, and like kube-apiserver, this also drops null members of objects inside new lists.
pub fn merge_patch(target: &Value, patch: &Value) -> Result<Value, PatchError> {
    match patch {
        Value::Map(_) => Ok(merge(target, patch)),
        Value::Null => Err(PatchError::Malformed("Invalid JSON Patch".into())),
        _ => {
            let cause = cannot_unmarshal(patch, "value of type map[string]interface {}");
            Err(PatchError::Malformed(format!("error decoding patch: {cause}")))
        }
    }
}

fn merge(target: &Value, patch: &Value) -> Value {
    let Value::Map(target) = target else { return without_null_members(patch) };
    let Value::Map(patch) = patch else { return patch.clone() };
    let pairs = target.iter().merge_join_by(patch, |a, b| a.0.cmp(b.0));
    let merged = pairs.filter_map(|pair| match pair {
        EitherOrBoth::Left((key, kept)) => Some((key.clone(), kept.clone())),
        EitherOrBoth::Right((_, Value::Null)) | EitherOrBoth::Both(_, (_, Value::Null)) => None,
        EitherOrBoth::Right((key, added)) => Some((key.clone(), without_null_members(added))),
        EitherOrBoth::Both((key, old), (_, change)) => Some((key.clone(), merge(old, change))),
    });
    Value::Map(merged.collect())
}

pub(crate) fn without_null_members(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_null_members).collect(),
        Value::Map(map) => {
            let present = map.iter().filter(|(_, member)| !member.is_null());
            Value::Map(present.map(|(key, member)| (key.clone(), without_null_members(member))).collect())
        }
        scalar => scalar.clone(),
    }
}
