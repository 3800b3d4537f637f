//! Results in the form that reports give them.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use wherry_cluster::ApiResource;
use wherry_cluster::events::reference;

use wherry_cache::{Collection, Object, Write};
use wherry_object::time::Timestamp;
use wherry_object::{Map, Str, Value, format_str, gofmt, json, value};
use wherry_policy_engine::{Gvk, Outcome, RuleResult};

use crate::policies::PolicyId;
use crate::{resources, storage};

/// What all lines of one policy have in common.
pub(crate) struct Heading {
    pub policy: Value,
    id: PolicyId,
    key: Str,
    source: Str,
    process: Str,
    category: Str,
    severity: Str,
    is_scored: bool,
    digest: u64,
}

impl Heading {
    pub fn new(policy: &Value, source: Str, is_scanned: bool) -> Arc<Heading> {
        let annotation = |name: &str| Str::from(policy.metadata()["annotations"][name].text());
        let (id, category) = (PolicyId::of(policy), annotation("policies.kyverno.io/category"));
        let severity = Some(annotation("policies.kyverno.io/severity"))
            .filter(|it| ["critical", "high", "medium", "low", "info"].contains(&it.as_str()))
            .unwrap_or_default();
        let is_scored = annotation("policies.kyverno.io/scored") != "false";
        let digest = HASHER.hash_one((&id, &source, is_scanned, &category, &severity, is_scored));
        let (key, process) = (id.key(), Str::from(if is_scanned { "background scan" } else { "admission review" }));
        Arc::new(Heading { policy: policy.clone(), id, key, source, process, category, severity, is_scored, digest })
    }

    pub fn of_own(policy: &Value, runs_in_background: bool) -> Arc<Heading> {
        let id = PolicyId::of(policy);
        let source = if id.is_classic() { "kyverno".into() } else { format_str!("Kyverno{}", id.kind) };
        Heading::new(policy, source, runs_in_background && id.kind != "GeneratingPolicy")
    }
}

const HASHER: foldhash::quality::FixedState = foldhash::quality::FixedState::with_seed(0);

/// One entry of a report's `results`.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub heading: &'a Heading,
    pub result: &'a RuleResult,
}

