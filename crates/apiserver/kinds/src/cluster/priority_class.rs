use async_trait::async_trait;
use wherry_registry::{Hooks, Seed};
use wherry_views::scheduling_v1::{PriorityClass, PriorityClassMut};

use crate::checks::require_one_of;
use crate::prelude::*;

const DEFINITION: &str = "io.k8s.api.scheduling.v1.PriorityClass";
const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;

/// Name, value and description.
const SYSTEM_CLASSES: [(&str, i64, &str); 2] = [
    ("system-node-critical", 2_000_001_000, "For pods that their node cannot do without."),
    ("system-cluster-critical", 2_000_000_000, "For pods that the cluster cannot do without, on whichever node."),
];

pub(crate) fn system_classes() -> [Seed; 2] {
    SYSTEM_CLASSES.map(|(name, value, description)| {
        Seed::if_absent(value!({
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name},
            "value": value,
            "description": description,
        }))
    })
}

fn system_value(name: &str) -> Option<i64> {
    SYSTEM_CLASSES.iter().find(|(known, ..)| *known == name).map(|(_, value, _)| *value)
}

pub(super) struct PriorityClasses;

impl Strategy for PriorityClasses {
    type View<'a> = PriorityClass<'a>;
    type Edit<'a> = PriorityClassMut<'a>;

    const TRAITS: Traits = Traits { rechecks_metadata: false, ..Traits::DEFAULT };
    /// It has no spec, so it stays at 1.
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Value", "integer", Description::Field(DEFINITION, "value")),
        Column::new("Global-Default", "boolean", Description::Field(DEFINITION, "globalDefault")),
        Column::AGE,
        Column::new("PreemptionPolicy", "string", Description::Field(DEFINITION, "preemptionPolicy")),
    ];

    fn apply_defaults(&self, mut class: PriorityClassMut<'_>) {
        class.preemption_policy().default("PreemptLowerPriority");
    }

    fn validate(&self, errs: &mut FieldErrors, class: PriorityClass<'_>, old: Option<PriorityClass<'_>>) {
        if let Some(old) = old {
            if !class.value().same_as(old.value()) {
                errs.forbidden(class.value(), "may not be changed in an update.");
            }
            return validate_immutable(errs, class.preemption_policy(), old.preemption_policy());
        }
        if class.raw().name().starts_with("system-") {
            if let Some(problem) = difference_from_system_class(class) {
                let rule = "priority class names with 'system-' prefix are reserved for system use only";
                errs.forbidden(class.metadata().name(), format_args!("{rule}. error: {problem}"));
            }
        } else if class.value().get() > HIGHEST_USER_PRIORITY {
            let rule = format!("maximum allowed value of a user defined priority is {HIGHEST_USER_PRIORITY}");
            errs.forbidden(class.value(), rule);
        }
        require_one_of(errs, class.preemption_policy(), &["PreemptLowerPriority", "Never"]);
    }

    fn row(&self, class: PriorityClass<'_>, now: Timestamp) -> Row {
        let (name, policy) = (class.raw().name(), class.preemption_policy().get());
        row![name, class.value().get(), class.global_default().get(), age(class.raw(), now), policy]
    }
}

fn difference_from_system_class(class: PriorityClass<'_>) -> Option<String> {
    let name = class.raw().name();
    match system_value(name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some(value) if value != class.value().get() => Some(format!("value of {name} PriorityClass must be {value}")),
        Some(_) => class.global_default().get().then(|| format!("globalDefault of {name} PriorityClass must be false")),
    }
}

pub(super) struct SystemClassGuard;

#[async_trait]
impl Hooks for SystemClassGuard {
    async fn before_delete(&self, call: &Call<'_>, class: &Value) -> Result<(), Status> {
        if system_value(class.name()).is_none() {
            return Ok(());
        }
        Err(Status::forbidden(&call.resource.id, class.name(), "this is a system priority class and cannot be deleted"))
    }
}
