//! A piece of background work, and its form as an UpdateRequest.

use std::fmt::Write;

use wherry_object::{Str, Value, value};
use wherry_policy_engine::Request;
use wherry_store::Revision;

use super::WorkRule;
use crate::NAMESPACE;
use crate::policies::PolicyId;

const DEPTH: &str = "wherry.io/depth";
const RELEASE: &str = "wherry.io/release-up-to";

#[derive(Clone)]
pub(crate) struct Task {
    pub(super) policy: PolicyId,
    pub(super) rule: Str,
    pub(super) generates: bool,
    pub(super) job: Job,
    /// How many tasks led to this one.
    pub(super) depth: u32,
}

/// Objects are given as references.
#[derive(Clone)]
pub(super) enum Job {
    /// Run the rule for a trigger. Its object is left out of the request if the store has it.
    Trigger(Value, Box<Request>),
    /// Run the rule for a trigger as it is now. The reference may lack the name.
    Restore(Value),
    /// Run the rule for each trigger that has generated something.
    RestoreAll,
    /// Run the rule for each trigger that exists.
    Existing,
    /// Delete what the rule generated for this trigger, or from this source.
    Remove(Value),
    /// Delete what the rule generated, since the rule is gone.
    RemoveAll,
    /// Let go of what the rule had generated up to this revision, since it now has another target.
    Release(Revision),
}

impl Job {
    pub fn subject(&self) -> &Value {
        match self {
            Job::Trigger(subject, _) | Job::Restore(subject) | Job::Remove(subject) => subject,
            Job::RestoreAll | Job::Existing | Job::RemoveAll | Job::Release(_) => Value::null(),
        }
    }
}

impl Task {
    pub(super) fn new(policy: &PolicyId, rule: &WorkRule, job: Job) -> Task {
        Task { policy: policy.clone(), rule: rule.name.clone(), generates: rule.generates, job, depth: 0 }
    }

    pub(super) fn with(&self, job: Job) -> Task {
        Task { job, ..self.clone() }
    }

    pub(super) fn controller(&self) -> &'static str {
        if self.generates { "kyverno-generate" } else { "kyverno-mutate" }
    }

    fn request_type(&self) -> &'static str {
        [["cel-mutate", "cel-generate"], ["mutate", "generate"]][usize::from(self.policy.is_classic())]
            [usize::from(self.generates)]
    }

    /// The same for tasks of which only the latest matters.
    pub(super) fn name(&self) -> Str {
        let sort = match &self.job {
            // Each eviction or connection is an occasion of its own.
            Job::Trigger(subject, request) if subject["uid"].is_zero() => request.uid.as_str(),
            Job::Trigger(..) | Job::Remove(_) => "trigger",
            Job::Restore(_) | Job::RestoreAll => "restore",
            Job::Existing => "existing",
            Job::RemoveAll => "remove",
            Job::Release(_) => "release",
        };
        let parts =
            [self.request_type(), &self.policy.key(), &self.rule, sort, self.job.subject()["uid"].text()].join("\n");
        let digest = ring::digest::digest(&ring::digest::SHA256, parts.as_bytes());
        let mut name = String::from("ur-");
        digest.as_ref()[..10].iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
        name.into()
    }

    pub(super) fn to_value(&self) -> Value {
        let context = match &self.job {
            Job::Trigger(_, request) => {
                let mut review = request.to_value();
                let (roles, cluster_roles) = (review.remove("roles"), review.remove("clusterRoles"));
                review.make_map().retain(|_, member| !member.is_null());
                let user = value!({"userInfo": &review["userInfo"], "roles": roles, "clusterRoles": cluster_roles});
                value!({"userInfo": user, "admissionRequestInfo": {"operation": request.operation.as_str(), "admissionRequest": review}})
            }
            _ => Value::empty_map(),
        };
        let mut annotations = value!({(DEPTH): self.depth.to_string()});
        if let Job::Release(revision) = self.job {
            annotations.set(RELEASE, revision.to_string());
        }
        let label = if self.generates {
            "generate.kyverno.io/policy-name"
        } else {
            "mutate.updaterequest.kyverno.io/policy-name"
        };
        value!({
            "apiVersion": "kyverno.io/v2",
            "kind": "UpdateRequest",
            "metadata": {
                "namespace": NAMESPACE,
                "name": self.name(),
                "labels": {(label): super::downstream::label_value(&self.policy.name)},
                "annotations": annotations,
            },
            "spec": {
                "requestType": self.request_type(),
                "policy": self.policy.key(),
                "rule": &self.rule,
                "resource": Value::Map(self.job.subject().entries().clone()),
                "deleteDownstream": matches!(self.job, Job::Remove(_) | Job::RemoveAll),
                "synchronize": matches!(self.job, Job::Restore(_) | Job::RestoreAll),
                "context": context,
            },
            "status": {"state": "Pending"},
        })
    }

    pub(super) fn from_value(record: &Value) -> Task {
        let (spec, subject) = (&record["spec"], record["spec"]["resource"].clone());
        let is_on = |switch: &str| spec[switch].as_bool() == Some(true);
        let job = match (subject.is_zero(), &spec["context"]["admissionRequestInfo"]["admissionRequest"]) {
            _ if let Ok(revision) = record.metadata()["annotations"][RELEASE].text().parse() => Job::Release(revision),
            (true, _) if is_on("deleteDownstream") => Job::RemoveAll,
            (true, _) if is_on("synchronize") => Job::RestoreAll,
            (true, _) => Job::Existing,
            _ if is_on("deleteDownstream") => Job::Remove(subject),
            (_, Value::Null) => Job::Restore(subject),
            (_, review) => {
                let mut review = review.clone();
                ["roles", "clusterRoles"].iter().for_each(|list| review.copy_from(&spec["context"]["userInfo"], list));
                Job::Trigger(subject, Box::new(Request::from_value(&review)))
            }
        };
        let kind = match spec["requestType"].text() {
            "cel-generate" => "GeneratingPolicy",
            "cel-mutate" => "MutatingPolicy",
            _ => "Policy",
        };
        let (namespace, name) = spec["policy"].text().split_once('/').unwrap_or(("", spec["policy"].text()));
        Task {
            policy: PolicyId::new(kind, namespace, name),
            rule: spec["rule"].text().into(),
            generates: spec["requestType"].text().ends_with("generate"),
            job,
            depth: record.metadata()["annotations"][DEPTH].text().parse::<u16>().map_or(0, u32::from),
        }
    }
}
