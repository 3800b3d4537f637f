//! A piece of background work, and its form as an UpdateRequest.

use std::sync::Arc;

use wherry_cache::{Object, Revision};
use wherry_object::time::Timestamp;
use wherry_object::{Str, Value, format_str, value};
use wherry_policy_engine::Request;

use super::WorkRule;
use super::held::Held;
use crate::NAMESPACE;
use crate::author::Author;
use crate::digest::{digest, label_value};
use crate::policies::PolicyId;

const DEPTH: &str = "wherry.io/depth";
const RELEASE: &str = "wherry.io/release-up-to";
const HELD: &str = "wherry.io/objects";
/// The label of a [`Job::Stop`], and its annotation with the policy's stamp.
const STOPPED: &str = "wherry.io/stopped";
const SINCE: &str = "wherry.io/missed-since";
const WRITTEN_SINCE: &str = "wherry.io/written-since";
const MISSED_IN: &str = "wherry.io/missed-in";

#[derive(Clone)]
pub(crate) struct Task {
    pub(super) policy: PolicyId,
    pub(super) rule: Str,
    pub(super) generates: bool,
    pub(super) job: Job,
    /// How many tasks led to this one.
    pub(super) depth: u32,
    /// Where the objects of a [`Job::Trigger`]'s request are. The UpdateRequest never has them.
    pub(super) held: Option<Held>,
    /// Who has asked for a namespaced policy's work, if it may outlive the policy.
    pub(super) author: Option<Arc<Author>>,
    /// Whether it is left out once its policy has too much pending. It is not stored.
    pub(super) is_bounded: bool,
}

/// A policy's background work is stopped in one namespace, which is empty for cluster-scoped triggers.
#[derive(Clone)]
pub(super) struct Stop {
    pub namespace: Str,
    /// That of the policy that was stopped.
    pub stamp: Str,
    pub since: Revision,
}

/// The policy that an UpdateRequest stops, if it does.
pub(crate) fn stopped_policy(record: &Object) -> Option<PolicyId> {
    record.attributes().label(STOPPED)?;
    Some(Task::from_value(&record.parse()).policy)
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
    /// Queue no more triggers, until the policy changes.
    Stop(Stop),
    /// Run the rule for each trigger that was written while it was stopped.
    Missed { namespace: Str, since: Revision },
    /// Run the rule for each trigger that was written since, in case a replica has lost its work.
    WrittenSince(Timestamp),
}

impl Job {
    pub fn subject(&self) -> &Value {
        match self {
            Job::Trigger(subject, _) | Job::Restore(subject) | Job::Remove(subject) => subject,
            Job::RestoreAll
            | Job::Existing
            | Job::RemoveAll
            | Job::Release(_)
            | Job::Stop(_)
            | Job::Missed { .. }
            | Job::WrittenSince(_) => Value::null(),
        }
    }
}

impl Task {
    pub(super) fn new(policy: &PolicyId, rule: &WorkRule, job: Job) -> Task {
        Task {
            policy: policy.clone(),
            rule: rule.name.clone(),
            generates: rule.generates,
            job,
            depth: 0,
            held: None,
            author: None,
            is_bounded: false,
        }
    }

    pub(super) fn stopping(policy: &PolicyId, stop: Stop) -> Task {
        let any_rule = WorkRule { generates: policy.kind != "MutatingPolicy", ..WorkRule::default() };
        Task::new(policy, &any_rule, Job::Stop(stop))
    }

    pub(super) fn is_stop(&self) -> bool {
        matches!(self.job, Job::Stop(_))
    }

    /// The one that it works for, which is empty for the whole cluster.
    pub(super) fn namespace(&self) -> Str {
        match &self.job {
            _ if !self.policy.namespace.is_empty() => self.policy.namespace.clone(),
            Job::Stop(Stop { namespace, .. }) | Job::Missed { namespace, .. } => namespace.clone(),
            job => job.subject()["namespace"].text().into(),
        }
    }

    pub(super) fn with(&self, job: Job) -> Task {
        Task { job, ..self.clone() }
    }

