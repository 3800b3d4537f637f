//! Which controllers there are, and which of them run.

use std::str::FromStr;
use std::sync::Arc;

use crate::{
    Setup, accounts, collector, namespaces, pod_collector, protection, quota, role_aggregation, token_secrets,
};

/// kube-controller-manager's name for a controller, its older name, and how to start it.
type Entry = (&'static str, &'static str, fn(&Setup));

fn run(setup: &Setup, controller: impl wherry_cluster::Controller) {
    setup.runner.start(Arc::new(controller));
}

const CONTROLLERS: &[Entry] = &[
    ("garbage-collector-controller", "garbagecollector", |setup| collector::GarbageCollector::start(&setup.runner)),
    ("namespace-controller", "namespace", |setup| run(setup, namespaces::NamespaceDeletion::new(setup))),
    ("serviceaccount-controller", "serviceaccount", |setup| run(setup, accounts::PerNamespace::account())),
    ("serviceaccount-token-controller", "serviceaccount-token", |setup| {
        run(setup, token_secrets::TokenSecrets::new(setup))
    }),
    ("root-ca-certificate-publisher-controller", "root-ca-cert-publisher", |setup| {
        run(setup, accounts::PerNamespace::root_ca(&setup.root_ca))
    }),
    ("clusterrole-aggregation-controller", "clusterrole-aggregation", |setup| {
        run(setup, role_aggregation::RoleAggregation::new(setup))
    }),
    ("resourcequota-controller", "resourcequota", |setup| run(setup, quota::QuotaUsage::new(setup))),
    ("pod-garbage-collector-controller", "podgc", |setup| run(setup, pod_collector::PodCollector::new(setup))),
    ("persistentvolumeclaim-protection-controller", "pvc-protection", |setup| {
        run(setup, protection::Protection::CLAIMS)
    }),
    ("persistentvolume-protection-controller", "pv-protection", |setup| run(setup, protection::Protection::VOLUMES)),
    ("volumeattributesclass-protection-controller", "vac-protection", |setup| {
        run(setup, protection::Protection::ATTRIBUTES_CLASSES)
    }),
];

/// The controllers to run. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Selection(Vec<usize>);

/// As kube-controller-manager reads `--controllers`: `*` is all, `name` is one, and `-name` leaves one out.
impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Selection, String> {
        let (mut named, mut left_out, Selection(mut all)) = (Vec::new(), Vec::new(), Selection::all());
        for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            let (name, list) = word.strip_prefix('-').map_or((word, &mut named), |name| (name, &mut left_out));
            let before = list.len();
            list.extend(all.iter().copied().filter(|at| ["*", CONTROLLERS[*at].0, CONTROLLERS[*at].1].contains(&name)));
            if list.len() == before {
                let known = Vec::from_iter(CONTROLLERS.iter().map(|(_, short, _)| *short)).join(", ");
                return Err(format!("there is no controller {name:?}; there are {known}"));
            }
        }
        all.retain(|at| named.contains(at) && !left_out.contains(at));
        Ok(Selection(all))
    }
}

impl Selection {
    pub fn all() -> Selection {
        Selection((0..CONTROLLERS.len()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Starts them in the background.
    pub fn start(&self, setup: &Setup) {
        self.0.iter().for_each(|at| CONTROLLERS[*at].2(setup));
    }
}
