//! Policies that need another server.

use wherry_store::Write;

use crate::Sandbox;

impl Sandbox {
    /// If that is why the step has refused, takes its policy away, so that it neither refuses the object nor hides who
    /// would. Returns what is then left out.
    pub async fn remove_offline_policy(&self, step: &str, refusal: &str) -> Option<String> {
        // Kyverno folds the lines of its refusals.
        if !Vec::from_iter(refusal.split_whitespace()).join(" ").contains(self.offline_error?) {
            return None;
        }
        let (kind, key) = step.split_once(' ')?;
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        let catalog = self.registry.catalog.snapshot();
        let resource = catalog.iter().find(|it| it.kind.name == kind && it.id.group.ends_with("kyverno.io"))?;
        let collection = &resource.storage().ok()?.collection;
        self.registry.store.write(Write::removing(collection, &*collection.get(namespace, name)?)).await.ok()?;
        self.settle().await;
        Some(format!("{step}, which calls another server"))
    }
}
