//! The answer of `wherry why`.

use wherry_auth::User;
use wherry_manifests::HIDDEN;
use wherry_object::{Value, value};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::{Applier, Children, Manner, Submission, submit, submit_children};
use wherry_object::{Change, changes};

/// Makes a dry run as `user`, and if that is of a workload, of what its controllers would create.
pub async fn explain(
    registry: &Registry,
    user: &User,
    object: Value,
    namespace: &str,
    applier: Applier,
    children: Children<'_>,
) -> Value {
    let manner = Manner { applier, is_dry_run: true, is_thorough: false };
    let submission = submit(registry, user, object.clone(), namespace, &manner).await;
    let mut answer = describe(user, &object, &submission);
    let Ok(stored) = &submission.outcome else { return answer };
    for child in submit_children(registry, stored, children, &manner).await {
        let mut made = describe(&child.controller, &child.object, &child.submission);
        made.set("kind", child.object.kind());
        answer.set("admitted", child.submission.outcome.is_ok());
        answer.entry("made").make_list().push(made);
    }
    answer
}

fn describe(user: &User, object: &Value, submission: &Submission) -> Value {
    let is_secret = object.kind() == "Secret";
    let secrets = submission.secrets(object);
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
    let audits = submission.audits.iter().map(|audit| hide(&format!("{} audits it: {}", audit.by, audit.message)));
    value!({
        "user": &user.name,
        "verb": if submission.live.is_some() { "patch" } else { "create" },
        "admitted": submission.outcome.is_ok(),
        "steps": Value::from_iter(submission.steps.iter().map(step)),
        "warnings": Value::from_iter(submission.warnings.iter().map(|warning| hide(warning)).chain(audits)),
    })
}
