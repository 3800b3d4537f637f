//! A Deployment's ReplicaSets as its revisions, and what their annotations record.

use wherry_object::{Map, Value, value};
use wherry_release::Version;
use wherry_views::View;
use wherry_views::apps_v1::{Deployment, ReplicaSet};
use wherry_views::core_v1::PodTemplateSpec;

use super::sizes::{Bounds, Size};
use crate::hash;
use crate::template::{annotation, child_of, set_annotation, set_label};

pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";
pub(super) const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";
const HISTORY: &str = "deployment.kubernetes.io/revision-history";
const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
const HASH_LABEL: &str = "pod-template-hash";
/// These pass neither from a Deployment to its ReplicaSet, nor back.
const UNSHARED: [&str; 6] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    REVISION,
    HISTORY,
    DESIRED_REPLICAS,
    MAX_REPLICAS,
    ROLLBACK_TO,
];
const LONGEST_HISTORY: usize = 2000;

/// The ReplicaSet for a Deployment's template, at its full size.
pub fn replica_set(deployment: &Value, version: Version) -> Value {
    let view = Deployment::of(deployment);
    let spec = view.spec();
    let hash = hash::of_template(spec.template(), view.status().collision_count().opt(), version);
    let mut template = spec.template().raw().clone();
    set_label(&mut template, HASH_LABEL, &hash);
    let mut selector = spec.selector().raw().clone();
    selector.entry("matchLabels").set(HASH_LABEL, &hash);

    let mut set = child_of(deployment, "apps/v1", "ReplicaSet");
    let longest_stem = 252 - hash.len();
    set.metadata_mut().insert("name", format!("{:.longest_stem$}-{hash}", deployment.name()));
    set.metadata_mut().insert("labels", template.labels().clone());
    set.set("spec", value!({"selector": selector, "template": template}));
    inherit(&mut set, deployment);
    resize(&mut set, spec.replicas().get(), Bounds::of(spec));
    set
}

pub(super) fn revision(set: &Value) -> i64 {
    annotation(set, REVISION).parse().unwrap_or(0)
}

pub(super) fn size(set: &Value) -> Size {
    let view = ReplicaSet::of(set);
    Size {
        replicas: view.spec().replicas().get(),
        available: view.status().available_replicas().get(),
        former_most: annotation(set, MAX_REPLICAS).parse::<i32>().unwrap_or(0).max(0).into(),
    }
}

/// The Deployment's `replicas` when the set was last scaled.
pub(super) fn sized_for(set: &Value) -> Option<i64> {
    annotation(set, DESIRED_REPLICAS).parse().ok()
}

pub(super) fn resize(set: &mut Value, replicas: i64, bounds: Bounds) {
    set.entry("spec").set("replicas", replicas);
    set_annotation(set, DESIRED_REPLICAS, bounds.replicas.to_string());
    set_annotation(set, MAX_REPLICAS, bounds.most.to_string());
}

fn without_hash(template: PodTemplateSpec<'_>) -> Value {
    let mut template = template.raw().clone();
    template.entry("metadata").entry("labels").remove(HASH_LABEL);
    template
}

pub(super) fn has_template_of(set: &Value, deployment: &Value) -> bool {
    let own = without_hash(ReplicaSet::of(set).spec().template());
    let wanted = without_hash(Deployment::of(deployment).spec().template());
    PodTemplateSpec::of(&own).same_as(PodTemplateSpec::of(&wanted))
}

/// What the newest set follows without becoming a new revision.
pub(super) fn inherit(set: &mut Value, deployment: &Value) {
    let shared = deployment.annotations().iter().filter(|(key, _)| !UNSHARED.contains(&key.as_str()));
    let merged = Map::from_iter(set.annotations().iter().chain(shared).map(|(key, text)| (key.clone(), text)));
    set.metadata_mut().insert("annotations", merged);
    set.entry("spec").copy_from(&deployment["spec"], "minReadySeconds");
}

/// Makes the set the revision after `latest`, unless it is a later one already. It remembers its earlier numbers.
pub(super) fn promote(set: &mut Value, latest: i64) {
    if revision(set) > latest {
        return;
    }
    if set.annotations().contains_key(REVISION) {
        let all = format!("{},{}", annotation(set, HISTORY), annotation(set, REVISION));
        let mut history = all.trim_start_matches(',');
        while history.len() > LONGEST_HISTORY {
            history = history.split_once(',').unwrap_or_default().1;
        }
        set_annotation(set, HISTORY, history);
    }
    set_annotation(set, REVISION, latest.saturating_add(1).to_string());
}

/// Gives the Deployment the set's template and annotations.
pub(super) fn restore(deployment: &mut Value, set: &Value) {
    let own = deployment.annotations().iter().filter(|(key, _)| UNSHARED.contains(&key.as_str()));
    let restored = set.annotations().iter().filter(|(key, _)| !UNSHARED.contains(&key.as_str()));
    let annotations = Map::from_iter(own.chain(restored).map(|(key, text)| (key.clone(), text)));
    deployment.metadata_mut().insert("annotations", annotations);
    deployment.entry("spec").set("template", without_hash(ReplicaSet::of(set).spec().template()));
}
