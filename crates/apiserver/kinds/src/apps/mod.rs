//! The `apps` group.

mod controller_revision;
mod daemon_set;
mod deployment;
mod replica_set;
mod stateful_set;

use wherry_object::selector::LabelSelector;
use wherry_registry::Scaling;
use wherry_views::apps_v1::ReplicaSet;
use wherry_views::{Int, meta_v1};

use crate::pod::Templates;
use crate::prelude::*;
use crate::workloads::rules::validate_selector;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (store, templates) = (&context.store, Templates::new(context));
    let workload = |resource: Resource, short_name| resource.namespaced().short_names(&[short_name]).category("all");
    vec![
        Resource::stored(store, "controllerrevisions", controller_revision::ControllerRevisions).namespaced(),
        workload(Resource::stored(store, "daemonsets", daemon_set::DaemonSets(templates)), "ds"),
        workload(Resource::stored(store, "deployments", deployment::Deployments(templates)), "deploy")
            .with_scale(Replicas),
        workload(Resource::stored(store, "replicasets", replica_set::ReplicaSets(templates)), "rs")
            .with_scale(Replicas),
        workload(Resource::stored(store, "statefulsets", stateful_set::StatefulSets(templates)), "sts")
            .with_scale(Replicas),
    ]
}

struct Replicas;

impl Scaling for Replicas {
    fn read(&self, _: &Call<'_>, parent: &Value) -> Result<(i64, i64, String), Status> {
        // All three kinds keep these in the same places.
        let parent = ReplicaSet::of(parent);
        let selector = LabelSelector::from_value(parent.spec().selector().raw()).map_err(Status::bad_request)?;
        Ok((parent.spec().replicas().get(), parent.status().replicas().get(), selector.to_string()))
    }
}

/// A selector of everything would adopt every pod in the namespace.
fn validate_narrow_selector(
    errs: &mut FieldErrors,
    selector: meta_v1::LabelSelector<'_>,
    old: Option<meta_v1::LabelSelector<'_>>,
    kind: &str,
) {
    validate_selector(errs, selector, old);
    if selector.is_set() && selector.raw().entries().is_empty() {
        errs.invalid(selector, format_args!("empty selector is invalid for {kind}"));
    }
}

/// Older versions had a number where this one has an annotation.
fn validate_numeric_annotation(errs: &mut FieldErrors, metadata: meta_v1::ObjectMeta<'_>, key: &str) {
    if let Some(text) =
        metadata.annotations().get(key).filter(|text| !text.is_empty() && text.get().parse::<i64>().is_err())
    {
        errs.invalid(text, "must be an integer");
    }
}

fn validate_collision_count(errs: &mut FieldErrors, count: Int<'_>, old: Int<'_>) {
    validate_not_negative(errs, count);
    if old.is_set() && count.opt() < old.opt() {
        errs.invalid(count, "cannot be decremented");
    }
}
