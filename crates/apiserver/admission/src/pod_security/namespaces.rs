//! Checks a namespace's labels, and says which of its pods a stricter level would refuse.

use std::collections::BTreeMap;

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Status, Value};
use wherry_podsecurity::{Level, Standard, Violation};
use wherry_registry::admission::Attempt;

use super::PodSecurity;
use super::policy::{LABELS, Policy};

const MOST_PODS_CHECKED: usize = 3000;

impl PodSecurity {
    pub(super) fn judge_namespace(&self, attempt: &Attempt<'_>, namespace: &Value) -> Result<(), Status> {
        let read = |namespace: &Value| self.defaults.with_labels(|key| namespace.labels().get(key).map(Value::text));
        let ((policy, errs), old) = (read(namespace), attempt.old.map(read));
        // Labels that were wrong before must not block other changes.
        if !errs.is_empty() && old.as_ref().is_none_or(|(_, old)| old.to_string() != errs.to_string()) {
            return Err(Status::invalid(&attempt.call.resource.kind.group_kind(), attempt.name, &errs));
        }
        let enforce = policy.enforce;
        let is_stricter = |old: Standard| {
            enforce.level != Level::Privileged && (enforce.version != old.version || enforce.level > old.level)
        };
        if old.as_ref().is_some_and(|(old, _)| !is_stricter(old.enforce)) {
            return Ok(());
        }
        if self.exemptions.reason(namespace.name(), "", Value::null()).is_some() {
            self.warn_of_exemption(attempt, namespace, policy);
        } else if old.is_some() {
            self.warn_of_pods(attempt, namespace.name(), enforce);
        }
        Ok(())
    }

    fn warn_of_exemption(&self, attempt: &Attempt<'_>, namespace: &Value, policy: Policy) {
        let effective = |policy: Policy| policy.modes().map(|mode| (mode.level != Level::Privileged).then_some(mode));
        if policy.is_privileged() || effective(policy) == effective(self.defaults) {
            return;
        }
        let labelled = effective(policy).into_iter().zip(LABELS).filter_map(|(standard, (mode, level, version))| {
            let standard =
                standard.filter(|_| [level, version].iter().any(|key| namespace.labels().contains_key(key)))?;
            Some(format!("{mode}={standard}"))
        });
        let (name, ignored) = (Quoted(namespace.name()), gofmt::join(labelled, ", "));
        attempt
            .call
            .warn(format!("namespace {name} is exempt from Pod Security, and the policy ({ignored}) will be ignored"));
    }

    fn warn_of_pods(&self, attempt: &Attempt<'_>, namespace: &str, enforce: Standard) {
        let pods = self.pods.snapshot();
        let mut by_reasons = BTreeMap::<String, (&str, usize)>::new();
        for stored in pods.range(Some(namespace), None).take(MOST_PODS_CHECKED) {
            let pod = stored.parse();
            let reasons = gofmt::join(
                enforce.check(attempt.call.release().version().minor(), &pod).iter().map(Violation::reason),
                ", ",
            );
            if !reasons.is_empty() && self.exemptions.reason("", "", &pod).is_none() {
                by_reasons.entry(reasons).and_modify(|(_, others)| *others += 1).or_insert((&stored.key().name, 0));
            }
        }
        let (call, total) = (attempt.call, pods.count(Some(namespace), None));
        if total > MOST_PODS_CHECKED {
            call.warn(format!("new PodSecurity enforce level only checked against the first {MOST_PODS_CHECKED} of {total} existing pods"));
        }
        if !by_reasons.is_empty() {
            call.warn(format!(
                "existing pods in namespace {} violate the new PodSecurity enforce level \"{enforce}\"",
                Quoted(namespace)
            ));
        }
        let mut lines = Vec::from_iter(by_reasons.iter().map(|(reasons, (pod, others))| match others {
            0 => format!("{pod}: {reasons}"),
            1 => format!("{pod} (and 1 other pod): {reasons}"),
            _ => format!("{pod} (and {others} other pods): {reasons}"),
        }));
        lines.sort();
        lines.into_iter().for_each(|line| call.warn(line));
    }
}
