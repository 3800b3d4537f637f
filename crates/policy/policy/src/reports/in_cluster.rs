//! Reports as objects of another server. Only their metadata is cached, with a digest of their results.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_cache::{Collection, Expect, Object, Write, WriteError};
use wherry_cluster::{ApiResource, Client, Cluster};
use wherry_object::{Reason, Status, Value, json, value};

use crate::identity::BOOKKEEPER;
use crate::kinds::{OPEN_REPORTS, POLICY_REPORTS};
use crate::{ReportStorage, digest};

const DIGEST: &str = "wherry.io/results";

pub(crate) struct InCluster(pub Arc<dyn Cluster>);

fn resource(name: &str) -> &'static ApiResource {
    POLICY_REPORTS.iter().chain(&OPEN_REPORTS).find(|it| it.name == name).unwrap_or(&POLICY_REPORTS[1])
}

pub(super) fn is_own(report: &Object) -> bool {
    report.attributes().label("app.kubernetes.io/managed-by") == Some("kyverno")
}

/// The times of the results aside.
fn digest_of_results(report: &Value) -> String {
    let mut results = report["results"].clone();
    for result in results.make_list().make_mut() {
        result.remove("timestamp");
    }
    digest(results.to_string())
}

impl InCluster {
    /// Whether anything had to be written.
    async fn write(&self, write: &Write) -> Result<bool, Status> {
        let client = Client::new(&*self.0, &BOOKKEEPER, "kyverno");
        let resource = resource(write.collection.name());
        let stored = write.stored();
        if write.check(stored.as_ref().map(|it| it.revision())).is_err() {
            return Err(Status::conflict(&resource.id(), &write.key.name, "it has changed"));
        }
        let stored = stored.map(|it| it.parse()).unwrap_or_default();
        if write.delete {
            let options = value!({"preconditions": {"resourceVersion": stored.resource_version()}});
            return client.delete(resource, write.key.clone(), options).await.map(|()| true);
        }
        let mut report = json::parse_stored(&write.draft.json).map_err(Status::internal)?;
        let digest = digest_of_results(&report);
        if stored.metadata()["annotations"][DIGEST] == digest.as_str() {
            return Ok(false);
        }
        let metadata = report.entry("metadata");
        metadata
            .make_map()
            .retain(|key, _| matches!(key.as_str(), "name" | "namespace" | "labels" | "ownerReferences"));
        metadata.copy_from(stored.metadata(), "resourceVersion");
        metadata.copy_from(stored.metadata(), "annotations");
        metadata.entry("annotations").set(DIGEST, digest);
        match write.expect {
            Expect::Absent => client.create(resource, report).await.map(|_| true),
            Expect::Revision(_) => client.update(resource, report).await.map(|_| true),
        }
    }
}

/// The report or its namespace is going, and so is its subject.
fn is_moot(failure: &Status) -> bool {
    let mut causes = failure.details.iter().flat_map(|details| &details.causes);
    failure.is(Reason::NotFound) || causes.any(|cause| cause.reason == "NamespaceTerminating")
}

#[async_trait]
impl ReportStorage for InCluster {
    fn collection(&self, name: &str) -> Collection {
        self.0.metadata_cache(resource(name))
    }

    fn foreign(&self, collection: &str, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.collection(collection).get(namespace, name).filter(|report| !is_own(report))
    }

    async fn remove_foreign(&self, collection: &str, report: &Object) -> Result<(), WriteError> {
        self.write_all(vec![Write::removing(&self.collection(collection), report)]).await.map(drop)
    }

    async fn write_all(&self, writes: Vec<Write>) -> Result<bool, WriteError> {
        let mut has_written = false;
        for write in &writes {
            match self.write(write).await {
                Ok(is_written) => has_written |= is_written,
                Err(failure) if is_moot(&failure) => {}
                Err(failure) => return Err(WriteError::Unavailable(failure.to_string())),
            }
        }
        Ok(has_written)
    }
}
