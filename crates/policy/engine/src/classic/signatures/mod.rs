//! `verifyImages` and `validate.manifests`. The cryptography is behind [`Query::Image`].

mod images;
mod manifests;

pub use images::{ImageRule, modernized};
pub use manifests::SignedManifests;
use wherry_object::{Str, Value};

use super::Fault;
use super::variables::Scope;
use crate::{ImageQuery, Query};

const KEY_END: &str = "-----END PUBLIC KEY-----";

enum Unverified {
    Refused(String),
    /// It could not be found out.
    Unknown(Fault),
}

impl From<Fault> for Unverified {
    fn from(fault: Fault) -> Unverified {
        Unverified::Unknown(fault)
    }
}

fn ask(scope: &Scope<'_>, reference: Str, credentials: &Value, check: Value) -> Result<Value, Unverified> {
    let answer = scope
        .ask(Query::Image(ImageQuery::of_request(scope.case().request, reference, credentials.clone(), check)))
        .map_err(Fault::grave)?;
    match answer["refusal"].as_str() {
        Some(reason) => Err(Unverified::Refused(reason.into())),
        None => Ok(answer),
    }
}

/// Each of several keys in one entry counts as an entry of its own.
fn entries(set: &Value) -> Vec<Value> {
    let split = |entry: &Value| -> Vec<Value> {
        let keys = entry["keys"]["publicKeys"].text().split_inclusive(KEY_END).filter(|key| key.ends_with(KEY_END));
        let with_key = |key: &str| {
            let mut entry = entry.clone();
            entry.entry("keys").set("publicKeys", key);
            entry
        };
        Some(keys.map(with_key).collect::<Vec<_>>())
            .filter(|entries| !entries.is_empty())
            .unwrap_or_else(|| vec![entry.clone()])
    };
    set["entries"].items().iter().flat_map(split).collect()
}

/// Holds if each of the attestor `sets` has its `count` of entries, or else all of them, that `verify` accepts.
fn satisfy(
    sets: &[Value],
    path: &str,
    verify: &mut dyn FnMut(&Value) -> Result<(), Unverified>,
) -> Result<(), Unverified> {
    sets.iter().enumerate().try_for_each(|(index, set)| satisfy_set(set, &format!("{path}.attestors[{index}]"), verify))
}

fn satisfy_set(
    set: &Value,
    path: &str,
    verify: &mut dyn FnMut(&Value) -> Result<(), Unverified>,
) -> Result<(), Unverified> {
    let entries = entries(set);
    let needed = set["count"]
        .as_int()
        .and_then(|count| usize::try_from(count).ok())
        .filter(|count| *count > 0)
        .unwrap_or(entries.len().max(1));
    let (mut verified, mut reasons, mut fault) = (0, Vec::new(), None);
    for (index, entry) in entries.iter().enumerate() {
        let sort = ["keys", "certificates", "keyless", "attestor"]
            .into_iter()
            .find(|sort| entry.get(sort).is_some())
            .unwrap_or("keyless");
        let path = format!("{path}.entries[{index}].{sort}");
        match if sort == "attestor" { satisfy_set(&entry[sort], &path, verify) } else { verify(entry) } {
            Ok(()) if verified + 1 == needed => return Ok(()),
            Ok(()) => verified += 1,
            Err(Unverified::Refused(reason)) if sort == "attestor" => reasons.push(reason),
            Err(Unverified::Refused(reason)) => reasons.push(format!("{path}: {reason}")),
            Err(Unverified::Unknown(cause)) => fault = Some(cause),
        }
    }
    reasons.extend(reasons.is_empty().then(|| format!("{path}: {verified} of {needed} attestors verified")));
    Err(fault.map_or_else(|| Unverified::Refused(reasons.join("; ")), Unverified::Unknown))
}