    pub(super) fn controller(&self) -> &'static str {
        if self.generates { "kyverno-generate" } else { "kyverno-mutate" }
    }

    fn request_type(&self) -> &'static str {
        match (self.policy.is_classic(), self.generates) {
            (true, true) => "generate",
            (true, false) => "mutate",
            (false, true) => "cel-generate",
            (false, false) => "cel-mutate",
        }
    }

    /// The same for tasks of which only the latest matters.
    pub(super) fn name(&self) -> Str {
        let sort = match &self.job {
            // Each eviction or connection is an occasion of its own.
            Job::Trigger(subject, request) if subject["uid"].is_zero() => request.uid.as_str(),
            Job::Trigger(..) | Job::Remove(_) => "trigger",
            Job::Restore(_) | Job::RestoreAll => "restore",
            Job::Existing => "existing",
            Job::WrittenSince(since) => &format!("since {since}"),
            Job::RemoveAll => "remove",
            Job::Release(_) => "release",
            Job::Stop(stop) => &format!("stop {}", stop.namespace),
            Job::Missed { namespace, since } => &format!("missed {namespace} {since}"),
        };
        let parts =
            [self.request_type(), &self.policy.key(), &self.rule, sort, self.job.subject()["uid"].text()].join("\n");
        format_str!("ur-{}", digest(&parts))
    }

    pub(super) fn to_value(&self) -> Value {
        let context = match &self.job {
            Job::Trigger(_, request) => {
                let mut review = request.to_value();
                let (roles, cluster_roles) = (review.remove("roles"), review.remove("clusterRoles"));
                review
                    .make_map()
                    .retain(|field, member| !member.is_null() && field != "object" && field != "oldObject");
                let user = value!({"userInfo": &review["userInfo"], "roles": roles, "clusterRoles": cluster_roles});
                value!({"userInfo": user, "admissionRequestInfo": {"operation": request.operation.as_str(), "admissionRequest": review}})
            }
            _ => Value::empty_map(),
        };
        let mut annotations = value!({(DEPTH): self.depth.to_string()});
        let mut labels = Value::empty_map();
        let mut status = value!({"state": "Pending"});
        match &self.job {
            Job::WrittenSince(since) => annotations.set(WRITTEN_SINCE, since.to_string()),
            Job::Missed { namespace, since } => {
                annotations.set(MISSED_IN, namespace);
                annotations.set(SINCE, since.to_string());
            }
            Job::Stop(Stop { namespace, stamp, since }) => {
                annotations.set(MISSED_IN, namespace);
                annotations.set(SINCE, since.to_string());
                annotations.set(STOPPED, stamp);
                labels.set(STOPPED, "true");
                status = value!({"state": "Failed", "message": super::backlog::explain(namespace)});
            }
            _ => {}
        }
        if let Some(held) = &self.held {
            annotations.set(HELD, held.to_string());
        }
        let label = if self.generates {
            "generate.kyverno.io/policy-name"
        } else {
            "mutate.updaterequest.kyverno.io/policy-name"
        };
        labels.set(label, label_value(&self.policy.name));
        let mut record = value!({
            "apiVersion": "kyverno.io/v2",
            "kind": "UpdateRequest",
            "metadata": {
                "namespace": NAMESPACE,
                "name": self.name(),
                "labels": labels,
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
            "status": status,
        });
        if let Some(author) = &self.author {
            author.record_in(&mut record);
        }
        self.note_release_in(&mut record);
        record
    }

    pub(super) fn note_release_in(&self, record: &mut Value) {
        if let Job::Release(revision) = self.job {
            record.entry("metadata").entry("annotations").set(RELEASE, revision.to_string());
        }
    }

    pub(super) fn from_value(record: &Value) -> Task {
        let (spec, subject) = (&record["spec"], record["spec"]["resource"].clone());
        let is_on = |switch: &str| spec[switch].as_bool() == Some(true);
        let annotation = |name: &str| record.metadata()["annotations"][name].text();
        let job = match (subject.is_zero(), &spec["context"]["admissionRequestInfo"]["admissionRequest"]) {
            _ if let Ok(revision) = annotation(RELEASE).parse() => Job::Release(revision),
            _ if let Ok(since) = annotation(WRITTEN_SINCE).parse() => Job::WrittenSince(since),
            _ if let Ok(since) = annotation(SINCE).parse() => match (annotation(MISSED_IN).into(), annotation(STOPPED))
            {
                (namespace, "") => Job::Missed { namespace, since },
                (namespace, stamp) => Job::Stop(Stop { namespace, stamp: stamp.into(), since }),
            },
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
            depth: annotation(DEPTH).parse::<u16>().map_or(0, u32::from),
            held: Held::parse(annotation(HELD)),
            author: Author::recorded_in(record, namespace),
            is_bounded: false,
        }
    }
}
