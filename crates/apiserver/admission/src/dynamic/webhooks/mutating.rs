//! Has the mutating webhooks patch an object in turn.

use async_trait::async_trait;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value, json, value};
use wherry_registry::Kind;
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;

use super::review::{JSON_PATCH, Verdict};
use super::{Candidate, Failure, Hooks};
use crate::dynamic::progress::Progress;
use crate::dynamic::target::Objects;

const PLUGIN: &str = "MutatingAdmissionWebhook";

pub(crate) struct MutatingWebhooks(Hooks);

impl MutatingWebhooks {
    pub fn new(store: &Store) -> MutatingWebhooks {
        MutatingWebhooks(Hooks::new(store, "mutatingwebhookconfigurations", true))
    }

    /// The object as the webhook wants it, if that is different.
    async fn ask(
        &self,
        candidate: &Candidate,
        attempt: &Attempt<'_>,
        sent: &Objects,
    ) -> Result<Option<Value>, Failure> {
        let patch = read_patch(&self.0.call(candidate, attempt, sent).await?)?;
        if patch.items().is_empty() {
            return Ok(None);
        }
        if sent.new.is_null() {
            return Err(Failure::Refusal(Status::internal(format_args!(
                "admission webhook {} attempted to modify the object, which is not supported for this operation",
                Quoted(&candidate.hook.name)
            ))));
        }
        let patched = apply(&patch, &sent.new, candidate.target.kind(&attempt.call))?;
        if patched == sent.new {
            return Ok(None);
        }
        Ok(Some(candidate.target.to_requested(&attempt.call, patched).await?))
    }
}

fn read_patch(verdict: &Verdict) -> Result<Value, Failure> {
    if verdict.patch.is_empty() {
        return Ok(Value::Null);
    }
    let undecodable = |cause| Failure::Call(format!("received undecodable patch in webhook response: {cause}"));
    let patch = json::parse(&verdict.patch).map_err(|error| undecodable(error.to_string()))?;
    let is_list_of_objects = patch.as_list().is_some_and(|items| items.iter().all(|item| item.as_map().is_some()));
    if !is_list_of_objects && !patch.is_null() {
        return Err(undecodable("it is not a list of operations".into()));
    }
    if verdict.patch_type != JSON_PATCH && !patch.items().is_empty() {
        return Err(Failure::Call(format!("unsupported patch type {}", Quoted(&verdict.patch_type))));
    }
    Ok(patch)
}

/// A patch that does not fit refuses the request, whatever the failure policy.
fn apply(patch: &Value, object: &Value, kind: &Kind) -> Result<Value, Status> {
    let mut patched = wherry_patch::json_patch(object, patch).map_err(Status::internal)?;
    let keeps = |key: &str| patched[key].is_zero() || patched[key] == object[key];
    if patched.as_map().is_none() || !keeps("apiVersion") || !keeps("kind") {
        return Err(Status::internal(format_args!("the patched object is no {} of {}", kind.name, kind.api_version)));
    }
    kind.label(&mut patched);
    kind.adopt(&mut patched).map_err(Status::internal)?;
    Ok(patched)
}

#[async_trait]
impl Plugin for MutatingWebhooks {
    fn name(&self) -> &'static str {
        PLUGIN
    }

    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        !super::is_hidden(attempt) && !self.0.candidates(attempt).is_empty()
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let (mut progress, is_second_pass) =
            (Progress::recall(attempt, PLUGIN, object), attempt.reinvocation.is_second_pass());
        for candidate in self.0.candidates(attempt) {
            let hook = &candidate.hook;
            let id = vec![hook.configuration.clone(), hook.name.clone()];
            let Some(objects) = self.0.select(&candidate, attempt, object).await? else { continue };
            if !progress.is_due(&id) {
                continue;
            }
            let span = attempt.call.notes.span(object);
            let outcome = self.ask(&candidate, attempt, &objects).await;

            let round = u8::from(is_second_pass);
            let audit_key = format!("mutation.webhook.admission.k8s.io/round_{round}_index_{}", candidate.index);
            let mutated = matches!(outcome, Ok(Some(_)));
            let record = value!({"configuration": &hook.configuration, "webhook": &hook.name, "mutated": mutated});
            attempt.call.notes.annotate(&audit_key, record.to_string());
            let outcome =
                outcome.or_else(|failure| hook.apply_failure_policy(attempt, failure, &audit_key).map(|()| None));
            let after = outcome.as_ref().ok().and_then(Option::as_ref).unwrap_or(object);
            span.end("mutation", format_args!("webhook {}", hook.name), after, outcome.as_ref().err());
            if let Some(patched) = outcome? {
                *object = patched;
                progress.note_change();
                attempt.reinvocation.request();
            }
            if hook.source["reinvocationPolicy"] == "IfNeeded" {
                progress.note_seen(id);
            }
        }
        progress.keep(attempt, PLUGIN, object);
        Ok(())
    }
}
