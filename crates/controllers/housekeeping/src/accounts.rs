//! What every namespace holds: the default service account, and the certificate that its pods trust.

use async_trait::async_trait;
use wherry_cache::{Event, Key};
use wherry_cluster::resources::{CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Value, value};

use crate::{done, survey_with};

/// Keeps one object in every active namespace.
pub(crate) struct PerNamespace {
    controller: &'static str,
    resource: &'static ApiResource,
    wanted: Value,
}

impl PerNamespace {
    pub fn account() -> PerNamespace {
        let wanted = value!({"metadata": {"name": "default"}});
        PerNamespace { controller: "service-account-controller", resource: &SERVICE_ACCOUNTS, wanted }
    }

    pub fn root_ca(bundle: &str) -> PerNamespace {
        let description = "The authorities to trust when reaching the API server from inside the cluster.";
        let metadata = value!({"name": "kube-root-ca.crt", "annotations": {"kubernetes.io/description": description}});
        let wanted = value!({"metadata": metadata, "data": {"ca.crt": bundle}});
        PerNamespace { controller: "root-ca-cert-publisher", resource: &CONFIG_MAPS, wanted }
    }
}

#[async_trait]
impl Controller for PerNamespace {
    type Key = Key;

    fn name(&self) -> &'static str {
        self.controller
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![self.resource, &NAMESPACES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        survey_with(&cluster.cache(&NAMESPACES), queue, |namespace| {
            Some(Key::new(namespace.key().name.clone(), self.wanted.name()))
        });
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let key = event.object.key();
        if resource.is(&NAMESPACES) {
            queue.add(Key::new(key.name.clone(), self.wanted.name()));
        } else if key.name == self.wanted.name() {
            queue.add(key.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let namespace = client.cluster.cache(&NAMESPACES).get("", &key.namespace);
        if namespace.is_none_or(|namespace| namespace.field("status.phase") != Some("Active")) {
            return Ok(Progress::Done);
        }
        match client.cached(self.resource, key) {
            Some(present) if present["data"] == self.wanted["data"] => Ok(Progress::Done),
            Some(mut present) => {
                present.copy_from(&self.wanted, "data");
                done(client.update(self.resource, present).await)
            }
            None => {
                let mut object = self.wanted.clone();
                object.metadata_mut().insert("namespace", &key.namespace);
                done(client.create(self.resource, object).await)
            }
        }
    }
}
