//! What a workload's controllers would create, down to its pods.

use wherry_insight::{Child, submit_children};
use wherry_object::{Status, Value, value};

use super::object::{FILLED_IN_LATER, unknowns};
use super::{Entry, Rehearsal};
use crate::Severity;
use crate::findings::{Subject, title};
use crate::problems::Problem;
use crate::quotas::added_pods;
use crate::workloads::{children_of, template_of};

/// Under a quota every replica counts, up to these.
const MOST_PODS: i64 = 1000;

impl<'a> Rehearsal<'a> {
    pub(super) async fn expand(&mut self, entry: &mut Entry<'a>, has_policies: bool) -> Result<(), Status> {
        let Some((workload, before)) = entry.workload.take() else { return Ok(()) };
        let registry = &*self.sandbox.registry;
        let added = before.as_ref().map_or(MOST_PODS, |before| added_pods(&workload, before).min(MOST_PODS));
        let has_quota = self.sandbox.has_quota(workload.namespace());
        let most_pods = if has_quota { added } else { 1 };
        let made_for = |owner: &Value| children_of(owner, registry.release.version(), most_pods);
        let mut manner = self.manner_for(entry);
        // The pods that it has are counted already, and only quotas and policies look at stored ones.
        manner.is_dry_run = added == 0 || !(has_quota || has_policies);
        let mut excused = Vec::new();
        let (made, mut refusals) = loop {
            let made = submit_children(registry, &workload, &made_for, &manner).await;
            let Some(last) = made.last() else { return Ok(()) };
            let refusals = self.interpreter.refusals(&last.object, &last.submission);
            if self.remove_offline_policy(&last.submission).await {
                continue;
            }
            match self.provide_reference(&last.object, &refusals).await {
                Some(warning) => excused.push(warning),
                None => break (made, refusals),
            }
        };
        if let Some(before) = before.filter(|_| added == 0) {
            let is_rolled = before["spec"] != workload["spec"];
            excuse_quota(&mut refusals, is_rolled);
        }
        let count = refusals.len();
        refusals.retain(|problem| !depends_on_unknown(problem, entry.written()));
        if refusals.len() < count {
            entry.checked.left_out = Some(FILLED_IN_LATER);
        }
        refusals.extend(excused);
        self.record(entry, &made, refusals);
        Ok(())
    }

    /// `refusals` are those of the last child.
    fn record(&self, entry: &mut Entry<'a>, made: &[Child], mut refusals: Vec<Problem>) {
        let checked = &mut entry.checked;
        // A refusal says all that the warning of it did.
        checked.findings.retain(|it| it.severity == Severity::Error || !refusals.iter().any(|own| own.by == it.by));
        for (number, Child { controller, object, submission }) in made.iter().enumerate() {
            let mut problems = self.interpreter.audits(object, submission);
            // The workload's own have covered its template.
            problems.retain(|audit| {
                !checked
                    .findings
                    .iter()
                    .map(|it| &it.by)
                    .chain(refusals.iter().map(|it| &it.by))
                    .any(|by| *by == audit.by)
            });
            if number + 1 == made.len() {
                problems.append(&mut refusals);
            }
            for problem in problems {
                let subject = Subject { manifest: entry.manifest, object, is_made: true };
                checked.add(subject, problem, &submission.secrets(object));
            }
            if self.settings.lists_mutations {
                checked.add_mutations(object, submission);
            }
            if self.settings.lists_generated && submission.outcome.is_ok() {
                let account = controller.name.rsplit(':').next().unwrap_or_default();
                checked.generated.push(format!("{}, by {account}", title(object)));
            }
        }
    }

    /// Makes up the account or the class that a pod lacks, if a part of the input that was not read may bring it.
    pub(super) async fn provide_reference(&self, pod: &Value, refusals: &[Problem]) -> Option<Problem> {
        if !self.settings.has_gaps || self.settings.is_strict {
            return None;
        }
        for problem in refusals.iter().filter(|it| it.remedy.is_some()) {
            let name = wherry_manifests::value_at(pod, &problem.field).map(Value::text).unwrap_or_default();
            let (path, object) = match &*problem.field {
                "spec.serviceAccountName" => {
                    (("v1", "serviceaccounts"), value!({"metadata": {"name": name, "namespace": pod.namespace()}}))
                }
                "spec.priorityClassName" => {
                    (("scheduling.k8s.io/v1", "priorityclasses"), value!({"metadata": {"name": name}}))
                }
                "spec.runtimeClassName" => {
                    (("node.k8s.io/v1", "runtimeclasses"), value!({"metadata": {"name": name}, "handler": "made-up"}))
                }
                _ => continue,
            };
            self.sandbox.arrange(path, object).await.ok()?;
            let remedy = "Nothing, if a part of the input that was left out brings it. Otherwise add it.".into();
            return Some(Problem {
                remedy: Some(remedy),
                ..Problem::warning(&problem.by, &problem.field, &problem.message)
            });
        }
        None
    }
}

/// A workload that needs no further pod for now fits. Its rollout may have to wait for room.
fn excuse_quota(refusals: &mut Vec<Problem>, is_rolled: bool) {
    let is_about_room = |problem: &Problem| problem.message.contains("exceeded quota");
    refusals.retain(|problem| is_rolled || !is_about_room(problem));
    for problem in refusals.iter_mut().filter(|problem| is_about_room(problem)) {
        problem.severity = Severity::Warning;
        problem.remedy =
            Some("The rollout gets this refusal until an old pod has gone. Leave room for a new one.".into());
    }
}

fn depends_on_unknown(problem: &Problem, workload: &Value) -> bool {
    let pod = wherry_manifests::value_at(workload, template_of(workload));
    pod.is_some_and(|pod| !unknowns(problem, pod).is_empty())
}
