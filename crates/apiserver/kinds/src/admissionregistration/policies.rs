use wherry_cel::{Env, Type};
use wherry_views::admissionregistration_v1::*;

use super::expressions::{admission_scope, expression_problem, validate_expression};
use super::matching::{default_match_resources, validate_match_conditions, validate_match_resources};
use crate::checks::{distinct, one_of, require_well_formed};
use crate::prelude::*;

const MAX_AUDIT_ANNOTATIONS: usize = 20;
const MAX_ANNOTATION_EXPRESSION_BYTES: usize = 5 * 1024;

pub(super) struct Policies(pub Release);

impl Strategy for Policies {
    type View<'a> = ValidatingAdmissionPolicy<'a>;
    type Edit<'a> = ValidatingAdmissionPolicyMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"], &["metadata"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Validations", "integer", Description::text("How many validations the policy has.")),
        Column::new("ParamKind", "string", Description::text("The kind of the policy's parameters.")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut policy: Self::Edit<'_>) {
        let mut spec = policy.spec().ensure();
        spec.failure_policy().default("Fail");
        spec.match_constraints().if_set().into_iter().for_each(default_match_resources);
    }

    fn warn(&self, call: &Call<'_>, policy: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, policy.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, policy: Self::View<'_>, old: Option<Self::View<'_>>) {
        super::validate_name(errs, self.0, policy.raw(), old.is_some());
        let spec = policy.spec();
        validate_head(errs, self.0.version(), spec);
        validate_expressions(errs, self.0.version(), spec);
        if spec.validations().is_empty() && spec.audit_annotations().is_empty() {
            errs.required(spec.validations(), "validations or auditAnnotations must contain at least one item");
            errs.required(spec.audit_annotations(), "validations or auditAnnotations must contain at least one item");
        }
        spec.validations().iter().for_each(|validation| validate_validation(errs, validation));
        validate_audit_annotations(errs, spec.audit_annotations(), policy.raw().name());
    }

    fn prepare_status(&self, _: &Call<'_>, mut policy: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(policy.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, policy: Self::View<'_>, _: Self::View<'_>) {
        for warning in policy.status().type_checking().expression_warnings().iter() {
            if warning.warning().is_empty() {
                errs.required(warning.warning(), "");
            }
            if warning.field_ref().get().trim().is_empty() {
                errs.required(warning.field_ref(), "");
            }
        }
        validate_conditions(errs, policy.status().conditions());
    }

    fn row(&self, policy: Self::View<'_>, now: Timestamp) -> Row {
        let parameters = param_kind_cell(policy.spec().param_kind());
        row![policy.raw().name(), policy.spec().validations().len(), parameters, age(policy.raw(), now)]
    }
}

/// The fields that mutating policies have too.
pub(super) fn validate_head(errs: &mut FieldErrors, version: Version, spec: ValidatingAdmissionPolicySpec<'_>) {
    one_of(errs, spec.failure_policy(), &["Fail", "Ignore"]);
    spec.param_kind().if_set().into_iter().for_each(|kind| validate_param_kind(errs, kind));
    match spec.match_constraints().if_set() {
        None => errs.required(spec.match_constraints(), ""),
        Some(constraints) => {
            validate_match_resources(errs, constraints);
            if constraints.resource_rules().is_empty() {
                errs.required(constraints.resource_rules(), "");
            }
        }
    }
    validate_match_conditions(errs, version, spec.match_conditions(), spec.param_kind().is_set());
    spec.variables().iter().for_each(|variable| validate_variable(errs, variable));
}

/// Each variable is in scope for those after it, and all of them for everything else.
pub(super) fn validate_variables(
    errs: &mut FieldErrors,
    version: Version,
    spec: ValidatingAdmissionPolicySpec<'_>,
) -> Env {
    let scope = admission_scope(Env::for_new_expressions(version), spec.param_kind().is_set(), true);
    let mut scope = if spec.variables().is_empty() { scope } else { scope.with_variables() };
    for variable in spec.variables().iter().filter(|variable| !is_blank(variable.expression())) {
        let (name, expression) = (variable.name().get(), variable.expression());
        errs.invalid_each(expression, expression_problem(&scope.compile_variable(name, expression.get()).program, &[]));
    }
    scope
}

