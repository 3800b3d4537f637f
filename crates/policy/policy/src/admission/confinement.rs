//! What a namespaced policy may learn from a request, and do to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use wherry_access::AccessReviews;

use wherry_cel::library::{AccessRequest, Authorizer, Decision};
use wherry_object::{Status, Str, Value};
use wherry_policy_engine::{Operation, Outcome, RuleKind, RuleResult, Session};

use super::{AdmissionRequest, Review};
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
    call: &'a AdmissionRequest<'a>,
    author: &'a Author,
    access: &'a AccessReviews<'a>,
    may_review: bool,
    has_overreached: AtomicBool,
}

impl<'a> Confinement<'a> {
    /// None for a policy of the whole cluster.
    pub async fn of(review: &'a Review<'a>, policy: &'a Policy) -> Option<Confinement<'a>> {
        let author = policy.author.as_ref()?;
        let call = review.call;
        let unreadable = author.may(call.cluster, "get", call.resource, ["", call.name]).await.err();
        let reviews = ["authorization.k8s.io", "localsubjectaccessreviews", &author.namespace, ""];
        let may_review = policy.reviews_access && author.may_in(call.cluster, "create", reviews).await;
        let mut asker = review.asker.clone().for_author(Some(author));
        asker.stays_inside = unreadable.is_some();
        Some(Confinement {
            session: review.session.beside(Arc::new(asker)),
            unreadable,
            call,
            author,
            access: &review.access,
            may_review,
            has_overreached: AtomicBool::new(false),
        })
    }

    /// Whether the author could have made this request.
    async fn may_request(&self) -> Result<(), Status> {
        let call = self.call;
        let (verb, name) = match self.call.operation {
            Operation::Create if call.subresource.is_empty() => ("create", ""),
            Operation::Create | Operation::Connect => ("create", self.call.name),
            Operation::Update => ("update", self.call.name),
            Operation::Delete => ("delete", self.call.name),
        };
        self.author.may(call.cluster, verb, call.resource, [call.subresource, name]).await
    }

    /// Nobody is kept from limiting a namespace by someone who may not.
    pub async fn may_refuse(&self) -> Result<(), Status> {
        if self.author.user.is_some() && author::is_limit(self.call.resource) {
            return self.may_request().await;
        }
        Ok(())
    }

    /// A change to someone else's request is a write in their name.
    pub async fn may_change_to(&self, mutated: &Value) -> Result<(), Status> {
        let call = self.call;
        let is_authors = self.author.user.as_ref().is_some_and(|user| user.name == call.user.name);
        if self.call.is_own_kind() && !is_authors {
            let cause = "a namespaced policy may not change the policies and exceptions that others write";
            return Err(Status::forbidden(&call.resource.id(), self.call.name, cause));
        }
        self.may_request().await?;
        self.author.may_grant(call.cluster, call.resource, mutated).await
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
        if self.unreadable.is_some() && self.call.operation == Operation::Delete {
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
