//! Tasks as UpdateRequests in the cluster.

use wherry_cache::Object;
use wherry_cluster::Client;
use wherry_object::time::{Timestamp, format_micros};
use wherry_object::{Reason, Status, Value, format_str, json};

use super::secret_values::SecretValues;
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

pub(super) async fn record(engine: &Engine, task: &Task, awaited: Option<&Awaited>) -> Result<(), Status> {
    if let Some(limit) = engine.backlog.limit_reached(task) {
        let cause =
            format_args!("policy {} has reached the limit of {limit} pending UpdateRequests", task.policy.key());
        return Err(Status::new(Reason::TooManyRequests, cause));
    }
    let mut record = task.to_value();
    record.remove("status");
    let mut secret_values = Vec::new();
    if let Job::Trigger(_, request) = &task.job {
        let review = record.entry("spec").entry("context").entry("admissionRequestInfo").entry("admissionRequest");
        for (field, object) in [("object", &request.object), ("oldObject", &request.old_object)] {
            if !object.is_null() {
                let mut object = object.clone();
                object.metadata_mut().remove("managedFields");
                let place = format!("{} {} {field}", task.name(), request.uid);
                secret_values.extend(SecretValues::take_from(&mut object, &place));
                review.set(field, object);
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
    let client = Client::new(&*engine.cluster, &BOOKKEEPER, "kyverno");
    let unavailable =
        |cause: Status| Status::new(Reason::ServiceUnavailable, format_args!("cannot record background work: {cause}"));
    let record = client.apply(&UPDATE_REQUESTS, record).await.map_err(unavailable)?;
    for values in secret_values {
        values.keep(&client, &record).await.map_err(unavailable)?;
    }
    Ok(())
}

pub(in crate::work) async fn record_all(engine: &Engine, tasks: &[Task]) -> Result<(), Status> {
    for task in tasks {
        record(engine, task, None).await?;
    }
    Ok(())
}
