//! The configuration of API Priority and Fairness.

mod dangling;
mod flow_schema;
mod priority_level;
mod standard;

use std::collections::HashSet;

use wherry_views::flowcontrol_v1::FlowSchemaCondition;

pub(crate) use self::standard::standard_objects;
use crate::prelude::*;

const STATUS_RESETS: &[&[&str]] = &[&["metadata"], &["spec"]];

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "flowschemas", flow_schema::FlowSchemas)
            .with_hooks(dangling::DanglingCondition),
        Resource::stored(
            &context.store,
            "prioritylevelconfigurations",
            priority_level::PriorityLevels(context.settings.release),
        )
        .with_hooks(dangling::DanglingCondition),
    ]
}

fn validate_fixed<'a>(errs: &mut FieldErrors, spec: impl View<'a>, name: &str, fixed: Option<Value>) {
    if fixed.is_some_and(|fixed| !spec.same_as(wherry_views::Json::of(&fixed))) {
        errs.invalid(spec, format_args!("spec of '{name}' must equal the fixed value"));
    }
}

/// Both kinds have the same conditions.
fn validate_condition_types<'a>(errs: &mut FieldErrors, conditions: ListOf<'a, FlowSchemaCondition<'a>>) {
    let mut seen = HashSet::new();
    for name in conditions.iter().map(FlowSchemaCondition::type_) {
        if !seen.insert(name.get()) {
            errs.duplicate(name);
        }
        if name.is_empty() {
            errs.required(name, "");
        }
    }
}
