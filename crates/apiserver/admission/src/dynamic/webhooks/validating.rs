//! Asks all validating webhooks at once.

use async_trait::async_trait;
use futures_util::future::join_all;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;

use super::Hooks;

pub(crate) struct ValidatingWebhooks(Hooks);

impl ValidatingWebhooks {
    pub fn new(store: &Store) -> ValidatingWebhooks {
        ValidatingWebhooks(Hooks::new(store, "validatingwebhookconfigurations", false))
    }
}

#[async_trait]
impl Plugin for ValidatingWebhooks {
    fn name(&self) -> &'static str {
        "ValidatingAdmissionWebhook"
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        !super::is_hidden(attempt) && !self.0.candidates(attempt).is_empty()
    }

    /// Of several refusals, that of the first webhook is reported.
    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let mut selected = Vec::new();
        for candidate in self.0.candidates(attempt) {
            if let Some(objects) = self.0.select(&candidate, attempt, object).await? {
                selected.push((candidate, objects));
            }
        }
        let calls = selected.into_iter().enumerate().map(|(index, (candidate, objects))| async move {
            let span = attempt.call.notes.span(object);
            let outcome = self.0.call(&candidate, attempt, &objects).await.map(drop).or_else(|failure| {
                let audit_key = format!("validating.webhook.admission.k8s.io/round_0_index_{index}");
                candidate.hook.apply_failure_policy(attempt, failure, &audit_key)
            });
            span.end("admission", format_args!("webhook {}", candidate.hook.name), object, outcome.as_ref().err());
            outcome
        });
        join_all(calls).await.into_iter().collect()
    }
}
