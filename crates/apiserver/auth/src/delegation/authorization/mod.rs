//! The Webhook authorizer.

mod config;
mod review;

use crate::rbac::{HeldRules, Rbac};
use crate::{Attributes, Authorize, Cache, Decision, Reason, User};
use arc_swap::ArcSwap;
use async_trait::async_trait;
use config::FailurePolicy;
pub use config::{AuthorizationConfiguration, WebhookSettings};
use wherry_config::Problem;
use wherry_object::{Value, json, value};
use wherry_transport::KubeconfigWebhook;

use crate::delegation::ReviewVersion;
use crate::delegation::expression::Expression;

pub struct WebhookAuthorizer {
    settings: WebhookSettings,
    webhook: KubeconfigWebhook,
    conditions: Vec<Expression>,
    answers: Cache<Decision>,
}

impl WebhookAuthorizer {
    pub fn new(settings: WebhookSettings) -> Result<WebhookAuthorizer, Problem> {
        let webhook = KubeconfigWebhook::load(&settings.connection_info.kube_config_file);
        let conditions = settings.match_conditions.iter().enumerate().map(|(index, condition)| {
            let field = format!("matchConditions[{index}].expression");
            Expression::condition(&field, &condition.expression, ("request", review::spec_type()))
        });
        Ok(WebhookAuthorizer {
            webhook: webhook.map_err(|error| Problem(error.to_string()))?,
            conditions: conditions.collect::<Result<_, _>>()?,
            answers: Cache::default(),
            settings,
        })
    }

    async fn authorize(&self, spec: &Value) -> Decision {
        self.decide(spec).await.unwrap_or_else(|cause| match self.settings.failure_policy {
            Some(FailurePolicy::Deny) => Decision::Deny(Reason::failed(cause)),
            _ => Decision::NoOpinion(Reason::failed(cause)),
        })
    }

    async fn decide(&self, spec: &Value) -> Result<Decision, String> {
        // One false condition settles it, whatever became of the others.
        let conditions = Vec::from_iter(self.conditions.iter().map(|condition| condition.holds(spec)));
        if conditions.contains(&Ok(false)) {
            return Ok(Decision::allow_if(false));
        }
        for outcome in conditions {
            outcome?;
        }

        let mut spec = review::without_zeros(spec);
        let version = self.settings.subject_access_review_version.unwrap_or_default();
        let question = json::to_vec(&spec);
        if let Some(known) = self.answers.get(&question) {
            return Ok(known);
        }
        if version == ReviewVersion::V1beta1
            && let Some(groups) = spec.remove("groups")
        {
            spec.set("group", groups);
        }
        let review = value!({
            "kind": "SubjectAccessReview",
            "apiVersion": format!("authorization.k8s.io/{}", version.name()),
            "metadata": {},
            "spec": spec,
            "status": {"allowed": false},
        });
        let decision =
            Decision::of_review(&crate::delegation::ask(&self.webhook, &review, self.settings.timeout.0).await?);
        self.answers.insert(&question, decision.clone(), self.settings.memory(decision.is_allowed()));
        Ok(decision)
    }
}

/// The webhooks at one place in the chain, which a changed configuration replaces.
#[derive(Default)]
pub struct Webhooks(ArcSwap<Vec<WebhookAuthorizer>>);

impl Webhooks {
    pub fn replace(&self, webhooks: Vec<WebhookAuthorizer>) {
        self.0.store(webhooks.into());
    }
}

#[async_trait]
impl Authorize for Webhooks {
    async fn authorize(&self, request: &Attributes<'_>, _: &Rbac) -> Decision {
        let (mut reasons, mut spec) = (Reason::default(), None);
        for webhook in self.0.load_full().iter() {
            match webhook.authorize(spec.get_or_insert_with(|| request.review_spec())).await {
                Decision::NoOpinion(reason) => reasons = reasons.and(reason),
                decided => return decided,
            }
        }
        Decision::NoOpinion(reasons)
    }

    fn add_rules(&self, _: &User, _: &str, held: &mut HeldRules) {
        if !self.0.load().is_empty() {
            held.incomplete = true;
            held.errors.push("webhook authorizer does not support user rule resolution".into());
        }
    }
}
