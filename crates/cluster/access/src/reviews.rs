//! Answers the questions that expressions put to `authorizer`.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::Mutex;
use wherry_cel::library::{AccessRequest, Authorizer, Decision};

use crate::{Attributes, User};

#[async_trait]
pub trait Reviewer: Send + Sync {
    /// Asks all of a cluster's authorizers.
    async fn review_access(&self, attributes: &Attributes<'_>) -> crate::Decision;
}

/// The decisions made for one request.
pub struct AccessReviews<'a> {
    reviewer: &'a dyn Reviewer,
    user: &'a User,
    answered: Mutex<HashMap<AccessRequest, Decision>>,
    postponed: Mutex<HashSet<AccessRequest>>,
}

impl<'a> AccessReviews<'a> {
    pub fn new(reviewer: &'a dyn Reviewer, user: &'a User) -> AccessReviews<'a> {
        AccessReviews { reviewer, user, answered: Mutex::default(), postponed: Mutex::default() }
    }

    /// An expression cannot wait. So if it asks something that takes time, it runs again once the answer is in.
    pub async fn settle<T>(&self, evaluate: impl Fn() -> T) -> T {
        loop {
            let result = evaluate();
            if !self.catch_up().await {
                return result;
            }
        }
    }

    /// Answers the questions that had to wait, and says whether there were any.
    pub async fn catch_up(&self) -> bool {
        let postponed = std::mem::take(&mut *self.postponed.lock());
        for question in &postponed {
            self.decide(question).await;
        }
        !postponed.is_empty()
    }

    async fn decide(&self, question: &AccessRequest) -> Decision {
        let account = question.service_account.as_ref().map(|(namespace, name)| User::of_account(namespace, name));
        let user = account.as_ref().unwrap_or(self.user);
        let labels = question.label_selector.to_string();
        let fields = question.field_selector.to_string();
        let attributes = match &question.path {
            Some(path) => Attributes::for_path(user, &question.verb, path),
            None => Attributes {
                version: "*",
                subresource: &question.subresource,
                namespace: &question.namespace,
                name: &question.name,
                label_selector: &labels,
                field_selector: &fields,
                ..Attributes::for_resource(user, &question.verb, &question.group, &question.resource)
            },
        };
        let verdict = self.reviewer.review_access(&attributes).await;
        let reason = verdict.reason().to_string();
        let error = verdict.reason().error().map(String::from);
        let decision = Decision { is_allowed: verdict.is_allowed(), reason, error };
        self.answered.lock().insert(question.clone(), decision.clone());
        decision
    }
}

impl Authorizer for AccessReviews<'_> {
    fn authorize(&self, question: &AccessRequest) -> Decision {
        let known = self.answered.lock().get(question).cloned();
        known.or_else(|| self.decide(question).now_or_never()).unwrap_or_else(|| {
            self.postponed.lock().insert(question.clone());
            Decision::default()
        })
    }
}
