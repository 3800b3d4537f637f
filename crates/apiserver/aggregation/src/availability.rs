//! Keeps the `Available` condition of an aggregated server's APIService, and its documents, true.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use wherry_auth::User;
use wherry_metrics::Gauge;
use wherry_object::gofmt::Quoted;
use wherry_object::{Value, time, value};
use wherry_proxy::locate;
use wherry_registry::{Client, Registry};
use wherry_store::Store;

use crate::{API_SERVICES, Aggregator, Backend, Documents, PATH};

static UNAVAILABLE: Gauge<1> =
    Gauge::new("aggregator_unavailable_apiservice", "Whether an aggregated server is unavailable.", ["name"]);

/// How soon a change to its Service or endpoints is noticed.
const TICK: Duration = Duration::from_millis(250);
const WHILE_AVAILABLE: Duration = Duration::from_secs(30);
const WHILE_FAILING: Duration = Duration::from_secs(2);

/// A reason and a message.
type Failure = (&'static str, String);

/// Runs until the backend is dropped.
pub(crate) async fn monitor(backend: Weak<Backend>, aggregator: Arc<Aggregator>, registry: Weak<Registry>) {
    let (mut seen, mut routable, mut due) = (None, Ok(()), Instant::now());
    let mut gauge = None;
    while let Some((backend, registry)) = backend.upgrade().zip(registry.upgrade()) {
        let store = &registry.store;
        let revisions =
            Some(["services", "endpointslices.discovery.k8s.io"].map(|name| store.collection(name).last_change()));
        if std::mem::replace(&mut seen, revisions) != revisions {
            let earlier = std::mem::replace(&mut routable, check_route(&backend, store));
            due = if earlier == routable { due } else { Instant::now() };
        }
        if Instant::now() >= due {
            let outcome = match routable.clone() {
                Ok(()) => probe(&backend, store).await,
                Err(failure) => Err(failure),
            };
            let documents = outcome
                .clone()
                .unwrap_or_else(|_| Documents { is_current: false, ..Documents::clone(&backend.documents()) });
            if documents != *backend.documents() {
                *backend.documents.lock() = Arc::new(documents);
                aggregator.generation.fetch_add(1, Relaxed);
            }
            backend.is_available.store(outcome.is_ok(), Relaxed);
            gauge.insert(UNAVAILABLE.with([backend.service.name()])).set(u8::from(outcome.is_err()).into());
            let is_published = publish(&registry, &backend, outcome.as_ref().err()).await;
            due = Instant::now() + if outcome.is_ok() && is_published { WHILE_AVAILABLE } else { WHILE_FAILING };
        }
        drop((backend, registry));
        tokio::time::sleep(TICK).await;
    }
    gauge.inspect(|gauge| gauge.set(0.0));
}

fn check_route(backend: &Backend, store: &Store) -> Result<(), Failure> {
    let (reference, port) = (&backend.service["spec"]["service"], backend.port());
    let called = format!("service/{} in {}", reference["name"].text(), Quoted(reference["namespace"].text()));
    let target = backend.target(store).map_err(|_| ("ServiceNotFound", format!("{called} is not present")))?;
    locate::confirm_real(store, &target).map_err(|status| ("FailedDiscoveryCheck", status.message.clone()))?;
    if target["spec"]["type"] != "ClusterIP" {
        return Ok(());
    }
    let Some(listed) = target["spec"]["ports"].items().iter().find(|it| it["port"].as_int() == Some(port)) else {
        return Err(("ServicePortError", format!("{called} is not listening on port {port}")));
    };
    let slices = store.collection("endpointslices.discovery.k8s.io").snapshot();
    let mut slices = slices.range(Some(target.namespace()), None);
    if !slices.any(|slice| slice.attributes().label("kubernetes.io/service-name") == Some(target.name())) {
        return Err(("EndpointsNotFound", format!("cannot find endpointslices for {called}")));
    }
    let missing =
        format!("endpointslices for {called} have no addresses with port name {}", Quoted(listed["name"].text()));
    locate::endpoint(store, &target, port).map(drop).map_err(|_| ("MissingEndpoints", missing))
}

async fn probe(backend: &Backend, store: &Store) -> Result<Documents, Failure> {
    let list = backend.fetch(store, &backend.path()).await.map_err(|cause| ("FailedDiscoveryCheck", cause))?;
    Ok(backend.describe(store, &list).await)
}

async fn publish(registry: &Registry, backend: &Backend, failure: Option<&Failure>) -> bool {
    let stored = registry.store.collection(API_SERVICES).get("", backend.service.name()).map(|stored| stored.parse());
    let Some(service) = stored.filter(|service| backend.is_for(service)) else { return true };
    match failure {
        None => set_condition(registry, service, "True", "Passed", "all checks passed").await,
        Some((reason, message)) => set_condition(registry, service, "False", reason, message).await,
    }
}

/// Writes only what is new. Says whether the condition now stands.
pub(crate) async fn set_condition(
    registry: &Registry,
    mut service: Value,
    status: &str,
    reason: &str,
    message: &str,
) -> bool {
    let conditions = service["status"]["conditions"].items();
    let (current, mut others): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(|it| it["type"] == "Available");
    let current = current.first().unwrap_or(Value::null());
    let since = if current["status"] == status { current["lastTransitionTime"].clone() } else { time::now().into() };
    let wanted = value!({"type": "Available", "status": status, "reason": reason, "message": message, "lastTransitionTime": since});
    if wanted == *current {
        return true;
    }
    if current["reason"] != reason && status != "True" {
        tracing::warn!(name = service.name(), cause = ?message, "an aggregated API is unavailable");
    }
    others.push(wanted);
    service.entry("status").set("conditions", others);
    let user = User::server();
    Client::new(registry, &user, "kube-apiserver").update((PATH.0, "apiservices/status"), service).await.is_ok()
}
