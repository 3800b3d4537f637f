//! Refuses an SCC that contradicts itself.

use wherry_object::{Field, FieldError, FieldErrorKind, FieldErrors, Value};
use wherry_regex::Regex;
use wherry_registry::admission::Attempt;
use wherry_views::{Int, ListOf, Text, View};

use super::pods::covers_sysctl;
use crate::api::{GroupStrategy, SecurityContextConstraints};

const SYSCTL_PATTERN: &str = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]";

pub(crate) fn validate(errs: &mut FieldErrors, scc: &Value, _: &Attempt<'_>) {
    validate_constraints(errs, SecurityContextConstraints::of(scc));
}

pub(super) fn validate_constraints(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>) {
    validate_not_negative(errs, scc.priority(), "priority");
    validate_not_negative(errs, scc.run_as_user().uid(), "uid");
    validate_strategy(
        errs,
        scc.run_as_user().type_(),
        &["MustRunAs", "MustRunAsNonRoot", "MustRunAsRange", "RunAsAny"],
    );
    validate_strategy(errs, scc.se_linux_context().type_(), &["MustRunAs", "RunAsAny"]);
    validate_groups(errs, scc.fs_group());
    validate_groups(errs, scc.supplemental_groups());
    validate_privileges(errs, scc);
    validate_volumes(errs, scc);
    validate_sysctl_patterns(errs, scc.allowed_unsafe_sysctls());
    validate_sysctl_patterns(errs, scc.forbidden_sysctls());
    validate_sysctl_overlaps(errs, scc);
}

fn validate_not_negative(errs: &mut FieldErrors, number: Int<'_>, name: &str) {
    if number.get() < 0 {
        errs.invalid(number, format_args!("{name} cannot be negative"));
    }
}

fn validate_strategy(errs: &mut FieldErrors, given: Text<'_>, known: &[&str]) {
    if !known.contains(&given.get()) {
        errs.invalid(given, format_args!("invalid strategy type.  Valid values are {}", known.join(", ")));
    }
}

fn validate_groups(errs: &mut FieldErrors, strategy: GroupStrategy<'_>) {
    if !matches!(strategy.type_().get(), "MustRunAs" | "RunAsAny") {
        errs.not_supported(strategy.type_(), &["MustRunAs", "RunAsAny"]);
    }
    for range in strategy.ranges().iter() {
        validate_not_negative(errs, range.min(), "min");
        validate_not_negative(errs, range.max(), "max");
        if range.min().get() > range.max().get() {
            // A value's keys would be sorted.
            let detail = format!(
                r#"{{"min":{},"max":{}}}: min cannot be greater than max"#,
                range.min().get(),
                range.max().get()
            );
            errs.push(FieldError {
                kind: FieldErrorKind::Invalid,
                path: range.min().field_path(),
                value: None,
                detail,
            });
        }
    }
}

fn validate_privileges(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>) {
    let dropped = scc.required_drop_capabilities();
    for granted in [scc.default_add_capabilities(), scc.allowed_capabilities()] {
        for capability in granted.texts().filter(|capability| dropped.contains(capability)) {
            let detail = format!("capability is listed in {} and requiredDropCapabilities", granted.field_path());
            errs.invalid((granted, capability), detail);
        }
    }
    if scc.allowed_capabilities().contains("*") && !dropped.is_empty() {
        errs.invalid(dropped, "required capabilities must be empty when all capabilities are allowed by a wildcard");
    }
    if scc.default_allow_privilege_escalation().get() && scc.allow_privilege_escalation().opt() == Some(false) {
        let detail =
            "Cannot set DefaultAllowPrivilegeEscalation to true without also setting AllowPrivilegeEscalation to true";
        errs.invalid(scc.default_allow_privilege_escalation(), detail);
    }
}

fn validate_volumes(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>) {
    let volumes = scc.volumes();
    if volumes.contains("none") && volumes.len() > 1 {
        errs.invalid(volumes, "if 'none' is specified, no other values are allowed");
    }
    let drivers = scc.allowed_flex_volumes();
    if !drivers.is_empty() && !volumes.contains("flexVolume") && !volumes.contains("*") {
        return errs.invalid(drivers, "volumes does not include 'flexVolume' or '*', so no flex volumes are allowed");
    }
    for allowed in drivers.iter().filter(|allowed| allowed.driver().is_empty()) {
        errs.required(allowed.driver(), "must specify a driver");
    }
}

fn is_sysctl_pattern(text: &str) -> bool {
    let regex = Regex::cached(&format!("^{SYSCTL_PATTERN}$")).0;
    text.len() <= 253 && regex.is_ok_and(|regex| regex.is_match(text).unwrap_or(false))
}

fn validate_sysctl_patterns<'a>(errs: &mut FieldErrors, patterns: ListOf<'a, Text<'a>>) {
    for pattern in patterns.iter() {
        if pattern.is_empty() {
            errs.invalid(pattern, "empty sysctl not allowed");
        } else if !is_sysctl_pattern(pattern.get()) {
            errs.invalid(pattern, format_args!("must have at most 253 characters and match regex {SYSCTL_PATTERN}"));
        }
    }
    if patterns.contains("*") && patterns.len() > 1 {
        errs.forbidden(patterns.field_path().child("items"), "if '*' is present, must not specify other sysctls");
    }
}

fn validate_sysctl_overlaps(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>) {
    for allowed in scc.allowed_unsafe_sysctls().iter() {
        for forbidden in scc.forbidden_sysctls().iter() {
            if covers_sysctl(forbidden.get(), allowed.get()) {
                errs.invalid(allowed, format_args!("sysctl overlaps with {forbidden}"));
            } else if covers_sysctl(allowed.get(), forbidden.get()) {
                errs.invalid(forbidden, format_args!("sysctl overlaps with {allowed}"));
            }
        }
    }
}
