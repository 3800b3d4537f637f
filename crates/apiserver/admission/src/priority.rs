//! Turns a pod's priority class into its priority, and keeps the default class unique.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use wherry_object::{Status, Str, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Index, Key, Mirror, Object, Store};
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::scheduling_v1::PriorityClass;
use wherry_views::{Edit, View};

pub(crate) struct Priority {
    classes: Collection,
    defaults: Mirror<Defaults>,
}

/// The classes marked `globalDefault`. Two writes at once can make several.
#[derive(Default)]
struct Defaults(BTreeMap<Str, Value>);

impl Index for Defaults {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        match object.map(|class| class.parse()).filter(|class| PriorityClass::of(class).global_default().get()) {
            Some(class) => self.0.insert(key.name.clone(), class),
            None => self.0.remove(&key.name),
        };
    }
}

impl Priority {
    pub fn new(store: &Store) -> Priority {
        let classes = store.collection("priorityclasses.scheduling.k8s.io");
        Priority { defaults: Mirror::new(classes.clone()), classes }
    }

    fn default_class(&self) -> Option<Value> {
        self.defaults.read().0.values().min_by_key(|class| PriorityClass::of(class).value().get()).cloned()
    }
}

#[async_trait]
impl Plugin for Priority {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("scheduling.k8s.io", "priorityclasses")
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        if let Some(old) = attempt.old.map(|old| Pod::of(old).spec()) {
            let mut pod = PodMut::of(object);
            pod.spec().ensure().priority().default(old.priority().raw());
            pod.spec().ensure().preemption_policy().default(old.preemption_policy().raw());
            return Ok(());
        }
        let spec = Pod::of(object).spec();
        let class = match spec.priority_class_name().get() {
            "" => self.default_class().unwrap_or_default(),
            name => self
                .classes
                .get("", name)
                .ok_or_else(|| attempt.forbidden(object, format_args!("no PriorityClass with name {name} was found")))?
                .tree(),
        };
        let class = PriorityClass::of(&class);
        let (priority, policy) =
            (class.value().get(), class.preemption_policy().opt().unwrap_or("PreemptLowerPriority"));
        let refuse = |given: String, computed: &dyn std::fmt::Display| {
            let cause = format!(
                "the {given} must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
            );
            Err(attempt.forbidden(object, cause))
        };
        if let Some(given) = spec.priority().opt().filter(|given| *given != priority) {
            return refuse(format!("integer value of priority ({given})"), &priority);
        }
        if let Some(given) = spec.preemption_policy().opt().filter(|given| *given != policy) {
            return refuse(format!("string value of PreemptionPolicy ({given})"), &policy);
        }
        let mut pod = PodMut::of(object);
        let mut spec = pod.spec().ensure();
        spec.priority_class_name().copy_from(class.metadata().name());
        spec.priority().set(priority);
        spec.preemption_policy().set(policy);
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let is_rival = |other: &Value| attempt.operation == Operation::Create || other.name() != object.name();
        match self.default_class().filter(|other| PriorityClass::of(object).global_default().get() && is_rival(other)) {
            Some(other) => Err(attempt.forbidden(
                object,
                format_args!("PriorityClass {} is already marked as default. Only one default can exist", other.name()),
            )),
            None => Ok(()),
        }
    }
}