fn validate_expressions(errs: &mut FieldErrors, version: Version, spec: ValidatingAdmissionPolicySpec<'_>) {
    let deciding = validate_variables(errs, version, spec);
    let explaining = admission_scope(Env::for_new_expressions(version), spec.param_kind().is_set(), false)
        .with_variables_of(&deciding);
    for validation in spec.validations().iter() {
        validate_expression(errs, &deciding, validation.expression(), &[Type::Bool]);
        validate_expression(errs, &explaining, validation.message_expression(), &[Type::String]);
    }
    for annotation in spec.audit_annotations().iter() {
        validate_expression(errs, &deciding, annotation.value_expression(), &[Type::String, Type::Null]);
    }
}

fn validate_param_kind(errs: &mut FieldErrors, kind: ParamKind<'_>) {
    let api_version = kind.api_version();
    match api_version.get().split_once('/').unwrap_or(("", api_version.get())) {
        _ if api_version.is_empty() => errs.required(api_version, ""),
        (_, version) if version.contains('/') => {
            errs.invalid(api_version, format_args!("unexpected GroupVersion string: {api_version}"))
        }
        (group, version) => {
            let problems = if group.is_empty() { Vec::new() } else { names::dns1123_subdomain(group) };
            errs.invalid_each((api_version, group), joined(problems));
            match version {
                "" => errs.invalid(api_version, "version must be specified"),
                _ => errs.invalid_each((api_version, version), joined(names::dns1035_label(version))),
            }
        }
    }
    require_well_formed(errs, kind.kind(), |kind| {
        Vec::from_iter(
            joined(names::dns1035_label(&kind.to_lowercase()))
                .map(|problems| format!("may have mixed case, but should otherwise match: {problems}")),
        )
    });
}

fn joined(problems: Vec<String>) -> Option<String> {
    (!problems.is_empty()).then(|| problems.join(","))
}

fn is_blank(text: Text<'_>) -> bool {
    text.get().trim().is_empty()
}

fn validate_variable(errs: &mut FieldErrors, variable: Variable<'_>) {
    #[rustfmt::skip]
    const RESERVED: [&str; 21] = [
        "true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if", "import",
        "let", "loop", "package", "namespace", "return", "var", "void", "while",
    ];
    let name = variable.name();
    if is_blank(name) {
        errs.required(name, "name is not specified");
    } else if !names::c_identifier(name.get()).is_empty() || RESERVED.contains(&name.get()) {
        errs.invalid(name, "must be a valid CEL identifier");
    }
    if is_blank(variable.expression()) {
        errs.required(variable.expression(), "expression is not specified");
    }
}

fn validate_validation(errs: &mut FieldErrors, validation: Validation<'_>) {
    let (message, message_expression) = (validation.message(), validation.message_expression());
    if is_blank(validation.expression()) {
        errs.required(validation.expression(), "expression is not specified");
    }
    if !message_expression.is_empty() && is_blank(message_expression) {
        errs.invalid(message_expression, "must be non-empty if specified");
    }
    if !message.is_empty() && is_blank(message) {
        errs.invalid(message, "must be non-empty if specified");
    } else if message.get().trim().contains(['\n', '\r']) {
        errs.invalid(message, "must not contain line breaks");
    }
    if validation.reason().is_set() {
        one_of(errs, validation.reason(), &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    }
}

fn validate_audit_annotations<'a>(errs: &mut FieldErrors, annotations: ListOf<'a, AuditAnnotation<'a>>, policy: &str) {
    if annotations.len() > MAX_AUDIT_ANNOTATIONS {
        errs.invalid(annotations, format_args!("must not have more than {MAX_AUDIT_ANNOTATIONS} auditAnnotations"));
    }
    for annotation in annotations.iter() {
        let key = format!("{policy}/{}", annotation.key());
        match policy {
            "" => errs.invalid(annotation.key(), "requires metadata.name be non-empty"),
            _ => errs.invalid_each((annotation.key(), &key), names::qualified_name(&key)),
        }
        match annotation.value_expression().get().trim().len() {
            0 => errs.required(annotation.value_expression(), "valueExpression is not specified"),
            1..=MAX_ANNOTATION_EXPRESSION_BYTES => {}
            _ => errs.required(
                annotation.value_expression(),
                format_args!("must not exceed {MAX_ANNOTATION_EXPRESSION_BYTES} bytes in length"),
            ),
        }
    }
    distinct(errs, annotations.iter().map(AuditAnnotation::key));
}

