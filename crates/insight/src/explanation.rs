//! The answer of `wherry why`.

use wherry_auth::User;
use wherry_object::{Value, value};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::{Change, Manner, changes, submit};

const HIDDEN: &str = "(hidden)";
/// To replace shorter values in a message would garble it.
const SHORTEST_HIDDEN: usize = 4;

/// Makes a dry run as `user`.
pub async fn explain(registry: &Registry, user: &User, object: Value, namespace: &str) -> Value {
    let is_secret = object.kind() == "Secret";
    let submission = submit(registry, user, object.clone(), namespace, Manner::DryRun).await;
    let states = submission.steps.iter().flat_map(|step| [&step.before, &step.after]).chain([&object]);
    let mut secrets = Vec::from_iter(states.filter(|_| is_secret).flat_map(values_of));
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.dedup();
    let hide = |text: &str| secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
    let change = |Change { field, from, to }| {
        // Annotations can hold a copy of the whole Secret.
        let is_hidden = is_secret && !["type", "metadata.labels"].iter().any(|it| field.starts_with(it));
        let [from, to] = [from, to].map(|side| if is_hidden && !side.is_null() { HIDDEN.into() } else { side });
        value!({"field": field, "from": from, "to": to})
    };
    let step = |step: &Step| {
        value!({
            "stage": step.stage,
            "name": &*step.name,
            "microseconds": step.taken.as_micros() as i64,
            "changes": Value::from_iter(changes(&step.before, &step.after).into_iter().map(change)),
            "refusal": step.refusal.as_ref().map(|refusal| hide(&refusal.message)),
        })
    };
    value!({
        "user": &user.name,
        "verb": submission.verb,
        "admitted": submission.outcome.is_ok(),
        "steps": Value::from_iter(submission.steps.iter().map(step)),
        "warnings": Value::from_iter(submission.warnings.iter().map(|warning| hide(warning))),
    })
}

/// As written, and decoded.
fn values_of(secret: &Value) -> Vec<String> {
    let written =
        ["data", "stringData"].into_iter().flat_map(|field| secret[field].entries().iter()).map(|(_, it)| it.text());
    let decoded = |text| wherry_schema::decode_bytes(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    written
        .flat_map(|text| [Some(text.to_owned()), decoded(text)])
        .flatten()
        .filter(|it| it.len() >= SHORTEST_HIDDEN)
        .collect()
}
