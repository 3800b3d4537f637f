//! Gives storage objects the finalizers that keep them for as long as they are in use.

use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};

pub(crate) struct StorageObjectInUseProtection;

fn finalizer_for(attempt: &Attempt<'_>) -> Option<&'static str> {
    let protected = [
        ("", "persistentvolumes", "kubernetes.io/pv-protection"),
        ("", "persistentvolumeclaims", "kubernetes.io/pvc-protection"),
        ("storage.k8s.io", "volumeattributesclasses", "kubernetes.io/vac-protection"),
    ];
    protected.into_iter().find(|(group, resource, _)| attempt.is_for(group, resource)).map(|(.., finalizer)| finalizer)
}

#[async_trait]
impl Plugin for StorageObjectInUseProtection {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && finalizer_for(attempt).is_some()
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        if let Some(finalizer) =
            finalizer_for(attempt).filter(|wanted| object.finalizers().iter().all(|name| name != wanted))
        {
            object.metadata_mut().entry("finalizers").make_list().push(finalizer.into());
        }
        Ok(())
    }
}
