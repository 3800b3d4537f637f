use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::Authenticator;
use wherry_registry::{Action, Outcome};

use super::answer;
use crate::prelude::*;

pub(super) struct TokenReview(pub Arc<Authenticator>);

#[async_trait]
impl Action for TokenReview {
    async fn run(&self, call: &Call<'_>, review: Value) -> Result<Outcome, Status> {
        let token = review["spec"]["token"].text();
        if token.is_empty() {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        let audiences = Vec::from_iter(review["spec"]["audiences"].items().iter().map(Value::text));
        let status = match self.0.review_token(token, &audiences).await {
            Ok(found) => value!({"authenticated": true, "user": found.user.to_value(), "audiences": found.audiences}),
            Err(error) => value!({"error": error}),
        };
        answer(call, review, status)
    }
}

pub(super) struct SelfReview;

#[async_trait]
impl Action for SelfReview {
    async fn run(&self, call: &Call<'_>, _: Value) -> Result<Outcome, Status> {
        answer(
            call,
            value!({"metadata": {"creationTimestamp": wherry_object::time::now()}}),
            value!({"userInfo": call.user.to_value()}),
        )
    }
}
