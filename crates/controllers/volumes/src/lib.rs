//! Binds claims to volumes, releases the volumes, and makes the claims of generic ephemeral volumes.
//!
//! Invariant: a volume names its claim before the claim names the volume, so two claims never get the same one.
//! Invariant: nothing here deletes a volume. That is for its provisioner.

mod binder;
mod claims;
mod ephemeral;
mod pool;
mod reclaiming;

use std::sync::Arc;

pub use pool::Pool;
use wherry_access::User;
use wherry_cluster::Runner;
use wherry_cluster::events::{Event, Recorder};
use wherry_object::{Str, Value, format_str};
use wherry_views::View;
use wherry_views::core_v1::{PersistentVolume, Pod, Volume};

pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
pub const STORAGE_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

/// Returns the volumes that the scheduler may choose from too.
pub fn start(runner: &Runner) -> Arc<Pool> {
    let pool = Arc::new(Pool::new(&*runner.cluster));
    let events = Recorder::new(1000);
    events.start(&runner.cluster, User::system(format!("system:controller:{}", binder::NAME)), binder::NAME, 1000);
    runner.start(Arc::new(binder::Binder {
        pool: Arc::clone(&pool),
        events: events.clone(),
        unbound: Default::default(),
    }));
    runner.start(Arc::new(ephemeral::EphemeralClaims { events }));
    pool
}

/// The name of the claim behind one of a pod's volumes.
pub fn claim_name(pod: Pod<'_>, volume: Volume<'_>) -> Option<Str> {
    if volume.ephemeral().is_set() {
        return Some(format_str!("{}-{}", pod.raw().name(), volume.name()));
    }
    volume.persistent_volume_claim().claim_name().opt().map(Str::new)
}

/// Why a pod may not use the claim that has the name of its ephemeral volume.
pub fn foreign_claim(pod: &Value, claim: &Value) -> Option<String> {
    let mut owners = claim.metadata()["ownerReferences"].items().iter();
    let is_own = owners.any(|owner| owner["uid"] == pod.uid() && !owner["controller"].is_zero());
    let namespace = pod.namespace();
    (!is_own).then(|| {
        format!(
            "PVC {namespace}/{} was not created for pod {namespace}/{} (pod is not owner)",
            claim.name(),
            pod.name()
        )
    })
}

pub fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.annotations().get(name).map(Value::text)
}

pub fn annotate(object: &mut Value, name: &str, text: &str) {
    object.entry("metadata").entry("annotations").set(name, text);
}

pub fn waits_for_consumer(class: &Value) -> bool {
    class["volumeBindingMode"] == "WaitForFirstConsumer"
}

fn class_of(volume: PersistentVolume<'_>) -> &str {
    wherry_views::storage_class(volume.metadata(), volume.spec().storage_class_name())
}

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Normal,
    Warning,
}

fn tell(events: &Recorder, regarding: &Value, severity: Severity, reason: &str, note: impl Into<String>) {
    let event = Event {
        controller: if regarding.kind() == "Pod" { "ephemeral-volume" } else { "persistentvolume-controller" },
        is_warning: severity == Severity::Warning,
        reason,
        action: "Binding",
        regarding,
        related: Value::null(),
        topic: &[],
        tenant: regarding.namespace(),
    };
    _ = events.record(&event, || note.into());
}
