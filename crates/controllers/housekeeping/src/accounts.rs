//! What every namespace holds: the default service account, and the certificate that its pods trust.

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, Key};

use crate::{done, read, survey_with};

/// Keeps one object in every active namespace.
pub(crate) struct Fixture {
    controller: &'static str,
    /// The object's collection, then that of the namespaces.
    sources: &'static [&'static str; 2],
    wanted: Value,
}

impl Fixture {
    pub fn account() -> Fixture {
        let wanted = value!({"metadata": {"name": "default"}});
        Fixture { controller: "service-account-controller", sources: &["serviceaccounts", "namespaces"], wanted }
    }

    pub fn root_ca(bundle: &str) -> Fixture {
        let description = "The authorities to trust when reaching the API server from inside the cluster.";
        let metadata = value!({"name": "kube-root-ca.crt", "annotations": {"kubernetes.io/description": description}});
        let wanted = value!({"metadata": metadata, "data": {"ca.crt": bundle}});
        Fixture { controller: "root-ca-cert-publisher", sources: &["configmaps", "namespaces"], wanted }
    }
}

#[async_trait]
impl Controller for Fixture {
    type Key = Key;

    fn name(&self) -> &'static str {
        self.controller
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(self.sources)
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Key>) {
        survey_with(registry, "namespaces", queue, |namespace| {
            Some(Key::new(namespace.key().name.clone(), self.wanted.name()))
        });
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Key>) {
        let key = event.object.key();
        if collection == "namespaces" {
            queue.add(Key::new(key.name.clone(), self.wanted.name()));
        } else if key.name == self.wanted.name() {
            queue.add(key.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let (registry, path) = (client.registry(), ("v1", self.sources[0]));
        let namespace = registry.store.collection("namespaces").get("", &key.namespace);
        if namespace.is_none_or(|namespace| namespace.field("status.phase") != Some("Active")) {
            return Ok(Progress::Done);
        }
        match read(registry, path.1, key) {
            Some(present) if present["data"] == self.wanted["data"] => Ok(Progress::Done),
            Some(mut present) => {
                present.copy_from(&self.wanted, "data");
                done(client.update(path, present).await)
            }
            None => {
                let mut object = self.wanted.clone();
                object.metadata_mut().insert("namespace", &key.namespace);
                done(client.create(path, object).await)
            }
        }
    }
}
