use wherry_views::flowcontrol_v1::*;

use crate::checks::{one_of, require_well_formed};
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.flowcontrol.v1.FlowSchemaSpec";
const MAX_PRECEDENCE: i64 = 10_000;
const VERBS: [&str; 9] = ["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];

pub(super) struct FlowSchemas;

impl Strategy for FlowSchemas {
    type View<'a> = FlowSchema<'a>;
    type Edit<'a> = FlowSchemaMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = super::STATUS_RESETS;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "PriorityLevel",
            "string",
            Description::Field("io.k8s.api.flowcontrol.v1.PriorityLevelConfigurationReference", "name"),
        ),
        Column::new("MatchingPrecedence", "string", Description::Field(SPEC, "matchingPrecedence")),
        Column::new("DistinguisherMethod", "string", Description::Field(SPEC, "distinguisherMethod")),
        Column::AGE,
        Column::new("MissingPL", "string", Description::text("Whether the priority level is missing.")),
    ];

    fn apply_defaults(&self, mut schema: FlowSchemaMut<'_>) {
        schema.spec().ensure().matching_precedence().default(1000);
    }

    fn validate(&self, errs: &mut FieldErrors, schema: FlowSchema<'_>, _: Option<FlowSchema<'_>>) {
        let (spec, name) = (schema.spec(), schema.raw().name());
        match spec.matching_precedence().get() {
            ..=0 => errs.invalid(spec.matching_precedence(), "must be a positive value"),
            1 if name != "exempt" => {
                errs.invalid(spec.matching_precedence(), "only the schema named 'exempt' may have matchingPrecedence 1")
            }
            1..=MAX_PRECEDENCE => {}
            _ => errs.invalid(spec.matching_precedence(), format_args!("must not be greater than {MAX_PRECEDENCE}")),
        }
        let method = spec.distinguisher_method();
        if method.is_set() && !matches!(method.type_().get(), "ByNamespace" | "ByUser") {
            errs.not_supported((method.type_(), method.raw()), &["ByNamespace", "ByUser"]);
        }
        let level = spec.priority_level_configuration().name();
        match level.get() {
            "" => errs.required(level, "must reference a priority level"),
            name => errs.invalid_each(level, names::dns1123_subdomain(name)),
        }
        spec.rules().iter().for_each(|rule| validate_rule(errs, rule));
        super::validate_fixed(errs, spec, name, super::standard::mandatory_schema(name));
    }

    fn prepare_status(&self, _: &Call<'_>, mut schema: FlowSchemaMut<'_>, old: FlowSchema<'_>) {
        wherry_registry::keep_metadata(schema.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, schema: FlowSchema<'_>, _: FlowSchema<'_>) {
        super::validate_condition_types(errs, schema.status().conditions());
    }

    fn row(&self, schema: FlowSchema<'_>, now: Timestamp) -> Row {
        let spec = schema.spec();
        let dangling = schema.status().conditions().iter().find(|condition| condition.type_() == "Dangling");
        row![
            schema.raw().name(),
            spec.priority_level_configuration().name().get(),
            spec.matching_precedence().get(),
            spec.distinguisher_method().type_().opt().unwrap_or("<none>"),
            age(schema.raw(), now),
            dangling.map_or("?", |condition| condition.status().get()),
        ]
    }
}

fn validate_rule(errs: &mut FieldErrors, rule: PolicyRulesWithSubjects<'_>) {
    if rule.subjects().is_empty() {
        errs.required(rule.subjects(), "subjects must contain at least one value");
    }
    rule.subjects().iter().for_each(|subject| validate_subject(errs, subject));
    if rule.resource_rules().is_empty() && rule.non_resource_rules().is_empty() {
        errs.required(rule, "at least one of resourceRules and nonResourceRules has to be non-empty");
    }
    for part in rule.resource_rules().iter() {
        validate_verbs(errs, part.verbs());
        validate_wildcard_list(
            errs,
            part.api_groups(),
            "resource rules must supply at least one api group",
            "api groups",
        );
        validate_wildcard_list(errs, part.resources(), "resource rules must supply at least one resource", "resources");
        let missing = "resource rules that are not cluster scoped must supply at least one namespace";
        if (!part.cluster_scope().get() || !part.namespaces().is_empty())
            && validate_wildcard_list(errs, part.namespaces(), missing, "namespaces")
        {
            for namespace in part.namespaces().iter() {
                let problems = names::dns1123_label(namespace.get());
                errs.invalid_each(
                    namespace,
                    problems
                        .iter()
                        .map(|problem| format!("each member of this list must be '*' or a DNS-1123 label; {problem}")),
                );
            }
        }
    }
    for part in rule.non_resource_rules().iter() {
        validate_verbs(errs, part.verbs());
        if validate_wildcard_list(
            errs,
            part.non_resource_urls(),
            "nonResourceURLs must contain at least one value",
            "non-resource URLs",
        ) {
            part.non_resource_urls().iter().for_each(|url| errs.invalid_each(url, url_problem(url.get())));
        }
    }
}

/// Whether the list names particular things, which then want checking.
fn validate_wildcard_list<'a>(
    errs: &mut FieldErrors,
    list: ListOf<'a, Text<'a>>,
    if_empty: &str,
    things: &str,
) -> bool {
    if list.is_empty() {
        errs.required(list, if_empty);
    } else if list.contains("*") && list.len() > 1 {
        errs.invalid(list, format_args!("if '*' is present, must not specify other {things}"));
    }
    !list.is_empty() && !list.contains("*")
}

fn validate_verbs<'a>(errs: &mut FieldErrors, verbs: ListOf<'a, Text<'a>>) {
    if validate_wildcard_list(errs, verbs, "verbs must contain at least one value", "verbs")
        && verbs.texts().any(|verb| !VERBS.contains(&verb))
    {
        errs.not_supported(verbs, &VERBS);
    }
}

fn url_problem(url: &str) -> Option<&'static str> {
    Some(match url {
        "" => "must not be empty",
        _ if !url.starts_with('/') => "must start with slash",
        _ if url.contains(' ') => "must not contain white-space",
        _ if url.contains("//") => "must not contain double slash",
        _ if url.strip_suffix("/*").unwrap_or(url).contains('*') => "wildcard can only do suffix matching",
        _ => return None,
    })
}

fn validate_subject(errs: &mut FieldErrors, subject: Subject<'_>) {
    let kinds = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];
    if kinds.iter().all(|(kind, _)| subject.kind() != *kind) {
        return one_of(errs, subject.kind(), &kinds.map(|(kind, _)| kind));
    }
    for (kind, key) in kinds {
        let (path, part) = (subject.field_path().child(key), &subject.raw()[key]);
        match (subject.kind() == kind, part.is_null()) {
            (true, true) => errs.required(path, format_args!("{key} is required when subject kind is '{kind}'")),
            (false, false) => {
                errs.forbidden(path, format_args!("{key} is forbidden when subject kind is not '{kind}'"))
            }
            (true, false) if key != "serviceAccount" && part["name"].is_zero() => errs.required(path.child("name"), ""),
            _ => {}
        }
    }
    if let Some(account) = subject.service_account().if_set().filter(|_| subject.kind() == "ServiceAccount") {
        if account.name() != "*" {
            require_well_formed(errs, account.name(), names::dns1123_subdomain);
        }
        match account.namespace().get() {
            "" => errs.required(account.namespace(), "must specify namespace for service account"),
            namespace => errs.invalid_each(account.namespace(), names::dns1123_label(namespace)),
        }
    }
}
