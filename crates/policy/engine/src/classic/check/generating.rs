//! Checks of generate rules.

use std::collections::HashSet;

use wherry_object::Value;

use super::Checker;
use super::variables::has_variables;
use crate::classic::any_string;
use crate::{KindSelector, wildcard};

impl Checker<'_> {
    pub fn generation(&mut self, rule: &Value, path: &str) {
        let source = &rule["generate"];
        let has = |field: &str| !source[field].is_zero();
        if ["data", "clone", "cloneList", "foreach"].into_iter().filter(|field| has(field)).count() > 1 {
            return self
                .forbidden(path, "only one of generate patterns(data, clone, cloneList and foreach) can be specified");
        }
        if rule["match"]["resources"]["kinds"].items().contains(&source["kind"]) {
            self.refuse(path, "generation kind and match resource kind should not be the same");
        }
        if !has("foreach") {
            self.blueprint(source, path);
        }
        for (index, each) in source["foreach"].items().iter().enumerate() {
            let path = format!("{path}.foreach[{index}]");
            self.head_of_loop(each, &path);
            self.blueprint(each, &path);
        }
    }

    fn blueprint(&mut self, source: &Value, path: &str) {
        let (clone, list) = (&source["clone"], &source["cloneList"]);
        self.anchors(&source["data"], &format!("{path}.data"), &|_, key, _| {
            Some(format!("anchors not supported on generate resources: {key}"))
        });
        if [&source["kind"], &source["apiVersion"], clone, list].iter().any(|part| any_string(part, &mut has_variables))
        {
            self.warn(format!("variables in {path}.clone/cloneList would lead to incorrect synchronization behavior"));
        }
        for field in ["kind", "name", "apiVersion"]
            .into_iter()
            .filter(|field| list["kinds"].is_zero() && source[*field].is_zero())
        {
            self.forbidden(format_args!("{path}.{field}"), format_args!("{field} can not be empty"));
        }
        let is_namespaced = self.is_namespaced_kind(&KindSelector::of(source.api_version(), source.kind()));
        match (is_namespaced, source["namespace"].is_zero()) {
            (Some(true), true) => self
                .forbidden(format_args!("{path}.namespace"), "target namespace must be set for a namespaced resource"),
            (Some(false), false) => self.forbidden(
                format_args!("{path}.namespace"),
                "target namespace must not be set for a cluster-wide resource",
            ),
            _ => {}
        }
        if self.is_namespaced() {
            self.confinement(source, is_namespaced, path);
        }
        self.clone_list(list, &format!("{path}.cloneList"));
    }

    fn confinement(&mut self, source: &Value, is_namespaced: Option<bool>, path: &str) {
        let home = self.object.namespace();
        let mut mismatch = |problem: String| {
            self.forbidden(
                format_args!("{path}.namespace"),
                format_args!("target resource scope mismatched: {problem}"),
            )
        };
        if is_namespaced == Some(false) {
            return mismatch(format!(
                "the target must be a namespaced resource: {}/{}",
                source.api_version(),
                source.kind()
            ));
        }
        let places = [
            ("generate resources in", source),
            ("clone resources from", &source["clone"]),
            ("clone resources from", &source["cloneList"]),
        ];
        for (deed, place) in places.into_iter().filter(|(_, place)| !place.is_zero() && place["namespace"] != home) {
            mismatch(format!(
                "a namespaced policy cannot {deed} other namespaces, expected: {home}, received: {}",
                place["namespace"].text()
            ));
        }
    }

    fn clone_list(&mut self, list: &Value, path: &str) {
        if any_string(&list["selector"], &mut wildcard::is_pattern) {
            self.refuse(format_args!("{path}.selector"), "wildcard characters `*/?` not supported");
        }
        let scopes: Vec<bool> = list["kinds"]
            .items()
            .iter()
            .filter_map(|kind| self.is_namespaced_kind(&KindSelector::parse(kind.text())))
            .collect();
        let (field, problem) = match (scopes.contains(&true), scopes.contains(&false), list["namespace"].is_zero()) {
            (_, true, _) if self.is_namespaced() => ("kinds", "the source in cloneList must be a namespaced resource"),
            (true, true, _) => ("kinds", "mixed scope of target resources is forbidden"),
            (true, false, true) => ("namespace", "namespace is required for namespaced target resources"),
            (false, true, false) => ("namespace", "namespace is forbidden for cluster-wide target resources"),
            _ => return,
        };
        self.forbidden(format_args!("{path}.{field}"), problem);
    }

    /// What a rule has generated could no longer be traced to it if its triggers changed.
    pub fn generate_changes(&mut self, old: &Value) {
        let generating = |policy: &Value| -> Vec<Value> {
            policy["spec"]["rules"].items().iter().filter(|rule| !rule["generate"].is_zero()).cloned().collect()
        };
        let (before, after) = (generating(old), generating(self.object));
        let target = |rule: &Value| {
            ["apiVersion", "kind", "namespace", "name", "clone", "cloneList"].map(|it| rule["generate"][it].clone())
        };
        let is_any_lost = |part: &dyn Fn(&Value) -> Value| {
            let kept: HashSet<String> = after.iter().map(|rule| part(rule).to_string()).collect();
            before.iter().any(|rule| !kept.contains(&part(rule).to_string()))
        };
        if is_any_lost(&|rule| Value::from_iter(target(rule))) {
            return self.warn("no synchronization will be performed to the old target resource upon policy updates: changes in the generate rule pattern could result in stale targets");
        }
        let is_synchronized = before.iter().any(|rule| rule["generate"]["synchronize"] == Value::Bool(true));
        let fixed_part = |rule: &Value| {
            let mut fields = rule.entries().clone();
            fields.retain(|field, _| field != "generate" && (is_synchronized || field != "match"));
            Value::Map(fields)
        };
        if is_any_lost(&fixed_part) {
            self.refuse("spec.rules", "changes of immutable fields of a rule spec in a generate rule is disallowed");
        }
    }
}
