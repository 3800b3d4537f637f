//! Gives a pod the overhead and the placement of its runtime class.

use async_trait::async_trait;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::{Edit, View, node_v1};

use crate::tolerations::without_redundant;

const OTHER_OVERHEAD: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";

pub(crate) struct RuntimeClass {
    classes: Collection,
}

impl RuntimeClass {
    pub fn new(store: &Store) -> RuntimeClass {
        RuntimeClass { classes: store.collection("runtimeclasses.node.k8s.io") }
    }

    /// Null for a pod that names none.
    fn class_of(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<Value, Status> {
        let Some(name) = Pod::of(pod).spec().runtime_class_name().opt() else { return Ok(Value::Null) };
        let missing = || attempt.forbidden(pod, format_args!("pod rejected: RuntimeClass {} not found", Quoted(name)));
        self.classes.get("", name).map(|class| class.tree()).ok_or_else(missing)
    }
}

#[async_trait]
impl Plugin for RuntimeClass {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let class = self.class_of(attempt, object)?;
        let Some(class) = node_v1::RuntimeClass::of(&class).if_set() else { return Ok(()) };
        let (spec, scheduling) = (Pod::of(object).spec(), class.scheduling());
        if class.overhead().is_set()
            && !spec.overhead().is_empty()
            && !spec.overhead().same_as(class.overhead().pod_fixed())
        {
            return Err(attempt.forbidden(object, OTHER_OVERHEAD));
        }
        for (key, wanted) in scheduling.node_selector().iter() {
            if let Some(given) = spec.node_selector().get(key).filter(|given| *given != wanted.get()) {
                let cause = format!(
                    "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {given}"
                );
                return Err(attempt.forbidden(object, cause));
            }
        }
        let tolerations = scheduling
            .is_set()
            .then(|| without_redundant(spec.tolerations().iter().chain(scheduling.tolerations().iter()).collect()));
        let mut pod = PodMut::of(object);
        let mut spec = pod.spec().ensure();
        spec.overhead().default(class.overhead().pod_fixed().raw());
        scheduling.node_selector().iter().for_each(|(key, value)| spec.node_selector().insert(key, value.get()));
        if let Some(tolerations) = tolerations {
            spec.tolerations().set(tolerations);
        }
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let class = self.class_of(attempt, object)?;
        let (wanted, given) = (node_v1::RuntimeClass::of(&class).overhead(), Pod::of(object).spec().overhead());
        match (given.same_as(wanted.pod_fixed()), wanted.is_set()) {
            (true, _) => Ok(()),
            (false, true) => Err(attempt.forbidden(object, OTHER_OVERHEAD)),
            (false, false) => Err(attempt.forbidden(
                object,
                "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead",
            )),
        }
    }
}
