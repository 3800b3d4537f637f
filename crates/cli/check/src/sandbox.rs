//! A throwaway registry, and the writes to it that nothing judges.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Notify;
use wherry_auth::User;
use wherry_object::{Status, Value, value};
use wherry_registry::{Client, Registry};
use wherry_store::{Key, Snapshot, Write};

pub(crate) const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

pub struct Sandbox {
    pub registry: Arc<Registry>,
    /// Notified whenever no controller has anything to do.
    pub idle: Arc<Notify>,
    /// Unless webhooks and policies may call other servers, what a policy says when it tries.
    pub offline_error: Option<&'static str>,
}

pub fn administrator() -> User {
    User::new("admin", ["system:masters"]).authenticated()
}

pub(crate) fn is_definition(object: &Value) -> bool {
    object.kind() == "CustomResourceDefinition" && object.api_version().starts_with("apiextensions.k8s.io/")
}

pub(crate) fn group_of(object: &Value) -> &str {
    object.api_version().split_once('/').map_or("", |(group, _)| group)
}

impl Sandbox {
    pub(crate) async fn settle(&self) {
        self.idle.notified().await;
    }

    pub(crate) fn stored(&self, collection: &str) -> Snapshot {
        self.registry.store.collection(collection).snapshot()
    }

    /// Stores another cluster's objects as they are. Returns what it had to leave out.
    pub async fn load(&self, objects: &[Value]) -> Result<Vec<String>, Status> {
        let (definitions, others): (Vec<&Value>, Vec<&Value>) = objects.iter().partition(|it| is_definition(it));
        let mut left_out = BTreeSet::new();
        for definition in definitions {
            left_out.extend(self.put_or_explain(definition).await);
        }
        for definition in self.stored(DEFINITIONS).range(None, None).filter(|it| it.mentions("Webhook")) {
            self.drop_conversion_webhook(definition.parse()).await?;
        }
        self.settle().await;
        for object in others {
            left_out.extend(self.put_or_explain(object).await);
        }
        self.settle().await;
        Ok(left_out.into_iter().collect())
    }

    async fn put_or_explain(&self, object: &Value) -> Option<String> {
        let kind = format!("{} {}", object.api_version(), object.kind());
        let failure = self.put(object.clone()).await.err()?;
        // The cause may quote a Secret.
        let cause = wherry_manifests::Secrets::of([object]).hide(&failure.message);
        Some(format!("the cluster's objects of the kind {kind} that cannot be stored here: {cause}"))
    }

    /// In place of any of its name, with neither validation nor admission.
    pub async fn put(&self, object: Value) -> Result<(), Status> {
        let catalog = self.registry.catalog.snapshot();
        let resource = catalog.by_kind(object.api_version(), object.kind());
        let resource = resource.ok_or_else(|| Status::bad_request("its definition is not known"))?;
        let collection = &resource.storage()?.collection;
        let key = Key::of(&object);
        let current = collection.get(&key.namespace, &key.name);
        let write = Write::putting(collection, key, resource.draft_of(object)?, current.as_deref());
        self.registry.store.write(write).await.map(drop).map_err(Status::internal)
    }

    /// For what is not part of the input, and so is not admitted.
    pub(crate) async fn arrange(&self, path: (&str, &str), object: Value) -> Result<(), Status> {
        Client::new(&self.registry, &administrator(), "check").without_admission().create(path, object).await?;
        self.settle().await;
        Ok(())
    }

    /// Whether the stored definition had one that may not be called.
    pub(crate) async fn drop_conversion_webhook(&self, mut definition: Value) -> Result<bool, Status> {
        if self.offline_error.is_none() || definition["spec"]["conversion"]["strategy"] != "Webhook" {
            return Ok(false);
        }
        let generation = definition.generation() + 1;
        definition.entry("spec").set("conversion", value!({"strategy": "None"}));
        definition.metadata_mut().insert("generation", generation);
        self.put(definition).await.map(|()| true)
    }

    pub fn uncalled_webhooks(&self) -> Vec<String> {
        let mut names = Vec::new();
        for sort in ["mutating", "validating"].into_iter().filter(|_| self.offline_error.is_some()) {
            let all = self.stored(&format!("{sort}webhookconfigurations.admissionregistration.k8s.io"));
            // The policies behind Kyverno's own are judged here.
            let is_kyvernos = |name: &str| name.starts_with("kyverno-") || name.starts_with("wherry-");
            let others = all.range(None, None).filter(|it| !is_kyvernos(&it.key().name));
            names.extend(others.map(|it| format!("the {sort} webhooks of {}, which were not called", it.key().name)));
        }
        names
    }
}