pub(super) struct Bindings(pub Release);

impl Strategy for Bindings {
    type View<'a> = ValidatingAdmissionPolicyBinding<'a>;
    type Edit<'a> = ValidatingAdmissionPolicyBindingMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("PolicyName", "string", Description::text("The policy that is bound.")),
        Column::new("ParamRef", "string", Description::text("The parameters that it gets.")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut binding: Self::Edit<'_>) {
        binding.spec().ensure().match_resources().if_set().into_iter().for_each(default_match_resources);
    }

    fn warn(&self, call: &Call<'_>, binding: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, binding.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, binding: Self::View<'_>, old: Option<Self::View<'_>>) {
        super::validate_name(errs, self.0, binding.raw(), old.is_some());
        let spec = binding.spec();
        validate_binding(errs, spec);
        let actions = spec.validation_actions();
        actions.iter().for_each(|action| one_of(errs, action, &["Audit", "Deny", "Warn"]));
        distinct(errs, actions.iter());
        if actions.contains("Deny") && actions.contains("Warn") {
            errs.invalid(actions, "must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)");
        }
        if actions.is_empty() {
            errs.required(actions, "at least one validation action is required");
        }
    }

    fn row(&self, binding: Self::View<'_>, now: Timestamp) -> Row {
        let reference = binding.spec().param_ref();
        let parameters = match (reference.name().get(), reference.namespace().get()) {
            ("", _) if !reference.selector().is_set() => "<unset>".into(),
            ("", _) => wherry_object::selector::LabelSelector::from_value(reference.selector().raw())
                .map(|it| it.to_string())
                .unwrap_or_default(),
            (name, "") => format!("*/{name}"),
            (name, namespace) => format!("{namespace}/{name}"),
        };
        row![binding.raw().name(), binding.spec().policy_name().get(), parameters, age(binding.raw(), now)]
    }
}

/// The fields that the bindings of mutating policies have too.
pub(super) fn validate_binding(errs: &mut FieldErrors, spec: ValidatingAdmissionPolicyBindingSpec<'_>) {
    require_well_formed(errs, spec.policy_name(), names::dns1123_subdomain);
    spec.param_ref().if_set().into_iter().for_each(|reference| validate_param_ref(errs, reference));
    spec.match_resources().if_set().into_iter().for_each(|resources| validate_match_resources(errs, resources));
}

pub(super) fn param_kind_cell(kind: ParamKind<'_>) -> String {
    kind.if_set().map_or("<unset>".into(), |it| format!("{}/{}", it.api_version(), it.kind()))
}

fn validate_param_ref(errs: &mut FieldErrors, reference: ParamRef<'_>) {
    let (name, selector) = (reference.name(), reference.selector());
    errs.invalid_each(name, names::path_segment_name(name.get()));
    validate_label_selector(errs, selector, SelectorLeniency::default());
    match (name.is_empty(), selector.is_set()) {
        (false, true) => {
            errs.forbidden(name, "name and selector are mutually exclusive");
            errs.forbidden(selector, "name and selector are mutually exclusive");
        }
        (true, false) => errs.required(reference, "one of name or selector must be specified"),
        _ => {}
    }
    match reference.parameter_not_found_action() {
        action if action.is_empty() => errs.required(action, ""),
        action => one_of(errs, action, &["Deny", "Allow"]),
    }
}
