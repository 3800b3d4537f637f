use async_trait::async_trait;
use wherry_object::{Reason, Status, value};
use wherry_registry::{Client, Registry};
use wherry_store::Key;

use crate::queue::{Controller, Progress, Source};

/// Gives every namespace the service account that its pods get by default.
pub(crate) struct DefaultAccounts;

#[async_trait]
impl Controller for DefaultAccounts {
    fn name(&self) -> &'static str {
        "service-account-controller"
    }

    fn sources(&self) -> Vec<Source> {
        vec![
            ("namespaces", |namespace| Some(Key::new(namespace.key().name.clone(), "default"))),
            ("serviceaccounts", |account| Some(account.key()).filter(|key| key.name == "default").cloned()),
        ]
    }

    async fn reconcile(&self, registry: &Registry, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let namespace = registry.store.collection("namespaces").get("", &key.namespace);
        let is_active = namespace.is_some_and(|namespace| namespace.field("status.phase") == Some("Active"));
        if !is_active || registry.store.collection("serviceaccounts").get(&key.namespace, &key.name).is_some() {
            return Ok(Progress::Done);
        }
        match client
            .create(("v1", "serviceaccounts"), value!({"metadata": {"namespace": &key.namespace, "name": &key.name}}))
            .await
        {
            Err(error) if !error.is(Reason::AlreadyExists) => Err(error),
            _ => Ok(Progress::Done),
        }
    }
}
