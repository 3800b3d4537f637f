//! Tasks as UpdateRequests in the cluster.

use wherry_cache::Object;
use wherry_cluster::Client;
use wherry_object::time::{Timestamp, format_micros};
use wherry_object::{Reason, Status, Value, format_str, json};

use crate::identity::BOOKKEEPER;
use crate::kinds::UPDATE_REQUESTS;
use crate::remote::Awaited;
use crate::work::{Job, Task};
use crate::{Engine, digest};

/// Tells this engine's records from those of Kyverno, which are left to it.
const LABEL: &str = "wherry.io/recorded";
const AWAITS: &str = "wherry.io/awaits";
/// Makes each write a change, so that work on the earlier state does not remove the record.
const TIME: &str = "wherry.io/recorded-at";

pub(super) fn is_own(record: &Object) -> bool {
    record.attributes().label(LABEL).is_some()
}

pub(super) fn time(record: &Value) -> &str {
    record.metadata()["annotations"][TIME].text()
}

pub(super) fn awaited(record: &Value) -> Option<Awaited> {
    Awaited::from_value(&json::parse(record.metadata()["annotations"][AWAITS].text().as_bytes()).ok()?)
}

/// For a record whose write has happened, and may be undone by the time of the next try.
pub(super) fn forget_awaited(record: &mut Value) {
    record.entry("metadata").entry("annotations").remove(AWAITS);
}

/// More people may read an UpdateRequest than a Secret, and it is not encrypted as one.
fn fit_to_store(mut object: Value) -> Value {
    object.metadata_mut().remove("managedFields");
    if object.kind() == "Secret" && object.api_version() == "v1" {
        object.make_map().retain(|field, _| field != "data" && field != "stringData");
        object.entry("metadata").entry("annotations").remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    object
}

pub(super) async fn record(engine: &Engine, task: &Task, awaited: Option<&Awaited>) -> Result<(), Status> {
    if let Some(limit) = engine.backlog.limit_reached(task) {
        let cause =
            format_args!("policy {} has reached the limit of {limit} pending UpdateRequests", task.policy.key());
        return Err(Status::new(Reason::TooManyRequests, cause));
    }
    let mut record = task.to_value();
    record.remove("status");
    if let Job::Trigger(_, request) = &task.job {
        let review = record.entry("spec").entry("context").entry("admissionRequestInfo").entry("admissionRequest");
        for (field, object) in [("object", &request.object), ("oldObject", &request.old_object)] {
            if !object.is_null() {
                review.set(field, fit_to_store(object.clone()));
            }
        }
    }
    let metadata = record.entry("metadata");
    metadata.entry("labels").set(LABEL, "true");
    metadata.entry("annotations").set(TIME, format_micros(Timestamp::now()));
    if let Some(awaited) = awaited {
        let awaited = awaited.to_value().to_string();
        // A write that may still fail must not displace the work of one that has happened.
        metadata.set("name", format_str!("{}-{}", task.name(), digest(&awaited)));
        metadata.entry("annotations").set(AWAITS, awaited);
    }
    match Client::new(&*engine.cluster, &BOOKKEEPER, "kyverno").apply(&UPDATE_REQUESTS, record).await {
        Ok(_) => Ok(()),
        Err(cause) => {
            Err(Status::new(Reason::ServiceUnavailable, format_args!("cannot record background work: {cause}")))
        }
    }
}

pub(in crate::work) async fn record_all(engine: &Engine, tasks: &[Task]) -> Result<(), Status> {
    for task in tasks {
        record(engine, task, None).await?;
    }
    Ok(())
}
