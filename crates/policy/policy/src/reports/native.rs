//! Scans with the admission policies of Kubernetes itself that ask for reports.

use std::convert::Infallible;
use std::sync::Arc;

use wherry_cluster::resources::{
    MUTATING_ADMISSION_POLICIES, MUTATING_ADMISSION_POLICY_BINDINGS, VALIDATING_ADMISSION_POLICIES,
    VALIDATING_ADMISSION_POLICY_BINDINGS,
};
use wherry_cluster::{ApiResource, Cluster};
use wherry_object::Value;
use wherry_policy_engine::{Gvk, Outcome, Request, RuleKind, RuleResult};
use wherry_policy_pipeline::{Environment, Evaluation, Host, NativePolicy, Parameters, Rules, Step};

use super::Heading;
use crate::{Settings, resources};

/// The policies and the bindings of each sort.
pub(super) static RESOURCES: [[&ApiResource; 2]; 2] = [
    [&VALIDATING_ADMISSION_POLICIES, &VALIDATING_ADMISSION_POLICY_BINDINGS],
    [&MUTATING_ADMISSION_POLICIES, &MUTATING_ADMISSION_POLICY_BINDINGS],
];

pub(super) struct Scanned {
    pub heading: Arc<Heading>,
    pub policy: NativePolicy,
}

impl Scanned {
    pub fn all(cluster: &dyn Cluster, settings: &Settings) -> Vec<Scanned> {
        let mut all = Vec::new();
        let switches = [settings.reports_validating_policies, settings.reports_mutating_policies];
        for (resources, _) in RESOURCES.into_iter().zip(switches).filter(|(_, is_on)| *is_on) {
            let [policies, bindings] = resources.map(|resource| cluster.cache(resource).snapshot());
            for stored in policies.range(None, None) {
                if stored.attributes().label("reports.kyverno.io/enabled").is_none() {
                    continue;
                }
                let source = stored.parse();
                let own = bindings.range(None, None).filter(|binding| binding.mentions(source.name()));
                let policy = NativePolicy::compile(&source, &Vec::from_iter(own.map(|binding| binding.parse())));
                all.push(Scanned { heading: Heading::new(&source, source.kind().into(), true), policy });
            }
        }
        all
    }
}

/// The results of each policy, in their order.
pub(super) async fn scan(
    cluster: &dyn Cluster,
    policies: &[Scanned],
    request: &Request,
    environment: Environment<'_>,
) -> Vec<Vec<RuleResult>> {
    let mut host = Scanning { cluster, results: Vec::new() };
    let Ok(_) = wherry_policy_pipeline::run(&mut host, &[Step::Scan], policies, request, environment).await;
    host.results
}

struct Scanning<'a> {
    cluster: &'a dyn Cluster,
    results: Vec<Vec<RuleResult>>,
}

impl Host for Scanning<'_> {
    type Policy = Scanned;
    type Error = Infallible;

    fn rules<'a>(&'a self, scanned: &'a Scanned, _: Step) -> Option<Rules<'a>> {
        Some(Rules::Native(&scanned.policy, self))
    }

    async fn apply(
        &mut self,
        scanned: &Scanned,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Infallible> {
        let mut results = Rules::Native(&scanned.policy, self).apply(step, shared).await.results;
        results.retain(|result| result.outcome != Outcome::Skip);
        for result in results.iter_mut().filter(|result| result.kind == RuleKind::Mutate) {
            result.kind = RuleKind::Validate;
            if let Some(binding) = result.properties.remove("binding") {
                result.properties.insert("mapBinding", binding);
            }
        }
        self.results.push(results);
        Ok(None)
    }
}

impl Parameters for Scanning<'_> {
    fn is_namespaced(&self, kind: &Gvk) -> Result<bool, String> {
        let found = resources::of_kind(self.cluster, &kind.api_version(), &kind.kind);
        found.map(|resource| resource.namespaced).map_err(|cause| cause.to_string())
    }

    fn candidates(&self, kind: &Gvk, namespace: &str, name: &str) -> Vec<Value> {
        let Ok(resource) = resources::of_kind(self.cluster, &kind.api_version(), &kind.kind) else { return Vec::new() };
        let all = self.cluster.cache(&resource).snapshot();
        let named = all.range(Some(namespace), None).filter(|it| name.is_empty() || it.key().name == name);
        named.map(|it| it.parse()).collect()
    }
}
