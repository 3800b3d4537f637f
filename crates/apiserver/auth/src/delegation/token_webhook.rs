use std::time::Duration;

use crate::{Authenticated, Cache, User, Verdict, VerifyToken};
use async_trait::async_trait;
use wherry_object::{Str, Value, json, value};
use wherry_transport::KubeconfigWebhook;

use crate::delegation::ReviewVersion;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Sends a TokenReview for each token that nothing else knows, and remembers the answer.
pub struct TokenWebhook {
    webhook: KubeconfigWebhook,
    version: ReviewVersion,
    memory: Duration,
    answers: Cache<Verdict>,
}

impl TokenWebhook {
    pub fn new(webhook: KubeconfigWebhook, version: ReviewVersion, memory: Duration) -> TokenWebhook {
        TokenWebhook { webhook, version, memory, answers: Cache::default() }
    }
}

#[async_trait]
impl VerifyToken for TokenWebhook {
    async fn verify(&self, token: &str, audiences: &[&str]) -> Verdict {
        let spec = value!({"token": token, "audiences": Value::from_iter(audiences.iter().copied())});
        let question = json::to_vec(&spec);
        if let Some(known) = self.answers.get(&question) {
            return known;
        }
        let review = value!({
            "kind": "TokenReview",
            "apiVersion": format!("authentication.k8s.io/{}", self.version.name()),
            "metadata": {},
            "spec": spec,
            "status": {"user": {}},
        });
        let verdict = read(&crate::delegation::ask(&self.webhook, &review, TIMEOUT).await?, token);
        self.answers.insert(&question, verdict.clone(), self.memory);
        verdict
    }
}

fn read(status: &Value, token: &str) -> Verdict {
    match (status["authenticated"].as_bool(), status["error"].text()) {
        (Some(true), _) if status["user"]["username"].text().is_empty() => Err("the webhook named no user".into()),
        (Some(true), _) => {
            let audiences = status["audiences"].items().iter().map(|audience| Str::new(audience.text())).collect();
            Ok(Some(Authenticated { audiences, ..User::from_value(&status["user"]).into() }))
        }
        (_, "") => Ok(None),
        (_, error) => Err(error.replace(token, "[token]")),
    }
}
