//! Authentication and authorization by other servers: OpenID Connect, the token webhook and the Webhook authorizer.
//!
//! Invariant: a server that is down, slow or wrong lets nobody in. Each call is bounded in time and size.
//! Invariant: no error holds a token.

mod authorization;
mod expression;
mod oidc;
mod token_webhook;

use std::time::Duration;

pub use authorization::{AuthorizationConfiguration, WebhookAuthorizer, WebhookSettings, Webhooks};
pub use oidc::{AuthenticationConfiguration, ClaimRule, Issuers, JwtAuthenticator, Mapping};
pub use token_webhook::TokenWebhook;
use wherry_object::{Value, json};
use wherry_transport::KubeconfigWebhook;

/// The version of the reviews that a webhook is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewVersion {
    V1,
    #[default]
    V1beta1,
}

impl ReviewVersion {
    fn name(self) -> &'static str {
        if self == ReviewVersion::V1 { "v1" } else { "v1beta1" }
    }
}

impl std::str::FromStr for ReviewVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ReviewVersion, Self::Err> {
        [ReviewVersion::V1, ReviewVersion::V1beta1]
            .into_iter()
            .find(|it| it.name() == text)
            .ok_or("it must be v1 or v1beta1")
    }
}

/// Posts a review, and returns the `status` of its answer.
async fn ask(webhook: &KubeconfigWebhook, review: &Value, timeout: Duration) -> Result<Value, String> {
    let answer = webhook.post(json::to_vec(review).into(), timeout).await?;
    match json::parse(&answer) {
        Ok(answer) if answer.as_map().is_some() && ["", review.kind()].contains(&answer.kind()) => {
            Ok(answer["status"].clone())
        }
        _ => Err(format!("the webhook's answer is not a {}", review.kind())),
    }
}
