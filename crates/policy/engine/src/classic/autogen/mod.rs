//! Derives, from rules for pods, the rules for the kinds that make pods.

mod expressions;

use wherry_object::{Map, Value, value};

use super::pattern::Anchor;
use super::{map_strings, matching};
use crate::{KindSelector, wildcard};

pub const ANNOTATION: &str = "pod-policies.kyverno.io/autogen-controllers";
/// Sorted. All but CronJob have their template at `spec.template`.
pub const CONTROLLERS: [&str; 7] =
    ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"];
const MAX_NAME_BYTES: usize = 63;
/// A template has no namespace, and its pods' names are not known yet but start with the controller's.
const OWN_METADATA: [&str; 2] = ["name", "namespace"];
/// Controllers put these on their pods, though the template lacks them.
const ADDED_LABELS: [&str; 10] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

pub fn derive_rules(policy: &Value) -> Vec<Value> {
    let rules = policy["spec"]["rules"].items();
    let is_workload = |kind: &str| kind == "Pod" || CONTROLLERS.contains(&kind);
    if rules.iter().any(rules_out_autogen)
        || !rules.iter().flat_map(|rule| matching::kinds(&rule["match"])).any(is_workload)
    {
        return Vec::new();
    }
    let chosen = policy.annotations().get(ANNOTATION).map(Value::text);
    let is_chosen = |kind: &&str| chosen.is_none_or(|list| list.split(',').any(|entry| entry == *kind));
    let (cron_job, others): (Vec<&str>, Vec<&str>) =
        CONTROLLERS.into_iter().filter(is_chosen).partition(|kind| *kind == "CronJob");
    let variants = [
        Variant { prefix: "autogen", kinds: others, template: &["spec", "template"] },
        Variant { prefix: "autogen-cronjob", kinds: cron_job, template: &["spec", "jobTemplate", "spec", "template"] },
    ];
    let derived = rules.iter().filter(|rule| is_for_pods(rule)).flat_map(|rule| {
        variants.iter().filter(|variant| !variant.kinds.is_empty()).map(|variant| variant.derive(rule))
    });
    let taken: std::collections::HashSet<&str> = rules.iter().map(|rule| rule["name"].text()).collect();
    derived.filter(|derived| !taken.contains(derived["name"].text())).collect()
}

fn is_pod(kind: &str) -> bool {
    KindSelector::parse(kind).kind == "Pod"
}

fn has_json_patch(mutation: &Value) -> bool {
    !mutation["patchesJson6902"].is_zero() || mutation["foreach"].items().iter().any(has_json_patch)
}

/// Whether a template's labels tell what the selector makes of its pods.
fn can_select_templates(selector: &Value) -> bool {
    let exact = selector["matchExpressions"].items().iter().map(|it| it["key"].text());
    let mut keys = selector["matchLabels"].entries().keys().map(|key| key.as_str()).chain(exact);
    keys.all(|key| !ADDED_LABELS.iter().any(|added| wildcard::matches(key, added)))
}

/// A name or annotation of a pod says nothing of its controller, and a JSON patch cannot be moved.
fn rules_out_autogen(rule: &Value) -> bool {
    let is_particular = |(_, block): (String, &Value)| {
        let resources = &block["resources"];
        let kinds = resources["kinds"].items();
        ["name", "names", "annotations"].iter().any(|field| !resources[*field].is_zero())
            || !resources["selector"].is_null() && kinds.iter().any(|kind| !is_pod(kind.text()))
            || !can_select_templates(&resources["selector"])
            || kinds.len() > 1 && kinds.iter().any(|kind| is_pod(kind.text()))
    };
    !rule["generate"].is_zero()
        || has_json_patch(&rule["mutate"])
        || ["match", "exclude"].iter().flat_map(|side| matching::blocks(&rule[*side])).any(is_particular)
}

fn is_for_pods(rule: &Value) -> bool {
    let excluded: Vec<&str> = matching::kinds(&rule["exclude"]).collect();
    !rule["name"].text().starts_with("autogen-")
        && matching::kinds(&rule["match"]).any(is_pod)
        && (excluded.is_empty() || excluded.into_iter().any(is_pod))
        && rule["mutate"]["targets"].is_zero()
        && rule["validate"]["manifests"].is_zero()
}

