//! One object, sent until all that is wrong with it is its own fault.

use std::collections::BTreeSet;

use wherry_auth::User;
use wherry_insight::{Submission, submit};
use wherry_manifests::{Secrets, value_at};
use wherry_object::{Status, Value, value};
use wherry_repository::Deployer;

use super::{DEVELOPER, Entry, Rehearsal};
use crate::findings::{Subject, title};
use crate::kinds::Standing;
use crate::placement::placed;
use crate::policies::is_policy;
use crate::problems::Problem;
use crate::sandbox::{administrator, group_of, is_definition};
use crate::stand_ins::{self, ENCRYPTED, Variables, variables_in};
use crate::workloads::template_of;
use crate::{Severity, releases};

/// Each try gets further, so this only bounds the work for an object with very many variables.
const MOST_TRIES: usize = 64;

pub(super) const FILLED_IN_LATER: &str = "whose verdict depends on a value that is filled in later";

/// The last try.
struct Try {
    object: Value,
    submission: Submission,
    problems: Vec<Problem>,
}

impl<'a> Rehearsal<'a> {
    pub(super) async fn apply(&mut self, entry: &mut Entry<'a>) -> Result<(), Status> {
        if entry.written().kind().starts_with(ENCRYPTED) {
            entry.checked.left_out = Some("that SOPS has encrypted whole");
            return Ok(());
        }
        let mut problems = self.provide_kind(entry).await?;
        let before = self.sandbox.registry.store.revision();
        let Try { object, submission, problems: found } = self.send(entry).await?;
        problems.extend(found);
        problems.extend(self.remarks(entry, &object, &submission));

        entry.checked.title = title(&object);
        if self.settings.lists_mutations {
            entry.checked.add_mutations(&object, &submission);
        }
        if let Ok(stored) = &submission.outcome {
            self.follow_up(stored).await?;
            problems.extend(self.failed_work(before));
            if self.settings.lists_generated {
                entry.checked.generated = self.generated(before);
            }
            if !template_of(stored).is_empty() {
                entry.workload = Some((stored.clone(), submission.live.clone()));
            }
        }
        if !problems.is_empty() {
            let secrets: Secrets = submission.secrets(&object);
            let subject = Subject { manifest: entry.manifest, object: &object, is_made: false };
            for problem in problems {
                entry.checked.add(subject, problem, &secrets);
            }
        }
        Ok(())
    }

    async fn provide_kind(&self, entry: &mut Entry<'a>) -> Result<Vec<Problem>, Status> {
        let written = entry.written();
        let (version, kind, group) = (written.api_version(), written.kind(), group_of(written));
        let no_matches = |cause: &str| {
            Problem::error("decoding", "kind", &format!("no matches for kind {kind:?} in version {version:?}: {cause}"))
        };
        Ok(match self.sandbox.standing_of(written, self.defined.contains(&(group, kind)), self.settings) {
            Standing::Judged => Vec::new(),
            Standing::Unserved => vec![no_matches("the cluster does not serve it")],
            Standing::Undefined => {
                self.sandbox.make_up_kind(written).await?;
                let (cause, reason) = match (group.ends_with(".openshift.io"), self.settings.is_openshift) {
                    (true, false) => {
                        ("see --profile", "of OpenShift's kinds, which without --profile only policies judge")
                    }
                    (true, true) => {
                        ("the profile lacks it", "of kinds that the profile lacks, which only policies judge")
                    }
                    (false, _) => (
                        "its CustomResourceDefinition is needed",
                        "without a CRD in the input, which only policies judge",
                    ),
                };
                if self.settings.is_strict {
                    return Ok(vec![no_matches(cause)]);
                }
                entry.checked.left_out = Some(reason);
                Vec::new()
            }
        })
    }

    async fn send(&mut self, entry: &mut Entry<'a>) -> Result<Try, Status> {
        let registry = &*self.sandbox.registry;
        let mut written = placed(entry.written().clone(), entry.unit, registry, self.settings);
        if written["sops"].as_map().is_some() {
            let live = self.sandbox.stored("secrets").get(written.namespace(), written.name()).map(|it| it.parse());
            stand_ins::decrypt(&mut written, &live.unwrap_or_default());
            self.left_out.insert("the values that SOPS has encrypted".into());
        }
        let manner = self.manner_for(entry);
        let mut variables = Variables::default();
        let mut excused = Vec::new();
        let mut tries = 0;
        loop {
            let object = variables.fill(&written);
            self.provide_namespace(object.namespace()).await;
            let submission = submit(registry, &self.user_for(entry, &object), object.clone(), "", &manner).await;
            let mut problems = self.interpreter.refusals(&object, &submission);
            tries += 1;
            if !problems.is_empty() && tries < MOST_TRIES {
                if self.remove_offline_policy(&submission).await {
                    continue;
                }
                if let Some(warning) = self.excuse_address(&mut written, &problems) {
                    excused.push(warning);
                    continue;
                }
                if let Some(warning) = self.provide_reference(&object, &problems).await {
                    excused.push(warning);
                    continue;
                }
                let is_formal = |it: &&Problem| matches!(&*it.by, "decoding" | "validation" | "NamespaceLifecycle");
                let stumbled = problems.iter().filter(is_formal).flat_map(|it| unknowns(it, &written));
                let stumbled = BTreeSet::from_iter(stumbled.filter(|name| *name != ENCRYPTED));
                if stumbled.into_iter().filter(|name| variables.try_next_value(name)).count() > 0 {
                    continue;
                }
            }
            let refusals = problems.len();
            problems.retain(|problem| unknowns(problem, &written).is_empty());
            if entry.checked.left_out.is_some() && group_of(&object).ends_with(".openshift.io") {
                // OpenShift's own servers have other rules for names.
                problems.retain(|problem| problem.field != "metadata.name");
            }
            if problems.len() < refusals {
                entry.checked.left_out.get_or_insert(FILLED_IN_LATER);
            }
            let unknown = |name| format!("the value of ${{{name}}}, which --var gives");
            self.left_out.extend(variables.names().map(unknown));
            problems.extend(excused);
            return Ok(Try { object, submission, problems });
        }
    }

