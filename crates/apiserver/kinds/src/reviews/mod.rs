//! Questions about identity and permission. They are answered at once, and nothing is stored.

mod access;
mod identity;

use std::sync::Arc;

use wherry_registry::{Action, Handler, Item, Kind, Outcome};
use wherry_schema::{Numbers, Schema, normalize};
use wherry_views::{authentication_v1, authorization_v1};

use self::access::{AccessReview, RulesReview};
use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let review = |plural, schema: &'static Schema, action: Arc<dyn Action>| {
        Resource::new(plural, Kind::builtin(schema), Handler::Action(action))
    };
    vec![
        review(
            "tokenreviews",
            authentication_v1::TokenReview::schema(),
            Arc::new(identity::TokenReview(context.authenticator.clone())),
        ),
        review("selfsubjectreviews", authentication_v1::SelfSubjectReview::schema(), Arc::new(identity::SelfReview)),
        review("subjectaccessreviews", authorization_v1::SubjectAccessReview::schema(), Arc::new(AccessReview::Anyone)),
        review(
            "selfsubjectaccessreviews",
            authorization_v1::SelfSubjectAccessReview::schema(),
            Arc::new(AccessReview::Requester),
        ),
        review(
            "localsubjectaccessreviews",
            authorization_v1::LocalSubjectAccessReview::schema(),
            Arc::new(AccessReview::InNamespace),
        )
        .namespaced(),
        review("selfsubjectrulesreviews", authorization_v1::SelfSubjectRulesReview::schema(), Arc::new(RulesReview)),
    ]
}

fn answer(call: &Call<'_>, mut review: Value, status: Value) -> Result<Outcome, Status> {
    review.set("status", status);
    call.kind().label(&mut review);
    normalize(&call.kind().schema, &mut review, Numbers::Lenient).map_err(Status::internal)?;
    Ok(Outcome::created(Item::Tree(review)))
}
