//! MutatingAdmissionPolicy and its binding. The fields that validating policies have too follow the same rules.

use wherry_cel::Env;
use wherry_cel_admission::Mutation as Compiled;
use wherry_views::admissionregistration_v1beta1::*;

use super::expressions::validate_expression;
use super::matching::default_match_resources;
use super::policies::{self, param_kind_cell, validate_binding, validate_head, validate_variables};
use crate::checks::one_of;
use crate::prelude::*;

pub(super) struct Policies(pub Release);

impl Strategy for Policies {
    type View<'a> = MutatingAdmissionPolicy<'a>;
    type Edit<'a> = MutatingAdmissionPolicyMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Mutations", "integer", Description::text("How many mutations the policy has.")),
        Column::new("ParamKind", "string", Description::text("The kind of the policy's parameters.")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut policy: Self::Edit<'_>) {
        let mut spec = policy.spec().ensure();
        spec.failure_policy().default("Fail");
        spec.match_constraints()
            .if_set()
            .into_iter()
            .for_each(|mut it| default_match_resources(Edit::of(it.raw_mut())));
    }

    fn warn(&self, call: &Call<'_>, policy: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, policy.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, policy: Self::View<'_>, old: Option<Self::View<'_>>) {
        super::validate_name(errs, self.0, policy.raw(), old.is_some());
        let spec = policy.spec();
        validate_head(errs, self.0.version(), spec.cast());
        refuse_deletes(errs, spec.match_constraints());
        let scope = validate_variables(errs, self.0.version(), spec.cast()).with_object_literals();
        if spec.mutations().is_empty() {
            errs.required(spec.mutations(), "mutations must contain at least one item");
        }
        spec.mutations().iter().for_each(|mutation| validate_mutation(errs, &scope, mutation));
        match spec.reinvocation_policy() {
            policy if policy.is_empty() => errs.required(policy, ""),
            policy => one_of(errs, policy, &["IfNeeded", "Never"]),
        }
    }

    fn row(&self, policy: Self::View<'_>, now: Timestamp) -> Row {
        let (spec, object) = (policy.spec(), policy.raw());
        row![object.name(), spec.mutations().len(), param_kind_cell(spec.param_kind().cast()), age(object, now)]
    }
}

/// A delete has no object to change.
fn refuse_deletes(errs: &mut FieldErrors, resources: MatchResources<'_>) {
    const SUPPORTED: [&str; 4] = ["*", "CONNECT", "CREATE", "UPDATE"];
    let path = resources.resource_rules().field_path().child("operations");
    let operations = resources.resource_rules().iter().flat_map(|rule| rule.operations().texts());
    for operation in operations.filter(|operation| !SUPPORTED.contains(operation)) {
        errs.not_supported((&path, operation), &SUPPORTED);
    }
}

fn validate_mutation(errs: &mut FieldErrors, scope: &Env, mutation: Mutation<'_>) {
    let (patch, configuration) = (mutation.json_patch(), mutation.apply_configuration());
    let patch_type = mutation.patch_type();
    let expression = match patch_type.get() {
        "" => return errs.required(patch_type, ""),
        "JSONPatch" => {
            if configuration.is_set() {
                errs.invalid(
                    (configuration, "{applyConfiguration}"),
                    "must not be specified when patchType is JSONPatch",
                );
            }
            if !patch.is_set() {
                return errs.required(patch, "must be specified when patchType is JSONPatch");
            }
            patch.expression()
        }
        "ApplyConfiguration" => {
            if patch.is_set() {
                errs.invalid((patch, "{jsonPatch}"), "must not be specified when patchType is ApplyConfiguration");
            }
            if !configuration.is_set() {
                return errs.required(configuration, "must be specified when patchType is ApplyConfiguration");
            }
            configuration.expression()
        }
        _ => return errs.not_supported(patch_type, &["ApplyConfiguration", "JSONPatch"]),
    };
    if expression.get().trim().is_empty() {
        errs.required(expression, "");
    }
    validate_expression(errs, scope, expression, &[Compiled::result_type(patch_type.get() == "JSONPatch")]);
}

pub(super) struct Bindings(pub Release);

impl Strategy for Bindings {
    type View<'a> = MutatingAdmissionPolicyBinding<'a>;
    type Edit<'a> = MutatingAdmissionPolicyBindingMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = <policies::Bindings as Strategy>::COLUMNS;

    fn apply_defaults(&self, mut binding: Self::Edit<'_>) {
        binding
            .spec()
            .ensure()
            .match_resources()
            .if_set()
            .into_iter()
            .for_each(|mut it| default_match_resources(Edit::of(it.raw_mut())));
    }

    fn warn(&self, call: &Call<'_>, binding: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, binding.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, binding: Self::View<'_>, old: Option<Self::View<'_>>) {
        super::validate_name(errs, self.0, binding.raw(), old.is_some());
        validate_binding(errs, binding.spec().cast());
        refuse_deletes(errs, binding.spec().match_resources());
    }

    fn row(&self, binding: Self::View<'_>, now: Timestamp) -> Row {
        Strategy::row(&policies::Bindings(self.0), binding.cast(), now)
    }
}
