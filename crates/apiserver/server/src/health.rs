//! `/healthz`, `/livez` and `/readyz`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wherry_auth::Mode;
use wherry_metrics::{Counter, Gauge};
use wherry_object::gofmt::{self, Quoted};
use wherry_registry::options::Query;
use wherry_store::Store;

use crate::shutdown::{Lifetime, Phase};
use crate::{Config, Response, Server, Throttle, respond};

static RESULTS: Gauge<2> =
    Gauge::new("kubernetes_healthcheck", "Whether a health check passed last time.", ["name", "type"]);
static RUNS: Counter<3> =
    Counter::new("kubernetes_healthchecks_total", "Health checks, by their results.", ["name", "status", "type"]);

pub(crate) const ENDPOINTS: [&str; 3] = ["healthz", "livez", "readyz"];

pub(crate) fn is_probe(path: &str) -> bool {
    path.split('/').nth(1).is_some_and(|first| ENDPOINTS.contains(&first))
}

/// Upstream's start-up hooks, which probes name. Their work is done here before the first connection is accepted.
const START_UP: &str = "
    poststarthook/start-apiserver-admission-initializer poststarthook/generic-apiserver-start-informers
    poststarthook/priority-and-fairness-config-consumer poststarthook/priority-and-fairness-filter
    poststarthook/storage-object-count-tracker-hook poststarthook/start-apiextensions-informers
    poststarthook/start-apiextensions-controllers poststarthook/crd-informer-synced
    poststarthook/start-system-namespaces-controller poststarthook/start-cluster-authentication-info-controller
    poststarthook/start-kube-apiserver-identity-lease-controller
    poststarthook/start-kube-apiserver-identity-lease-garbage-collector poststarthook/start-legacy-token-tracking-controller
    poststarthook/start-service-ip-repair-controllers poststarthook/rbac/bootstrap-roles
    poststarthook/scheduling/bootstrap-system-priority-classes poststarthook/priority-and-fairness-config-producer
    poststarthook/bootstrap-controller poststarthook/start-kubernetes-service-cidr-controller
    poststarthook/start-kube-aggregator-informers poststarthook/apiservice-status-local-available-controller
    poststarthook/apiservice-status-remote-available-controller poststarthook/apiservice-registration-controller
    poststarthook/apiservice-discovery-controller poststarthook/kube-apiserver-autoregistration autoregister-completion
    poststarthook/apiservice-openapi-controller poststarthook/apiservice-openapiv3-controller";

pub struct Check {
    pub(crate) name: &'static str,
    pub(crate) endpoints: &'static [&'static str],
    probe: Box<dyn Fn() -> Result<(), String> + Send + Sync>,
    is_failing: AtomicBool,
}

impl Check {
    /// `probe` must not block.
    pub fn new(
        name: &'static str,
        endpoints: &'static [&'static str],
        probe: impl Fn() -> Result<(), String> + Send + Sync + 'static,
    ) -> Check {
        Check { name, endpoints, probe: Box::new(probe), is_failing: AtomicBool::new(false) }
    }

    fn run(&self, endpoint: &str) -> Result<(), String> {
        let result = (self.probe)();
        match (&result, self.is_failing.swap(result.is_err(), Relaxed)) {
            (Err(cause), false) => tracing::warn!(check = self.name, cause = ?cause, "a health check fails"),
            (Ok(()), true) => tracing::info!(check = self.name, "a health check passes again"),
            _ => {}
        }
        RESULTS.with([self.name, endpoint]).set(u8::from(result.is_ok()).into());
        RUNS.with([self.name, if result.is_ok() { "success" } else { "error" }, endpoint]).inc();
        result
    }
}

/// They keep the names that probes and dashboards know, so the store's is `etcd`.
pub(crate) fn all_checks(config: &mut Config, lifetime: &Arc<Lifetime>) -> Vec<Check> {
    let of_store = |name, endpoints, probe: fn(&Store) -> Result<(), String>| {
        let store = config.registry.store.clone();
        Check::new(name, endpoints, move || probe(&store))
    };
    let passed = |name, endpoints| Check::new(name, endpoints, || Ok(()));
    let mut checks =
        vec![passed("ping", &ENDPOINTS), passed("log", &ENDPOINTS), of_store("etcd", &ENDPOINTS, Store::health)];
    checks.push(of_store("etcd-readiness", &["readyz"], Store::readiness));
    checks.append(&mut config.operations.checks);
    checks.push(passed("informer-sync", &["readyz"]));
    let (has_rbac, is_fair) = (
        config.registry.authorizer.modes().contains(&Mode::Rbac),
        matches!(config.operations.throttle, Throttle::Fairness(_)),
    );
    let hooks = START_UP.split_whitespace().filter_map(|name| match name.trim_start_matches("poststarthook/") {
        "rbac/bootstrap-roles" => has_rbac.then_some(name),
        "priority-and-fairness-config-consumer" => is_fair.then_some(name),
        "priority-and-fairness-filter" if !is_fair => Some("poststarthook/max-in-flight-filter"),
        _ => Some(name),
    });
    checks.extend(hooks.map(|name| passed(name, &ENDPOINTS)));
    let lifetime = lifetime.clone();
    let is_staying =
        move || (*lifetime.phase.borrow() == Phase::Serving).then_some(()).ok_or("process is shutting down".into());
    checks.push(Check::new("shutdown", &["readyz"], is_staying));
    checks
}

impl Server {
    pub(crate) fn failing_checks(&self) -> Vec<(&str, String)> {
        self.checks.iter().filter_map(|check| Some((check.name, (check.probe)().err()?))).collect()
    }

    pub(crate) fn serve_health(&self, endpoint: &str, only: &str, query: &Query<'_>) -> Option<Response> {
        let checks = || self.checks.iter().filter(|check| check.endpoints.contains(&endpoint));
        if !only.is_empty() {
            return checks().find(|check| check.name == only).map(|check| match check.run(endpoint) {
                Ok(()) => respond::text(200, "ok"),
                Err(cause) => respond::text(500, format!("internal server error: {cause}\n")),
            });
        }
        let mut excluded = Vec::from_iter(query.all("exclude").map(str::trim));
        let (mut report, mut has_failed) = (String::new(), false);
        for check in checks() {
            report.extend(match (!excluded.contains(&check.name)).then(|| check.run(endpoint)) {
                None => ["[+]", check.name, " excluded: ok\n"],
                Some(Ok(())) => ["[+]", check.name, " ok\n"],
                // Anyone may read this page, so the cause is kept for the check's own.
                Some(Err(_)) => {
                    has_failed = true;
                    ["[-]", check.name, " failed: reason withheld\n"]
                }
            });
        }
        excluded.retain(|name| checks().all(|check| check.name != *name));
        excluded.sort_unstable();
        excluded.dedup();
        if !excluded.is_empty() {
            let names = gofmt::join(excluded.into_iter().map(Quoted), ",");
            report += &format!("warn: some health checks cannot be excluded: no matches for {names}\n");
        }
        Some(match (has_failed, query.all("verbose").next()) {
            (true, _) => respond::text(500, format!("{report}{endpoint} check failed\n")),
            (false, Some(_)) => respond::text(200, format!("{report}{endpoint} check passed\n")),
            (false, None) => respond::text(200, "ok"),
        })
    }
}