    fn user_for(&self, entry: &Entry<'_>, object: &Value) -> User {
        match &self.settings.user {
            Some(user) if !entry.is_borrowed && self.number.is_some() => user.clone(),
            None if self.settings.is_openshift && object.kind() == "Pod" => {
                User::new(DEVELOPER, ["system:authenticated"])
            }
            _ => administrator(),
        }
    }

    async fn provide_namespace(&mut self, name: &str) {
        if name.is_empty() || self.sandbox.registry.store.collection("namespaces").get("", name).is_some() {
            return;
        }
        // A name that cannot be a namespace's is then the object's own problem.
        if self.sandbox.arrange(("v1", "namespaces"), value!({"metadata": {"name": name}})).await.is_ok() {
            self.made_up_namespaces.insert(name.into());
        }
    }

    /// Takes a Service's address away, if that is outside a range which is only a guess.
    fn excuse_address(&self, service: &mut Value, problems: &[Problem]) -> Option<Problem> {
        let is_outside = |it: &&Problem| {
            it.field.starts_with("spec.clusterIP") && it.message.contains("does not match the current range")
        };
        let problem = problems.iter().find(is_outside).filter(|_| !self.settings.knows_service_range)?;
        service.entry("spec").remove("clusterIPs");
        service.entry("spec").remove("clusterIP");
        let remedy = "If the cluster has another range, pass it with --service-cluster-ip-range.".into();
        Some(Problem { remedy: Some(remedy), ..Problem::warning("validation", "spec.clusterIP", &problem.message) })
    }

    /// What is said besides refusals.
    fn remarks(&mut self, entry: &Entry<'_>, object: &Value, submission: &Submission) -> Vec<Problem> {
        let mut remarks = self.interpreter.warnings(object, submission);
        if matches!(entry.unit.deployer, Deployer::Oc | Deployer::ArgoCd { validates: false, .. }) {
            for remark in &mut remarks {
                remark.severity = Severity::Warning;
            }
        }
        remarks.extend(self.interpreter.audits(object, submission));
        for field in entry.manifest.document.repeated_fields() {
            remarks.push(Problem::warning("check", &field, &format!("{field} stands twice, and only the last counts")));
        }
        let registry = &self.sandbox.registry;
        if let Some(resource) = registry.catalog.snapshot().by_kind(object.api_version(), object.kind()) {
            let gated = resource.gated_fields(registry.release);
            for (field, message) in releases::dropped(gated, registry.release.version(), object) {
                remarks.push(Problem::warning("check", &field, &message));
            }
        }
        if let Ok(stored) = &submission.outcome
            && !entry.is_borrowed
            && !self.applied.insert(format!("{} {}", stored.api_version(), title(stored)))
        {
            let message = "an earlier document has the same name; this one was applied on top of it";
            remarks.push(Problem::warning("check", "metadata.name", message));
        }
        remarks
    }

    async fn follow_up(&mut self, stored: &Value) -> Result<(), Status> {
        if is_definition(stored) {
            let spec = &stored["spec"];
            let is_of_it = |it: &Value| it.kind() == spec["names"].kind() && spec["group"] == group_of(it);
            let current = self.sandbox.stored(crate::sandbox::DEFINITIONS).get("", stored.name()).cloned();
            if spec["conversion"]["strategy"] == "Webhook"
                && let Some(current) = current
                && self.sandbox.drop_conversion_webhook(current.parse()).await?
                && self.unit.manifests.iter().any(|it| is_of_it(&it.document.value))
            {
                self.left_out.insert(format!("the conversion webhook of {}", stored.name()));
            }
        } else if stored.kind() == "ResourceQuota" && !self.settings.counts_quotas {
            self.sandbox.put_in_force(stored.clone()).await?;
        } else if is_policy(stored) {
            self.interpreter.forget_policies();
        }
        self.sandbox.settle().await;
        Ok(())
    }
}

/// The variables in the value that a problem is about, or the mark of SOPS if that is encrypted.
pub(super) fn unknowns<'v>(problem: &'v Problem, written: &'v Value) -> Vec<&'v str> {
    let value = value_at(written, &problem.field).unwrap_or(Value::null());
    // A problem with a list or a map may be about what is in it.
    let texts = [value].into_iter().chain(value.items()).chain(value.entries().values()).map(Value::text);
    let texts = Vec::from_iter(texts.filter(|_| !problem.field.is_empty() && !is_unknown_field(problem)));
    let encrypted = texts.iter().any(|text| text.starts_with(ENCRYPTED)).then_some(ENCRYPTED);
    let quoted =
        variables_in(&problem.message).filter(|name| crate::policies::mentions(written, &format!("${{{name}}}")));
    texts.into_iter().flat_map(variables_in).chain(quoted).chain(encrypted).collect()
}

fn is_unknown_field(problem: &Problem) -> bool {
    problem.message.ends_with("field not declared in schema")
}
