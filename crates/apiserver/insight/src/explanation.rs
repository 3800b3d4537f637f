//! The answer of `wherry why`.

use wherry_auth::User;
use wherry_manifests::HIDDEN;
use wherry_object::{Value, value};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::{Manner, submit};
use wherry_object::{Change, changes};

/// Makes a dry run as `user`.
pub async fn explain(registry: &Registry, user: &User, object: Value, namespace: &str) -> Value {
    let is_secret = object.kind() == "Secret";
    let submission = submit(registry, user, object.clone(), namespace, Manner::DryRun).await;
    let secrets = submission.secrets(&object);
    let hide = |text: &str| secrets.hide(text);
    let change = |Change { field, from, to }| {
        // Annotations can hold a copy of the whole Secret.
        let is_hidden = is_secret && !["type", "metadata.labels"].iter().any(|it| field.starts_with(it));
        let [from, to] =
            [from, to].map(|side| if is_hidden && !side.is_null() { HIDDEN.into() } else { secrets.mask(&side) });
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
