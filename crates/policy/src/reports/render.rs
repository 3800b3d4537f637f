//! Results in the form that reports give them.

use std::hash::{BuildHasher, Hash, Hasher};

use wherry_object::time::Timestamp;
use wherry_object::{Map, Str, Value, gofmt, value};
use wherry_policy_engine::{Gvk, Outcome, RuleResult};

use super::Finding;
use crate::resources;

/// One entry of a report's `results`.
#[derive(Clone)]
pub(super) struct Line {
    pub source: Str,
    pub policy: Value,
    pub process: &'static str,
    pub result: RuleResult,
}

pub(super) const SCAN: &str = "background scan";

impl Line {
    pub fn of(Finding { policy, result }: Finding) -> Line {
        let is_generating = policy.id.kind == "GeneratingPolicy";
        Line {
            source: if policy.id.is_classic() {
                Str::new_static("kyverno")
            } else {
                format!("Kyverno{}", policy.id.kind).into()
            },
            policy: policy.source.clone(),
            process: if policy.runs_in_background() && !is_generating { SCAN } else { "admission review" },
            result,
        }
    }

    fn annotation(&self, name: &str) -> &str {
        self.policy.metadata()["annotations"][name].text()
    }

    fn is_scored(&self) -> bool {
        self.annotation("policies.kyverno.io/scored") != "false"
    }

    fn outcome(&self) -> Outcome {
        if self.result.outcome == Outcome::Fail && !self.is_scored() { Outcome::Warn } else { self.result.outcome }
    }

    fn order(&self) -> [&str; 4] {
        [self.policy.namespace(), self.policy.name(), &self.result.rule, &self.source]
    }

    fn to_value(&self, timestamp: &Value) -> Value {
        let (result, mut properties) = (&self.result, self.result.properties.clone());
        let replaced = |key: &str| result.properties.get(key).filter(|text| !text.is_zero()).cloned();
        let replacement = (!properties.is_empty())
            .then(|| replaced("message").or(replaced(&format!("{}Message", result.outcome.as_str()))));
        properties.insert(Str::new_static("process"), Value::literal(self.process));
        if !result.exceptions.is_empty() {
            properties.insert(
                "exceptions",
                gofmt::join(result.exceptions.iter().filter_map(|key| key.rsplit('/').next()), ","),
            );
        }
        let severity = Some(self.annotation("policies.kyverno.io/severity"));
        let mut line = value!({
            "category": self.annotation("policies.kyverno.io/category"),
            "message": replacement.flatten().unwrap_or_else(|| Value::from(&result.message)),
            "policy": crate::policies::PolicyId::of(&self.policy).key(),
            "properties": Value::Map(properties),
            "result": self.outcome().as_str(),
            "rule": &result.rule,
            "scored": self.is_scored(),
            "severity": severity.filter(|it| ["critical", "high", "medium", "low", "info"].contains(it)),
            "source": &self.source,
            "timestamp": timestamp,
        });
        line.make_map().retain(|_, member| !member.is_zero());
        line
    }
}

/// Sorts the lines, and gives what changes whenever their report would, its times aside.
pub(super) fn digest(lines: &mut [Line]) -> u64 {
    lines.sort_by(|a, b| a.order().cmp(&b.order()));
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for line @ Line { result, .. } in &*lines {
        (line.order(), line.outcome(), line.process, &result.message, &result.exceptions).hash(&mut hasher);
        ["policies.kyverno.io/category", "policies.kyverno.io/severity"]
            .map(|name| line.annotation(name))
            .hash(&mut hasher);
        result.properties.iter().for_each(|(key, text)| (key, text.text()).hash(&mut hasher));
    }
    hasher.finish()
}

pub(super) fn report(object: &Value, lines: &[Line]) -> Value {
    let timestamp = value!({"nanos": 0, "seconds": Timestamp::now().as_second()});
    let count =
        |outcome: Outcome| (outcome.as_str(), lines.iter().filter(|line| line.outcome() == outcome).count() as i64);
    let mut metadata = value!({
        "labels": {"app.kubernetes.io/managed-by": "kyverno"},
        "name": object.uid(),
        "ownerReferences": [resources::owner_reference(object)],
    });
    metadata.copy_from(object.metadata(), "namespace");
    value!({
        "apiVersion": "wgpolicyk8s.io/v1alpha2",
        "kind": if object.namespace().is_empty() { "ClusterPolicyReport" } else { "PolicyReport" },
        "metadata": metadata,
        "results": Value::from_iter(lines.iter().map(|line| line.to_value(&timestamp))),
        "scope": resources::reference(object),
        "summary": Value::Map(Map::from_iter(Outcome::ALL.map(count))),
    })
}

/// How a result's properties name an object.
pub(crate) fn identify(object: &Value) -> String {
    let Gvk { group, version, kind } = Gvk::of(object);
    let namespace =
        if object.namespace().is_empty() { String::new() } else { format!(" Namespace={}", object.namespace()) };
    format!("{group}/{version}, Kind={kind} Name={}{namespace}", object.name())
}
