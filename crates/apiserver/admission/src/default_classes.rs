//! Gives a claim or an ingress that names no class the one that is marked as the default.

use std::cmp::Reverse;

use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};

pub(crate) struct DefaultClass {
    name: &'static str,
    resource: (&'static str, &'static str),
    field: &'static str,
    /// The older way in which an object names its class.
    annotation: &'static str,
    classes: Collection,
    marks: &'static [&'static str],
}

impl DefaultClass {
    pub fn of_storage(store: &Store) -> DefaultClass {
        DefaultClass {
            name: "DefaultStorageClass",
            resource: ("", "persistentvolumeclaims"),
            field: "storageClassName",
            annotation: "volume.beta.kubernetes.io/storage-class",
            classes: store.collection("storageclasses.storage.k8s.io"),
            marks: &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
        }
    }

    pub fn of_ingress(store: &Store) -> DefaultClass {
        DefaultClass {
            name: "DefaultIngressClass",
            resource: ("networking.k8s.io", "ingresses"),
            field: "ingressClassName",
            annotation: "kubernetes.io/ingress.class",
            classes: store.collection("ingressclasses.networking.k8s.io"),
            marks: &["ingressclass.kubernetes.io/is-default-class"],
        }
    }
}

#[async_trait]
impl Plugin for DefaultClass {
    fn name(&self) -> &'static str {
        self.name
    }

    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for(self.resource.0, self.resource.1)
    }

    async fn mutate(&self, _: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        if object["spec"].get(self.field).is_some() || object.annotations().contains_key(self.annotation) {
            return Ok(());
        }
        let classes = Vec::from_iter(self.classes.snapshot().range(None, None).map(|class| class.tree()));
        let marked =
            classes.iter().filter(|it| self.marks.iter().any(|mark| it.metadata()["annotations"][*mark] == "true"));
        // Of several, the newest; of those, the first by name.
        if let Some(class) = marked.min_by_key(|class| Reverse(class.metadata()["creationTimestamp"].text())) {
            object.entry("spec").set(self.field, class.name());
        }
        Ok(())
    }
}
