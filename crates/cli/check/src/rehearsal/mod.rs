//! Applies each unit to a throwaway registry, as its deployer and then the controllers would.

mod background;
mod children;
mod object;

use std::collections::{BTreeSet, HashSet};

use wherry_insight::{Applier, Manner, Submission};
use wherry_object::{Status, Value, value};
use wherry_repository::{Deployer, Manifest, Unit};

use crate::checkpoint::Checkpoint;
use crate::findings::title;
use crate::loans::Loan;
use crate::order::{Rank, rank};
use crate::plan::{Outcome, Plan};
use crate::policies::{self, is_policy};
use crate::problems::Interpreter;
use crate::sandbox::{DEFINITIONS, Sandbox, is_definition};
use crate::{Checked, Finding, Settings, Severity};

/// May edit every project and no more. An administrator's pods would land on `anyuid`.
const DEVELOPER: &str = "developer";

/// Takes units from the plan until none is left.
pub async fn rehearse(sandbox: &Sandbox, plan: &Plan<'_>) -> Result<Vec<Outcome>, Status> {
    let settings = &plan.settings;
    if settings.is_openshift {
        let binding = value!({
            "metadata": {"generateName": "developer-"},
            "roleRef": {"kind": "ClusterRole", "name": "edit"},
            "subjects": [{"kind": "User", "name": DEVELOPER}],
        });
        sandbox.arrange(("rbac.authorization.k8s.io/v1", "clusterrolebindings"), binding).await?;
    }
    let mut outcomes =
        vec![Rehearsal::new(sandbox, plan, None).run(&plan.lenders.definitions_for(plan.given), &[]).await?];
    let store = &sandbox.registry.store;
    let checkpoint = Checkpoint::of(store);
    let mut kept: Vec<Loan<'_>> = Vec::new();
    while let Some((number, unit)) = plan.take_unit() {
        let loans = plan.lenders.loans_for(unit, settings.is_openshift || settings.user.is_some());
        // A definition takes long to check, and leaves no other trace.
        kept.retain(|old| loans.iter().any(|new| std::ptr::eq(old.manifest, new.manifest)));
        let is_kept = |name: &str| kept.iter().any(|loan| loan.object().name() == name);
        checkpoint.restore(store, |collection, key| collection == DEFINITIONS && is_kept(&key.name)).await?;
        sandbox.settle().await;
        outcomes.push(Rehearsal::new(sandbox, plan, Some((number, unit))).run(&loans, &kept).await?);
        kept = loans.into_iter().filter(|loan| is_definition(loan.object())).collect();
    }
    Ok(outcomes)
}

/// One unit on its way.
struct Rehearsal<'a> {
    sandbox: &'a Sandbox,
    plan: &'a Plan<'a>,
    settings: &'a Settings,
    /// None for what is given.
    number: Option<usize>,
    unit: &'a Unit,
    interpreter: Interpreter<'a>,
    /// The groups and kinds that the unit or its loans define.
    defined: HashSet<(&'a str, &'a str)>,
    applied: HashSet<String>,
    made_up_namespaces: BTreeSet<String>,
    left_out: BTreeSet<String>,
}

struct Entry<'a> {
    unit: &'a Unit,
    manifest: &'a Manifest,
    is_borrowed: bool,
    checked: Checked,
    /// For a workload that was admitted: as it is stored, and as it was before.
    workload: Option<(Value, Option<Value>)>,
}

impl<'a> Entry<'a> {
    fn new(unit: &'a Unit, manifest: &'a Manifest, is_borrowed: bool) -> Entry<'a> {
        Entry { unit, manifest, is_borrowed, checked: Checked::new(manifest, &unit.name), workload: None }
    }

    fn written(&self) -> &'a Value {
        &self.manifest.document.value
    }
}

