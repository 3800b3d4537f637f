//! A StatefulSet's pods and claims.

use foldhash::HashSet;
use wherry_object::{Map, Value, value};
use wherry_views::View;
use wherry_views::apps_v1::StatefulSet;
use wherry_views::core_v1::PodTemplateSpec;

use crate::history::REVISION_LABEL;
use crate::template::{pod_from, set_label};

pub(super) const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
pub(super) const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

/// `revision` names the ControllerRevision that has the `template`.
pub fn stateful_pod(set: &Value, template: &Value, revision: &str, ordinal: i64) -> Value {
    let spec = StatefulSet::of(set).spec();
    let template = PodTemplateSpec::of(template);
    let name = pod_name(set, ordinal);
    let mut pod = pod_from(set, template);
    pod.metadata_mut().insert("name", &name);
    set_label(&mut pod, NAME_LABEL, &name);
    set_label(&mut pod, INDEX_LABEL, ordinal.to_string());
    set_label(&mut pod, REVISION_LABEL, revision);

    let claimed = spec.volume_claim_templates().iter().map(|claim| claim.metadata().name().get());
    let replaced = HashSet::from_iter(claimed.clone());
    let claimed =
        claimed.map(|it| value!({"name": it, "persistentVolumeClaim": {"claimName": format!("{it}-{name}")}}));
    let others = template.spec().volumes().iter().filter(|volume| !replaced.contains(volume.name().get()));
    let pod_spec = pod.entry("spec");
    pod_spec.set("volumes", Value::from_iter(claimed.chain(others.map(|volume| volume.raw().clone()))));
    pod_spec.set("hostname", &name);
    pod_spec.set("subdomain", spec.service_name().get());
    pod
}

/// Without the owners that the retention policy asks for.
pub fn stateful_claims(set: &Value, ordinal: i64) -> Vec<Value> {
    let spec = StatefulSet::of(set).spec();
    let selected = spec.selector().match_labels().raw().entries();
    let templates = spec.volume_claim_templates().raw().items();
    let claim = |(template, name): (&Value, String)| {
        let labels = template.labels().iter().chain(selected).map(|(key, text)| (key.clone(), text));
        let mut metadata = template.metadata().clone();
        metadata.set("name", name);
        metadata.set("namespace", set.namespace());
        metadata.set("labels", Map::from_iter(labels));
        value!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": &template["spec"]})
    };
    templates.iter().zip(claim_names(set, ordinal)).map(claim).collect()
}

pub(super) fn claim_names(set: &Value, ordinal: i64) -> impl Iterator<Item = String> {
    let templates = StatefulSet::of(set).spec().volume_claim_templates().iter();
    templates.map(move |template| format!("{}-{}-{ordinal}", template.metadata().name(), set.name()))
}

pub(super) fn pod_name(set: &Value, ordinal: i64) -> String {
    format!("{}-{ordinal}", set.name())
}

/// None for a name that the set would not give.
pub(super) fn ordinal_of(set: &Value, pod_name: &str) -> Option<i64> {
    let digits = pod_name.strip_prefix(set.name())?.strip_prefix('-')?;
    let is_plain = digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
    digits.parse::<u32>().ok().filter(|_| is_plain).map(i64::from)
}
