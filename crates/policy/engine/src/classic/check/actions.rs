//! Checks of what validate and mutate rules do.

use wherry_object::Value;
use wherry_podsecurity::{Level, controls};

use super::variables::with_placeholders;
use super::{Checker, is_cut_short};
use crate::classic::pattern::Anchor;
use crate::classic::validate::control_name;
use crate::classic::{any_string, matching, mutate};

const POD_LEVEL_CONTROLS: [&str; 4] = ["Host Namespaces", "HostPath Volumes", "Sysctls", "Volume Types"];
const CONTAINER_LEVEL_CONTROLS: [&str; 5] =
    ["Capabilities", "Privileged Containers", "Host Ports", "/proc Mount Type", "Privilege Escalation"];

fn count_given(holder: &Value, fields: &[&str]) -> usize {
    fields
        .iter()
        .filter(|field| {
            !holder[**field].is_zero() || matches!(**field, "deny" | "pattern") && !holder[**field].is_null()
        })
        .count()
}

impl Checker<'_> {
    pub fn rule_action(&mut self, rule: &Value, path: &str) {
        let name = rule["name"].text();
        match count_given(rule, &["mutate", "validate", "generate", "verifyImages"]) {
            0 => self.refuse(path, format_args!("No operation defined in the rule '{name}'.(supported operations: mutate,validate,generate,verifyImages)")),
            1 => {}
            _ => self.refuse(path, format_args!("Multiple operations defined in the rule '{name}', only one operation (mutate,validate,generate,verifyImages) is allowed per rule")),
        }
        if !rule["imageExtractors"].is_null() && rule["verifyImages"].is_zero() {
            self.refuse(
                format_args!("{path}.imageExtractors"),
                format_args!(
                    "Invalid rule spec for rule '{name}', imageExtractors can only be defined for verifyImages rule"
                ),
            );
        }
        self.image_verification(rule, path);
        if !rule["celPreconditions"].is_zero() && rule["validate"]["cel"].is_zero() {
            self.refuse(format_args!("{path}.celPreconditions"), "celPrecondition can only be used with validate.cel");
        }
        if !rule["validate"].is_zero() {
            self.validation(&rule["validate"], &format!("{path}.validate"));
        }
        if !rule["mutate"].is_zero() {
            self.mutation(&rule["mutate"], &format!("{path}.mutate"));
            self.targets(&rule["mutate"], &format!("{path}.mutate"));
        }
        if !rule["generate"].is_zero() {
            self.generation(rule, &format!("{path}.generate"));
        }
        self.subresource_hints(rule);
    }

    /// A rule about replicas or status is got around through a subresource that it does not match.
    fn subresource_hints(&mut self, rule: &Value) {
        let targets = rule["mutate"]["targets"].items().iter().map(Value::kind);
        let kinds = matching::kinds(&rule["match"]).chain(matching::kinds(&rule["exclude"])).chain(targets);
        let kinds = kinds.collect::<String>().to_lowercase();
        let mut validation = rule["validate"].clone();
        validation.remove("deny");
        for (field, subresource) in [("replicas", "scale"), ("status", "status")] {
            let mut names_field = |text: &str| text.split(['.', '/', ' ', '(', ')']).any(|word| word == field);
            if !kinds.contains(subresource)
                && [&validation, &rule["mutate"]].iter().any(|part| any_string(part, &mut names_field))
            {
                self.warn(format!(
                    "You are matching on {field} but not including the {subresource} subresource in the policy."
                ));
            }
        }
    }

    fn validation(&mut self, source: &Value, path: &str) {
        match count_given(
            source,
            &["pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel", "manifests", "assert"],
        ) {
            0 => self.refuse(path, "one of pattern, anyPattern, deny, foreach, cel must be specified"),
            1 => {}
            _ => self.refuse(
                format_args!("{path}.."),
                "only one of pattern, anyPattern, deny, foreach, cel can be specified",
            ),
        }
        self.checks(source, path);
        self.failure_actions(
            &source["failureAction"],
            &source["failureActionOverrides"],
            &format!("{path}.failureActionOverrides"),
        );
        self.cel(&source["cel"], path);
        let exclusions = &source["podSecurity"]["exclude"];
        self.pod_security_exclusions(exclusions, &format!("{path}.podSecurity.exclude"));
        for (index, name) in exclusions.items().iter().map(|it| &it["controlName"]).enumerate() {
            if source["podSecurity"]["level"] == "baseline"
                && !controls(Level::Baseline).any(|it| *name == control_name(it.id))
            {
                self.invalid(
                    format_args!("{path}.podSecurity.exclude[{index}].controlName"),
                    name,
                    "Invalid control name defined at the given level",
                );
            }
        }
    }

    fn checks(&mut self, source: &Value, path: &str) {
        self.pattern(&source["pattern"], &format!("{path}.pattern"));
        if !source["anyPattern"].is_null() && source["anyPattern"].as_list().is_none() {
            self.refuse(format_args!("{path}.anyPattern"), "failed to deserialize anyPattern, expect array");
        }
        for (index, pattern) in source["anyPattern"].items().iter().enumerate() {
            self.pattern(pattern, &format!("{path}.anyPattern[{index}]"));
        }
        self.conditions(&source["deny"]["conditions"], &format!("{path}.deny.conditions"));
        for (index, each) in source["foreach"].items().iter().enumerate() {
            let path = format!("{path}.foreach[{index}]");
            self.head_of_loop(each, &path);
            match count_given(each, &["pattern", "anyPattern", "deny", "foreach"]) {
                0 => self.refuse(&path, "one of pattern, anyPattern, deny, or a nested foreach must be specified"),
                1 => self.checks(each, &path),
                _ => self.refuse(&path, "only one of pattern, anyPattern, deny, or a nested foreach can be specified"),
            }
        }
    }

    pub fn head_of_loop(&mut self, each: &Value, path: &str) {
        match each["list"].text() {
            "" => self.refuse(path, "foreach.list is required"),
            list => {
                if let Err(cause) = wherry_jmespath::Expression::compile(list) {
                    self.warn(format!("{path}.list can never be evaluated: {cause}"));
                }
            }
        }
        self.conditions(&each["preconditions"], &format!("{path}.preconditions"));
    }

    fn pattern(&mut self, pattern: &Value, path: &str) {
        self.string_labels(pattern, path);
        self.anchors(pattern, path, &|anchor, key, value| match anchor {
            Anchor::AddIfAbsent => Some(format!("unsupported anchor {key}")),
            Anchor::Existence if value.items().is_empty() => {
                Some("existence anchor should have value of type list, with at least one value".into())
            }
            _ => None,
        });
    }

    pub fn anchors(&mut self, tree: &Value, path: &str, problem: &dyn Fn(Anchor, &str, &Value) -> Option<String>) {
        for (index, item) in tree.items().iter().enumerate().take_while(|_| !is_cut_short()) {
            self.anchors(item, &format!("{path}[{index}]"), problem);
        }
        for (key, item) in tree.entries().iter().take_while(|_| !is_cut_short()) {
            match Anchor::of(key).and_then(|anchor| problem(anchor, key, item)) {
                Some(problem) => self.refuse(format_args!("{path}.{key}"), problem),
                None => self.anchors(item, &format!("{path}.{key}"), problem),
            }
        }
    }

    /// In a patch, null removes a label.
    fn string_labels(&mut self, tree: &Value, path: &str) {
        let mut values = [tree, &tree["spec"]["template"]]
            .into_iter()
            .flat_map(|it| it.labels().values().chain(it.annotations().values()));
        if values.any(|value| !matches!(value, Value::String(_) | Value::Null)) {
            self.refuse(path, "labels and annotations supports only string values, \"use double quotes around the non string values\"");
        }
    }

    fn cel(&mut self, source: &Value, path: &str) {
        let (kind, reference) = (&source["paramKind"], &source["paramRef"]);
        let lacks = |list: &str, field: &str| source[list].items().iter().any(|item| item[field].is_zero());
        let problems = [
            (lacks("expressions", "expression"), "cel.expressions.expression is required"),
            (lacks("auditAnnotations", "key"), "cel.auditAnnotation.key is required"),
            (lacks("auditAnnotations", "valueExpression"), "cel.auditAnnotation.valueExpression is required"),
            (!kind.is_null() && kind.api_version().is_empty(), "cel.paramKind.apiVersion is required"),
            (!kind.is_null() && kind.kind().is_empty(), "cel.paramKind.kind is required"),
            (!kind.is_null() && reference.is_null(), "cel.paramRef is required"),
            (kind.is_null() && !reference.is_null(), "cel.paramKind is required"),
            (
                !reference.is_null() && reference["name"].is_zero() == reference["selector"].is_null(),
                "one of cel.paramRef.name or cel.paramRef.selector must be set",
            ),
            (
                !reference.is_null() && reference["parameterNotFoundAction"].is_null(),
                "cel.paramRef.parameterNotFoundAction is required",
            ),
        ];
        problems.into_iter().filter(|(applies, _)| *applies).for_each(|(_, problem)| self.refuse(path, problem));
    }

    pub fn pod_security_exclusions(&mut self, exclusions: &Value, path: &str) {
        for (index, exclusion) in exclusions.items().iter().enumerate() {
            let (path, name) = (format!("{path}[{index}]"), &exclusion["controlName"]);
            let has = |field: &str| !exclusion[field].is_zero();
            if CONTAINER_LEVEL_CONTROLS.contains(&name.text()) && !has("images") {
                self.invalid(
                    format_args!("{path}.controlName"),
                    name,
                    "exclude.images must be specified for the container level control",
                );
            } else if POD_LEVEL_CONTROLS.contains(&name.text()) && has("images") {
                self.invalid(
                    format_args!("{path}.controlName"),
                    name,
                    "exclude.images must not be specified for the pod level control",
                );
            }
            if has("restrictedField") != has("values") {
                let missing = if has("values") { "restrictedField" } else { "values" };
                self.forbidden(format_args!("{path}.{missing}"), format_args!("{missing} is required"));
            }
        }
    }

    fn mutation(&mut self, source: &Value, path: &str) {
        if count_given(source, &["foreach", "patchStrategicMerge", "patchesJson6902"]) != 1
            && source["patchStrategicMerge"] != Value::empty_map()
        {
            self.refuse(
                path,
                "only one of `foreach`, `patchStrategicMerge`, or `patchesJson6902` is allowed, and one is needed",
            );
        }
        self.string_labels(&source["patchStrategicMerge"], &format!("{path}.patchStrategicMerge"));
        self.json_patch(source["patchesJson6902"].text(), &format!("{path}.patchesJson6902"));
        for (index, each) in source["foreach"].items().iter().enumerate() {
            let path = format!("{path}.foreach[{index}]");
            self.head_of_loop(each, &path);
            self.mutation(each, &path);
        }
    }

    fn json_patch(&mut self, text: &str, path: &str) {
        if path.contains(".foreach[") && text.contains("{{") {
            return;
        }
        let operations = match mutate::parse_operations(&with_placeholders(&with_placeholders(text))) {
            Ok(operations) => operations,
            Err(fault) => return self.refuse(path, fault.message),
        };
        for operation in operations.items() {
            match operation["op"].text() {
                "add" | "replace" | "test" if operation.get("value").is_none() => {
                    self.refuse(path, "invalid value: an operation lacks its value")
                }
                "add" | "replace" | "test" | "remove" | "move" | "copy" => {}
                other => self.refuse(path, format_args!("unexpected kind: {other}")),
            }
            if !operation["path"].text().starts_with('/') {
                self.refuse(path, format_args!("path must begin with a forward slash: {}", operation["path"].text()));
            }
        }
    }

    fn targets(&mut self, source: &Value, path: &str) {
        let on_update = [source, self.spec()].iter().any(|it| it["mutateExistingOnPolicyUpdate"] == Value::Bool(true));
        if on_update && source["targets"].is_zero() {
            self.forbidden(
                "spec.mutateExistingOnPolicyUpdate",
                format_args!(
                    "{}.targets has to be specified when mutateExistingOnPolicyUpdate is set",
                    path.trim_start_matches("spec.")
                ),
            );
        }
        for (index, target) in source["targets"].items().iter().enumerate() {
            let path = format!("{path}.targets[{index}]");
            if self.is_namespaced() && !target["namespace"].is_zero() && target["namespace"] != self.object.namespace()
            {
                self.invalid(
                    format_args!("{path}.namespace"),
                    &target["namespace"],
                    "This field can be ignored or should have value of the namespace where the policy is being created",
                );
            }
            self.conditions(&target["preconditions"], &format!("{path}.preconditions"));
        }
    }
}
