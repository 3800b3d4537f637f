//! Answers the questions that expressions put to `authorizer`.

use std::collections::{HashMap, HashSet};

use futures_util::FutureExt;
use parking_lot::Mutex;
use wherry_auth::{Attributes, User};
use wherry_cel::library::{AccessRequest, Authorizer, Decision};
use wherry_cel_admission::Inputs;
use wherry_registry::Call;
use wherry_registry::admission::Attempt;

use super::target::{Objects, Target};

/// The decisions made for one request.
pub struct Access<'a> {
    call: Call<'a>,
    answered: Mutex<HashMap<AccessRequest, Decision>>,
    postponed: Mutex<HashSet<AccessRequest>>,
}

impl<'a> Access<'a> {
    pub fn new(call: &Call<'a>) -> Access<'a> {
        Access { call: *call, answered: Mutex::default(), postponed: Mutex::default() }
    }

    pub async fn evaluate<T>(
        &self,
        attempt: &Attempt<'_>,
        target: &Target,
        objects: &Objects,
        run: impl Fn(Inputs<'_>) -> T,
    ) -> T {
        let request = || target.request(attempt);
        self.settle(|| run(Inputs { authorizer: Some(self), ..Inputs::new(&objects.new, &objects.old, &request) }))
            .await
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
        let user = account.as_ref().unwrap_or(self.call.user);
        let (labels, fields) = (question.label_selector.to_string(), question.field_selector.to_string());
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
        let verdict = self.call.registry.authorizer.authorize(&attributes).await;
        let (reason, error) = (verdict.reason().to_string(), verdict.reason().error().map(String::from));
        let decision = Decision { is_allowed: verdict.is_allowed(), reason, error };
        self.answered.lock().insert(question.clone(), decision.clone());
        decision
    }
}

impl Authorizer for Access<'_> {
    fn authorize(&self, question: &AccessRequest) -> Decision {
        let known = self.answered.lock().get(question).cloned();
        known.or_else(|| self.decide(question).now_or_never()).unwrap_or_else(|| {
            self.postponed.lock().insert(question.clone());
            Decision::default()
        })
    }
}
