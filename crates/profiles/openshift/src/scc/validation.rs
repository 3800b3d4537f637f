//! Refuses an SCC that contradicts itself.

use wherry_object::{FieldErrors, FieldPath, Value};
use wherry_registry::admission::Attempt;

use super::pods::covers_sysctl;
use crate::{is_true, lists, texts};

const SYSCTL_PATTERN: &str = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]";

pub(crate) fn validate(errs: &mut FieldErrors, scc: &Value, _: &Attempt<'_>) {
    let mut not_negative = |path: &str, number: &Value, name: &str| {
        if number.as_int().is_some_and(|number| number < 0) {
            errs.invalid((path, number), format_args!("{name} cannot be negative"));
        }
    };
    not_negative("priority", &scc["priority"], "priority");
    not_negative("runAsUser.uid", &scc["runAsUser"]["uid"], "uid");
    let user_types = ["MustRunAs", "MustRunAsNonRoot", "MustRunAsRange", "RunAsAny"];
    for (field, known) in [("runAsUser", &user_types[..]), ("seLinuxContext", &["MustRunAs", "RunAsAny"])] {
        let given = scc[field]["type"].text();
        if !known.contains(&given) {
            let detail = format!("invalid strategy type.  Valid values are {}", known.join(", "));
            errs.invalid((FieldPath::new(field).child("type"), given), detail);
        }
    }
    ["fsGroup", "supplementalGroups"]
        .into_iter()
        .for_each(|field| validate_groups(errs, &FieldPath::new(field), &scc[field]));
    validate_privileges(errs, scc);
    validate_volumes(errs, scc);
    validate_sysctls(errs, scc);
}

fn validate_groups(errs: &mut FieldErrors, path: &FieldPath, strategy: &Value) {
    if !matches!(strategy["type"].text(), "MustRunAs" | "RunAsAny") {
        errs.not_supported((path.child("type"), strategy["type"].text()), &["MustRunAs", "RunAsAny"]);
    }
    for (index, range) in strategy["ranges"].items().iter().enumerate() {
        let (path, [min, max]) =
            (path.child("ranges").index(index), ["min", "max"].map(|end| range[end].as_int().unwrap_or(0)));
        for (end, number) in [("min", min), ("max", max)].into_iter().filter(|(_, number)| *number < 0) {
            errs.invalid((path.child(end), number), format_args!("{end} cannot be negative"));
        }
        if min > max {
            errs.invalid((path.child("min"), range), "min cannot be greater than max");
        }
    }
}

fn validate_privileges(errs: &mut FieldErrors, scc: &Value) {
    let dropped = &scc["requiredDropCapabilities"];
    for field in ["defaultAddCapabilities", "allowedCapabilities"] {
        for capability in texts(&scc[field]).filter(|capability| lists(dropped, capability)) {
            errs.invalid(
                (field, capability),
                format_args!("capability is listed in {field} and requiredDropCapabilities"),
            );
        }
    }
    if lists(&scc["allowedCapabilities"], "*") && !dropped.is_zero() {
        let detail = "required capabilities must be empty when all capabilities are allowed by a wildcard";
        errs.invalid(("requiredDropCapabilities", dropped), detail);
    }
    if is_true(&scc["defaultAllowPrivilegeEscalation"]) && scc["allowPrivilegeEscalation"].as_bool() == Some(false) {
        let detail =
            "Cannot set DefaultAllowPrivilegeEscalation to true without also setting AllowPrivilegeEscalation to true";
        errs.invalid(("defaultAllowPrivilegeEscalation", true), detail);
    }
}

fn validate_volumes(errs: &mut FieldErrors, scc: &Value) {
    let (volumes, drivers) = (&scc["volumes"], &scc["allowedFlexVolumes"]);
    if lists(volumes, "none") && volumes.items().len() > 1 {
        errs.invalid(("volumes", volumes), "if 'none' is specified, no other values are allowed");
    }
    if !drivers.is_zero() && !lists(volumes, "flexVolume") && !lists(volumes, "*") {
        let detail = "volumes does not include 'flexVolume' or '*', so no flex volumes are allowed";
        return errs.invalid(("allowedFlexVolumes", drivers), detail);
    }
    for (index, _) in drivers.items().iter().enumerate().filter(|(_, allowed)| allowed["driver"].is_zero()) {
        errs.required(FieldPath::new("allowedFlexVolumes").index(index).child("driver"), "must specify a driver");
    }
}

fn validate_sysctls(errs: &mut FieldErrors, scc: &Value) {
    let pattern = wherry_regex::Regex::cached(&format!("^{SYSCTL_PATTERN}$")).0;
    let is_pattern =
        |text: &str| text.len() <= 253 && pattern.as_ref().is_ok_and(|it| it.is_match(text).unwrap_or(false));
    for field in ["allowedUnsafeSysctls", "forbiddenSysctls"] {
        for (index, text) in texts(&scc[field]).enumerate().filter(|(_, text)| !is_pattern(text)) {
            let malformed = format!("must have at most 253 characters and match regex {SYSCTL_PATTERN}");
            errs.invalid(
                (FieldPath::new(field).index(index), text),
                if text.is_empty() { "empty sysctl not allowed" } else { &malformed },
            );
        }
        if lists(&scc[field], "*") && scc[field].items().len() > 1 {
            errs.forbidden(FieldPath::new(field).child("items"), "if '*' is present, must not specify other sysctls");
        }
    }
    for (at, allowed) in texts(&scc["allowedUnsafeSysctls"]).enumerate() {
        for (other, forbidden) in texts(&scc["forbiddenSysctls"]).enumerate() {
            let (path, narrow, wide) = match (covers_sysctl(forbidden, allowed), covers_sysctl(allowed, forbidden)) {
                (true, _) => (FieldPath::new("allowedUnsafeSysctls").index(at), allowed, forbidden),
                (_, true) => (FieldPath::new("forbiddenSysctls").index(other), forbidden, allowed),
                _ => continue,
            };
            errs.invalid((path, narrow), format_args!("sysctl overlaps with {wide}"));
        }
    }
}