impl Line<'_> {
    /// Roughly its bytes if it is a namespaced policy's, and otherwise zero.
    pub fn weight(self) -> usize {
        const FRAME: usize = 256;
        if self.heading.id.namespace.is_empty() {
            return 0;
        }
        let properties = self.result.properties.iter().map(|(key, text)| key.len() + text.text().len());
        FRAME
            + self.heading.category.len()
            + self.result.rule.len()
            + self.result.message.len()
            + properties.sum::<usize>()
    }

    /// Whether a ValidatingPolicy's match conditions have left the object out.
    pub fn is_unmatched(self) -> bool {
        self.result.outcome == Outcome::Skip
            && self.result.exceptions.is_empty()
            && self.heading.source == "KyvernoValidatingPolicy"
    }

    fn outcome(self) -> Outcome {
        if self.result.outcome == Outcome::Fail && !self.heading.is_scored {
            Outcome::Warn
        } else {
            self.result.outcome
        }
    }

    fn order(&self) -> [&Str; 4] {
        [&self.heading.id.namespace, &self.heading.id.name, &self.result.rule, &self.heading.source]
    }

    /// A property may stand in for the rule's message.
    fn message(self) -> Option<Value> {
        let properties = Some(&self.result.properties).filter(|it| !it.is_empty())?;
        let given = |key: &str| properties.get(key).filter(|text| !text.is_zero()).cloned();
        given("message").or_else(|| given(&format!("{}Message", self.result.outcome.as_str())))
    }

    fn write_properties(self, out: &mut Vec<u8>) {
        let (result, process) = (self.result, &self.heading.process);
        out.extend_from_slice(br#""properties":"#);
        if result.properties.is_empty() && result.exceptions.is_empty() {
            out.extend_from_slice(br#"{"process":"#);
            json::write_str(out, process);
            return out.extend_from_slice(b"},");
        }
        let mut properties = result.properties.clone();
        properties.insert("process", process);
        if !result.exceptions.is_empty() {
            let names = result.exceptions.iter().filter_map(|key| key.rsplit('/').next());
            properties.insert("exceptions", gofmt::join(names, ","));
        }
        json::write(out, &properties.into());
        out.push(b',');
    }

    /// Straight to JSON, keys in order: a tree for each line would cost more than its rule took.
    fn write(self, out: &mut Vec<u8>, timestamp: &[u8]) {
        let member = |out: &mut Vec<u8>, opening: &str, text: &Str| {
            if !text.is_empty() {
                out.extend_from_slice(opening.as_bytes());
                json::write_str(out, text);
                out.push(b',');
            }
        };
        let Line { heading, result } = self;
        out.push(b'{');
        member(out, r#""category":"#, &heading.category);
        member(out, r#""message":"#, self.message().map(|it| it.text().into()).as_ref().unwrap_or(&result.message));
        member(out, r#""policy":"#, &heading.key);
        self.write_properties(out);
        member(out, r#""result":"#, &Str::new_static(self.outcome().as_str()));
        member(out, r#""rule":"#, &result.rule);
        if heading.is_scored {
            out.extend_from_slice(br#""scored":true,"#);
        }
        member(out, r#""severity":"#, &heading.severity);
        member(out, r#""source":"#, &heading.source);
        out.extend_from_slice(br#""timestamp":"#);
        out.extend_from_slice(timestamp);
        out.push(b'}');
    }
}

/// Sorts the lines, and gives what changes whenever their report would, its times aside.
pub(super) fn digest(lines: &mut [Line<'_>]) -> u64 {
    lines.sort_by(|a, b| a.order().cmp(&b.order()));
    let mut hasher = HASHER.build_hasher();
    for Line { heading, result } in &*lines {
        (heading.digest, &result.rule, result.outcome, &result.message, &result.exceptions).hash(&mut hasher);
        result.properties.iter().for_each(|(key, text)| (key, text.text()).hash(&mut hasher));
    }
    hasher.finish()
}

/// Stores the report on `object` in place of `current`.
pub(super) fn report(
    into: &Collection,
    resource: &ApiResource,
    object: &Value,
    lines: &[Line<'_>],
    current: Option<&Arc<Object>>,
) -> Write {
    let mut metadata = value!({
        "labels": {"app.kubernetes.io/managed-by": "kyverno"},
        "name": object.uid(),
        "ownerReferences": [resources::owner_reference(object)],
    });
    if !object.namespace().is_empty() {
        metadata.set("namespace", object.namespace());
    }
    let head = value!({"apiVersion": &resource.api_version, "kind": &resource.kind, "metadata": metadata});
    let mut write = storage::put(into, head, current);
    write_members(&mut write.draft.json, object, lines);
    write
}

/// Adds what follows `metadata` to the JSON of an object that ends with it.
fn write_members(out: &mut Vec<u8>, object: &Value, lines: &[Line<'_>]) {
    let timestamp = json::to_vec(&value!({"nanos": 0, "seconds": Timestamp::now().as_second()}));
    out.pop();
    out.extend_from_slice(br#","results":["#);
    for line in lines {
        line.write(out, &timestamp);
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(br#"],"scope":"#);
    json::write(out, &reference(object));
    out.extend_from_slice(br#","summary":"#);
    let count = |outcome: Outcome| (outcome.as_str(), lines.iter().filter(|line| line.outcome() == outcome).count());
    json::write(out, &Map::from_iter(Outcome::ALL.map(count)).into());
    out.push(b'}');
}

/// How a result's properties name an object.
pub(crate) fn identify(object: &Value) -> String {
    let Gvk { group, version, kind } = Gvk::of(object);
    let namespace =
        if object.namespace().is_empty() { String::new() } else { format!(" Namespace={}", object.namespace()) };
    format!("{group}/{version}, Kind={kind} Name={}{namespace}", object.name())
}