impl<'a> Rehearsal<'a> {
    fn new(sandbox: &'a Sandbox, plan: &'a Plan<'a>, unit: Option<(usize, &'a Unit)>) -> Rehearsal<'a> {
        Rehearsal {
            sandbox,
            plan,
            settings: &plan.settings,
            number: unit.map(|(number, _)| number),
            unit: unit.map_or(plan.given, |(_, unit)| unit),
            interpreter: Interpreter::new(&sandbox.registry),
            defined: HashSet::new(),
            applied: HashSet::new(),
            made_up_namespaces: BTreeSet::new(),
            left_out: BTreeSet::new(),
        }
    }

    /// The `kept` loans are in the store already.
    async fn run(mut self, loans: &[Loan<'a>], kept: &[Loan<'a>]) -> Result<Outcome, Status> {
        let own = self.unit.manifests.iter().map(|manifest| Entry::new(self.unit, manifest, false));
        let mut entries =
            Vec::from_iter(loans.iter().map(|loan| Entry::new(loan.unit, loan.manifest, true)).chain(own));
        let specs = entries.iter().map(Entry::written).filter(|it| is_definition(it)).map(|it| &it["spec"]);
        self.defined = specs.map(|spec| (spec["group"].text(), spec["names"].kind())).collect();
        let has_policies = entries.iter().any(|entry| is_policy(entry.written()));

        let is_due = |entry: &&mut Entry<'_>| !kept.iter().any(|loan| std::ptr::eq(loan.manifest, entry.manifest));
        let mut in_order =
            Vec::from_iter(entries.iter_mut().filter(is_due).map(|entry| (rank(entry.written()), entry)));
        in_order.sort_by_key(|(rank, _)| *rank);
        let first_ordinary = in_order.partition_point(|(rank, _)| *rank < Rank::ParticularService);
        let (early, ordinary) = in_order.split_at_mut(first_ordinary);
        for (_, entry) in early.iter_mut() {
            self.apply_and_count(entry).await?;
        }
        // A policy may have lacked its parameters or its exceptions. Deployers try again too.
        let is_by_admission =
            |it: &Finding| it.severity == Severity::Error && !["decoding", "validation"].contains(&&*it.by);
        for (_, entry) in
            early.iter_mut().filter(|(_, it)| has_policies && it.checked.findings.iter().any(is_by_admission))
        {
            **entry = Entry::new(entry.unit, entry.manifest, entry.is_borrowed);
            self.apply(entry).await?;
        }
        for (_, entry) in ordinary.iter_mut() {
            self.apply_and_count(entry).await?;
        }
        let has_stored_policies = !policies::stored_in(&self.sandbox.registry.store).is_empty();
        for (_, entry) in ordinary {
            self.expand(entry, has_stored_policies).await?;
        }

        self.left_out.extend(self.sandbox.uncalled_webhooks());
        self.name_made_up_namespaces();
        let is_reported = |it: &Entry<'_>| !it.is_borrowed && (self.number.is_some() || it.checked.is_refused());
        let objects = entries.into_iter().filter(is_reported).map(|entry| entry.checked).collect();
        Ok(Outcome { unit: self.number, objects, left_out: self.left_out.into_iter().collect() })
    }

    async fn apply_and_count(&mut self, entry: &mut Entry<'a>) -> Result<(), Status> {
        self.apply(entry).await?;
        if !entry.is_borrowed && self.number.is_some() {
            self.plan.count_object();
        }
        Ok(())
    }

    fn manner_for(&self, entry: &Entry<'_>) -> Manner {
        let forced = |manager: &'static str| Applier::ServerSide { manager: manager.into(), forces: true };
        let applier = match entry.unit.deployer {
            _ if entry.is_borrowed || self.number.is_none() => Applier::Unrecorded,
            Deployer::Kubectl => self.settings.applier.clone(),
            Deployer::Helm | Deployer::Oc => Applier::Unrecorded,
            Deployer::Flux => forced("kustomize-controller"),
            Deployer::ArgoCd { is_server_side: true, .. } => forced("argocd-controller"),
            Deployer::ArgoCd { .. } => Applier::ClientSide,
        };
        Manner { applier, is_dry_run: false, is_thorough: true }
    }

    /// False if no policy has refused for want of another server.
    async fn remove_offline_policy(&mut self, submission: &Submission) -> bool {
        for step in &submission.steps {
            if let Some(refusal) = &step.refusal
                && let Some(policy) = self.sandbox.remove_offline_policy(&step.name, &refusal.message).await
            {
                self.left_out.insert(policy);
                return true;
            }
        }
        false
    }

    fn name_made_up_namespaces(&mut self) {
        if self.made_up_namespaces.is_empty() || self.number.is_none() {
            return;
        }
        let policies = policies::stored_in(&self.sandbox.registry.store);
        let Some(selecting) = policies.iter().find(|it| policies::selects_namespaces(&it["spec"])) else { return };
        for namespace in &self.made_up_namespaces {
            let policy = title(selecting);
            self.left_out.insert(format!(
                "the labels of the namespace {namespace}, which is not in the input and was made up: {policy} selects by them"
            ));
        }
    }
}