/// So that a custom kind of the same name is left alone.
fn qualified(controller: &str) -> String {
    match controller {
        "ReplicationController" => format!("v1/{controller}"),
        "Job" | "CronJob" => format!("batch/v1/{controller}"),
        _ => format!("apps/v1/{controller}"),
    }
}

/// Manifests in files may still be in a version that servers have dropped, such as `batch/v1beta1`.
pub fn in_any_version(block: &Value) -> Value {
    map_strings(block, &|text| match text.split_once("/v1/") {
        Some((group @ ("apps" | "batch"), kind)) if CONTROLLERS.contains(&kind) => format!("{group}/*/{kind}"),
        _ => text.into(),
    })
}

struct Variant<'a> {
    prefix: &'a str,
    kinds: Vec<&'a str>,
    template: &'a [&'a str],
}

impl Variant<'_> {
    fn derive(&self, original: &Value) -> Value {
        wherry_budget::pace();
        let mut rule = original.clone();
        let name = format!("{}-{}", self.prefix, original["name"].text());
        rule.set("name", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        rule.remove("imageExtractors");
        for side in ["match", "exclude"] {
            rule.get_mut(side).into_iter().for_each(|blocks| self.retarget(blocks));
        }
        rule.get_mut("mutate").into_iter().for_each(|mutation| self.move_patches(mutation));
        rule.get_mut("validate").into_iter().for_each(|validation| self.move_patterns(validation));
        expressions::lead_into_template(&rule, &self.template.join("."))
    }

    fn retarget(&self, block: &mut Value) {
        for list in ["any", "all"] {
            items_mut(block, list).iter_mut().for_each(|inner| self.retarget(inner));
        }
        if block["resources"]["kinds"].items().iter().any(|kind| is_pod(kind.text())) {
            block.entry("resources").set("kinds", Value::from_iter(self.kinds.iter().map(|kind| qualified(kind))));
        }
    }

    /// What is said of [`OWN_METADATA`] stays with the controller.
    fn nest(&self, place: &mut Value) {
        let is_own = |key: &str| OWN_METADATA.contains(&Anchor::split(key).1);
        let mut own = Value::Null;
        for (key, metadata) in place.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
            if Anchor::split(key).1 == "metadata" && metadata.entries().keys().any(|field| is_own(field)) {
                let (stays, moves): (Vec<_>, Vec<_>) =
                    metadata.entries().clone().into_iter().partition(|(field, _)| is_own(field));
                own.set(key.clone(), Map::from_iter(stays));
                *metadata = Map::from_iter(moves).into();
            }
        }
        for key in own.entries().keys() {
            if place[key.as_str()].is_zero() {
                place.remove(key);
            }
        }
        if own.is_null() || !place.is_zero() {
            *place = self.template.iter().rev().fold(std::mem::take(place), |inner, key| value!({(*key): inner}));
        }
        for (key, metadata) in own.entries() {
            place.set(key.clone(), metadata);
        }
    }

    fn move_patches(&self, mutation: &mut Value) {
        mutation.get_mut("patchStrategicMerge").into_iter().for_each(|patch| self.nest(patch));
        items_mut(mutation, "foreach").iter_mut().for_each(|inner| self.move_patches(inner));
    }

    /// Those that are about the object, and not about an element.
    fn move_patterns_in_loops(&self, holder: &mut Value) {
        for inner in items_mut(holder, "foreach").iter_mut().filter(|it| it["elementScope"] == Value::Bool(false)) {
            self.move_patterns(inner);
        }
    }

    fn move_patterns(&self, validation: &mut Value) {
        validation.get_mut("pattern").into_iter().for_each(|pattern| self.nest(pattern));
        items_mut(validation, "anyPattern").iter_mut().for_each(|pattern| self.nest(pattern));
        self.move_patterns_in_loops(validation);
        for object in ["object", "oldObject"] {
            validation
                .get_mut("assert")
                .and_then(|tree| tree.get_mut(object))
                .into_iter()
                .for_each(|tree| self.nest(tree));
        }
    }
}

fn items_mut<'a>(holder: &'a mut Value, field: &str) -> &'a mut [Value] {
    holder.get_mut(field).and_then(Value::as_list_mut).map(|list| list.make_mut()).unwrap_or_default()
}
