//! What a namespaced policy may learn from a request, and do to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use wherry_admission::Access;
use wherry_cel::library::{AccessRequest, Authorizer, Decision};
use wherry_object::{Status, Str, Value};
use wherry_policy_engine::{Outcome, RuleKind, RuleResult, Session};
use wherry_registry::admission::{Attempt, Operation};

use super::{Hearing, is_own_kind};
use crate::author::{self, Author};
use crate::policies::Policy;

const NO_REVIEW: &str = "a namespaced policy may ask the authorizer only about its own namespace, and only if its \
    author may create localsubjectaccessreviews there";

/// One namespaced policy at one request.
pub(crate) struct Confinement<'a> {
    pub session: Session,
    /// Why the author may not read the object. The policy still judges it, so that it never fails open, but what it
    /// finds goes to the requester alone.
    pub unreadable: Option<Status>,
    attempt: &'a Attempt<'a>,
    author: &'a Author,
    access: &'a Access<'a>,
    may_review: bool,
    has_overreached: AtomicBool,
}

impl<'a> Confinement<'a> {
    /// None for a policy of the whole cluster.
    pub async fn of(hearing: &'a Hearing<'a>, policy: &'a Policy) -> Option<Confinement<'a>> {
        let author = policy.author.as_ref()?;
        let attempt = hearing.attempt;
        let call = &attempt.call;
        let unreadable = author.may(call.registry, "get", call.resource, ["", attempt.name]).await.err();
        let reviews = ["authorization.k8s.io", "localsubjectaccessreviews", &author.namespace, ""];
        let may_review = policy.reviews_access && author.may_in(call.registry, "create", reviews).await;
        let mut asker = hearing.asker.clone().for_author(Some(author));
        asker.stays_inside = unreadable.is_some();
        Some(Confinement {
            session: hearing.session.beside(Arc::new(asker)),
            unreadable,
            attempt,
            author,
            access: &hearing.access,
            may_review,
            has_overreached: AtomicBool::new(false),
        })
    }

    /// Whether the author could have made this request.
    async fn may_request(&self) -> Result<(), Status> {
        let call = &self.attempt.call;
        let (verb, name) = match self.attempt.operation {
            Operation::Create if call.subresource.is_none() => ("create", ""),
            Operation::Create | Operation::Connect => ("create", self.attempt.name),
            Operation::Update => ("update", self.attempt.name),
            Operation::Delete => ("delete", self.attempt.name),
        };
        self.author.may(call.registry, verb, call.resource, [call.subresource_name(), name]).await
    }

    /// Nobody is kept from limiting a namespace by someone who may not.
    pub async fn may_refuse(&self) -> Result<(), Status> {
        if self.author.user.is_some() && author::is_limit(self.attempt.call.resource) {
            return self.may_request().await;
        }
        Ok(())
    }

    /// A change to someone else's request is a write in their name.
    pub async fn may_change_to(&self, mutated: &Value) -> Result<(), Status> {
        let call = &self.attempt.call;
        let is_authors = self.author.user.as_ref().is_some_and(|user| user.name == call.user.name);
        if is_own_kind(self.attempt) && !is_authors {
            let cause = "a namespaced policy may not change the policies and exceptions that others write";
            return Err(Status::forbidden(&call.resource.id, self.attempt.name, cause));
        }
        self.may_request().await?;
        self.author.may_grant(call.registry, call.resource, mutated).await
    }

    pub fn conclude(&self, kind: RuleKind, results: &mut Vec<RuleResult>) {
        if self.has_overreached.load(Ordering::Relaxed) {
            if results.is_empty() {
                results.push(RuleResult::new("", kind, Outcome::Error, NO_REVIEW));
            }
            for result in results.iter_mut() {
                result.outcome = Outcome::Error;
                result.message = Str::new_static(NO_REVIEW);
            }
        }
        // Only a delete does not show the requester the object.
        if self.unreadable.is_some() && self.attempt.operation == Operation::Delete {
            for result in results {
                result.message =
                    Str::new_static("the message is withheld: the policy's author may not read the object");
            }
        }
    }
}

impl Authorizer for Confinement<'_> {
    fn authorize(&self, question: &AccessRequest) -> Decision {
        if self.may_review && question.path.is_none() && question.namespace == self.author.namespace {
            return self.access.authorize(question);
        }
        self.has_overreached.store(true, Ordering::Relaxed);
        Decision { error: Some(NO_REVIEW.into()), ..Decision::default() }
    }
}
