//! The answer of `wherry doctor`. It reads memory alone, so it comes even while storage is away.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::{StreamExt as _, stream};
use wherry_auth::{Attributes, User};
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, gofmt, value};
use wherry_registry::Registry;
use wherry_store::Store;
use wherry_transport::{Webhook, pem};

const EXPIRY_NOTICE_SECONDS: i64 = 30 * 24 * 60 * 60;
const STALL: Duration = Duration::from_secs(1);
const RECENT: Duration = Duration::from_secs(60 * 60);
const WEBHOOK_TIME: Duration = Duration::from_secs(3);
/// Beyond any grace period.
const STUCK_SECONDS: i64 = 60;
const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";
const ENDPOINT_SLICES: &str = "endpointslices.discovery.k8s.io";
const WEBHOOKS: [&str; 2] = [
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
];
const UPDATE_REQUESTS: &str = "updaterequests.kyverno.io";
/// Of each sort.
const MOST_NAMED: usize = 50;

pub struct Ailment {
    /// Otherwise nothing fails because of it yet.
    pub is_error: bool,
    pub problem: String,
    pub remedy: String,
}

impl Ailment {
    fn error(problem: String, remedy: impl Into<String>) -> Ailment {
        Ailment { is_error: true, problem, remedy: remedy.into() }
    }

    pub fn to_value(&self) -> Value {
        value!({"severity": if self.is_error { "error" } else { "warning" }, "problem": &*self.problem, "remedy": &*self.remedy})
    }
}

/// What the store does not tell.
#[derive(Default)]
pub struct Surroundings {
    /// Each with its flag.
    pub certificate_files: Vec<(&'static str, PathBuf)>,
    /// In `kube-system`, if this server campaigns for one.
    pub lease: Option<&'static str>,
}

/// An ailment that names an object.
struct OfObject {
    ailment: Ailment,
    collection: String,
    namespace: String,
    name: String,
}

impl Ailment {
    fn of(self, collection: &str, object: &Value) -> OfObject {
        let namespace = object.namespace().into();
        let name = object.name().into();
        OfObject { ailment: self, collection: collection.into(), namespace, name }
    }
}

/// `failing_checks` are names and causes. Only objects that `user` may get are named.
pub async fn diagnose(
    registry: &Registry,
    user: &User,
    surroundings: &Surroundings,
    failing_checks: Vec<(&str, String)>,
) -> Vec<Ailment> {
    let store = &registry.store;
    let mut found = Vec::new();
    for (flag, path) in &surroundings.certificate_files {
        found.extend(expiry(&format!("--{flag} {}", path.display()), &std::fs::read(path).unwrap_or_default()));
    }
    found.extend(storage(store).await);
    found.extend(failing_checks.into_iter().map(|(name, cause)| {
        let remedy = "Mend what it names. A load balancer sends no requests here until then.";
        Ailment::error(format!("the health check {name} fails: {cause}"), remedy)
    }));
    found.extend(surroundings.lease.and_then(|name| lost_lease(store, name)));
    let mut of_objects = webhooks(store).await;
    of_objects.extend(examine(store, API_SERVICES, unavailable_api));
    of_objects.extend(stuck_deletions(store));
    of_objects.extend(examine(store, UPDATE_REQUESTS, failed_work));
    found.extend(visible_to(registry, user, of_objects).await);
    found
}

/// The resources that [`diagnose_copy`] looks at.
pub const DIAGNOSED: [&str; 10] = [
    WEBHOOKS[0],
    WEBHOOKS[1],
    API_SERVICES,
    UPDATE_REQUESTS,
    "namespaces",
    "pods",
    "persistentvolumeclaims",
    "persistentvolumes",
    "customresourcedefinitions.apiextensions.k8s.io",
    ENDPOINT_SLICES,
];

/// For a store with copies of another server's objects. It calls no webhook, since those are inside that cluster.
pub fn diagnose_copy(store: &Store) -> Vec<Ailment> {
    let mut found = Vec::new();
    for Hook { owner, hook, .. } in hooks(store) {
        found.extend(examine_hook(&owner, &hook, lack_of_endpoints(store, &hook["clientConfig"]["service"])));
    }
    let others = [examine(store, API_SERVICES, unavailable_api), examine(store, UPDATE_REQUESTS, failed_work)];
    found.extend(others.into_iter().flatten().chain(stuck_deletions(store)).map(|it| it.ailment));
    found
}

fn lack_of_endpoints(store: &Store, service: &Value) -> Option<String> {
    let slices = store.collection(ENDPOINT_SLICES).snapshot();
    let namespace = service["namespace"].as_str()?;
    let name = service["name"].text();
    let is_ready = |endpoint: &Value| endpoint["conditions"]["ready"].as_bool() != Some(false);
    let mut own = slices
        .range(Some(namespace), None)
        .filter(|slice| slice.attributes().label("kubernetes.io/service-name") == Some(name));
    // Every cluster has a slice for its API, so without any they could not be read.
    let is_served = slices.is_empty() || own.any(|slice| slice.parse()["endpoints"].items().iter().any(is_ready));
    (!is_served).then(|| format!("the Service {namespace}/{name} has no ready endpoint"))
}

/// The others become one ailment without names, so that the server does not pass for healthy.
async fn visible_to(registry: &Registry, user: &User, all: Vec<OfObject>) -> Vec<Ailment> {
    let mut visible = Vec::new();
    let mut withheld = Vec::new();
    for OfObject { ailment, collection, namespace, name } in all {
        let (resource, group) = collection.split_once('.').unwrap_or((&collection, ""));
        let asked =
            Attributes { namespace: &namespace, name: &name, ..Attributes::for_resource(user, "get", group, resource) };
        if registry.authorize(&asked).await.is_ok() { visible.push(ailment) } else { withheld.push(ailment) }
    }
    if !withheld.is_empty() {
        visible.push(Ailment {
            is_error: withheld.iter().any(|ailment| ailment.is_error),
            problem: "something is wrong with objects that you may not get".into(),
            remedy: "Ask again as a user who may get them, such as an administrator.".into(),
        });
    }
    visible
}

fn examine(store: &Store, collection: &str, find: fn(&Value) -> Option<Ailment>) -> Vec<OfObject> {
    let found = objects(store, collection).filter_map(|object| Some(find(&object)?.of(collection, &object)));
    found.take(MOST_NAMED).collect()
}

/// The certificates in a bundle that have expired, or will within a month.
pub fn expiry(place: &str, bundle: &[u8]) -> Vec<Ailment> {
    let now = Timestamp::now().as_second();
    let due = pem::expiries(bundle).into_iter().filter(|(_, end)| *end < now + EXPIRY_NOTICE_SECONDS);
    let describe = |(subject, end): (String, i64)| {
        let tense = if end < now { "has expired" } else { "expires" };
        let date = Timestamp::from_second(end).unwrap_or_default();
        let problem = format!("{place}: the certificate of {subject:?} {tense} at {}", time::format_seconds(date));
        let remedy = "Put a new certificate in its place. If it is an authority's, issue anew what it signed.";
        Ailment { is_error: end < now, ..Ailment::error(problem, remedy) }
    };
    due.map(describe).collect()
}

fn objects(store: &Store, collection: &str) -> impl Iterator<Item = Value> + use<> {
    Vec::from_iter(store.collection(collection).snapshot().range(None, None).cloned()).into_iter().map(|it| it.parse())
}

fn seconds_since(moment: &Value) -> Option<i64> {
    time::parse_rfc3339(moment.text()).ok().map(|at| Timestamp::now().as_second() - at.as_second())
}

async fn storage(store: &Store) -> Option<Ailment> {
    let remedy = match store.is_shared() {
        true => {
            "Look at etcd: `etcdctl endpoint status` for its leader, its log for slow syncs, and the network to it."
        }
        false => "Look at the disk under --data-dir: how full it is, and what else is writing to it.",
    };
    // An empty commit waits for the one before it.
    let probe = async { store.catch_up().await.is_ok() && store.write_all(Vec::new()).await.is_ok() };
    if tokio::time::timeout(STALL, probe).await != Ok(true) {
        return Some(Ailment::error(format!("storage is stalled: it gives no answer within {STALL:?}"), remedy));
    }
    let (began, taken) = store.last_slow_commit().filter(|(began, _)| began.elapsed() < RECENT)?;
    let problem =
        format!("storage was slow: {} s ago, a commit took {} ms", began.elapsed().as_secs(), taken.as_millis());
    Some(Ailment { is_error: false, ..Ailment::error(problem, remedy) })
}

fn lost_lease(store: &Store, name: &str) -> Option<Ailment> {
    let lease = store.collection("leases.coordination.k8s.io").get("kube-system", name)?.parse();
    let age = seconds_since(&lease["spec"]["renewTime"])?;
    // The leader pauses after two thirds of the lease.
    (3 * age > 2 * lease["spec"]["leaseDurationSeconds"].as_int().unwrap_or(0).min(i32::MAX.into())).then(|| {
        let problem =
            format!("the lease kube-system/{name} is lost, last renewed {age} s ago: the controllers are paused");
        Ailment::error(
            problem,
            "Nothing is dropped, and they resume once a server can write the lease. Mend storage first.",
        )
    })
}

struct Hook {
    collection: &'static str,
    configuration: Value,
    /// The configuration, as kubectl takes it.
    owner: String,
    hook: Value,
}

fn hooks(store: &Store) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for collection in WEBHOOKS {
        for configuration in objects(store, collection) {
            let owner = format!("{}/{}", collection.split('.').next().unwrap_or_default(), configuration.name());
            for hook in configuration["webhooks"].items().iter().cloned() {
                hooks.push(Hook { collection, configuration: configuration.clone(), owner: owner.clone(), hook });
            }
        }
    }
    hooks
}

async fn webhooks(store: &Store) -> Vec<OfObject> {
    let examine = |Hook { collection, configuration, owner, hook }| async move {
        let found = examine_hook(&owner, &hook, probe(store, &hook["clientConfig"]).await);
        Vec::from_iter(found.into_iter().map(|ailment| ailment.of(collection, &configuration)))
    };
    let found: Vec<_> = stream::iter(hooks(store)).map(examine).buffered(MOST_NAMED).collect().await;
    found.into_iter().flatten().collect()
}

fn bundle_of(config: &Value) -> Vec<u8> {
    wherry_schema::decode_bytes(config["caBundle"].text()).unwrap_or_default()
}

/// Why the webhook cannot be reached. Any answer will do, and an empty review asks it for nothing.
async fn probe(store: &Store, config: &Value) -> Option<String> {
    let services = store.collection("services");
    let find = |namespace: &str, name: &str| services.get(namespace, name).map(|service| service.tree());
    let bundle = bundle_of(config);
    let reached = async { Webhook::new(config, &bundle)?.post(&Value::empty_map(), WEBHOOK_TIME, find).await };
    reached.await.err().map(|cause| cause.to_string())
}

fn examine_hook(owner: &str, hook: &Value, unreachable: Option<String>) -> Vec<Ailment> {
    let title = format!("the webhook {} of {owner}", hook["name"].text());
    let mut found = expiry(&title, &bundle_of(&hook["clientConfig"]));
    if let Some(cause) = unreachable {
        let is_error = hook["failurePolicy"] != "Ignore";
        let effect = if is_error { "the requests that it matches are refused" } else { "requests pass without it" };
        let remedy = format!(
            "Start its server or mend its address and caBundle. If it is gone for good: kubectl delete {owner}"
        );
        found.push(Ailment { is_error, problem: format!("{title} cannot be reached, so {effect}: {cause}"), remedy });
    }
    found
}

fn unavailable_api(service: &Value) -> Option<Ailment> {
    let conditions = service["status"]["conditions"].items();
    let condition = conditions.iter().find(|it| it["type"] == "Available" && it["status"] != "True")?;
    let problem = format!("the aggregated API {} is unavailable: {}", service.name(), condition["message"].text());
    let remedy = format!("Start its server. If it is gone for good: kubectl delete apiservice {}", service.name());
    Some(Ailment::error(problem, remedy))
}

fn stuck_deletions(store: &Store) -> Vec<OfObject> {
    const MARK: &[u8] = b"\"deletionTimestamp\":\"";
    let mut collections = store.collections();
    let mut found = Vec::new();
    collections.sort_by_key(|collection| (collection.name() != "namespaces", collection.name().clone()));
    for collection in collections {
        let all = collection.snapshot();
        let going = all
            .range(None, None)
            .filter(|it| memchr::memmem::find(&it.json().bytes(), MARK).is_some())
            .map(|it| it.parse());
        let name = collection.name();
        found.extend(
            going.filter_map(|object| Some(stuck(name, &object)?.of(name, &object))).take(MOST_NAMED - found.len()),
        );
    }
    found
}

fn stuck(resource: &str, object: &Value) -> Option<Ailment> {
    let age = seconds_since(&object.metadata()["deletionTimestamp"]).filter(|age| *age > STUCK_SECONDS)?;
    let scope = if object.namespace().is_empty() { String::new() } else { format!(" -n {}", object.namespace()) };
    let title = format!("{resource}/{}{scope}", object.name());
    let finalizers = object.metadata()["finalizers"].items();
    let (cause, remedy) = if !finalizers.is_empty() {
        let removal = format!(r#"kubectl patch {title} --type=merge -p '{{"metadata":{{"finalizers":null}}}}'"#);
        let names = gofmt::join(finalizers.iter().map(Value::text), ", ");
        (
            format!("it waits for the finalizers {names}"),
            format!("Start the controller that owns them. To skip its clean-up: {removal}"),
        )
    } else if resource == "namespaces" {
        let blocking = object["status"]["conditions"].items().iter().filter(|it| it["status"] == "True");
        let said = gofmt::join(blocking.map(|it| it["message"].text()), "; ");
        let cause = if said.is_empty() { "no controller is emptying it".into() } else { said };
        let remedy =
            "Let the objects in it go. If none is named, run the namespace controller: --controllers=namespace.";
        (cause, remedy.into())
    } else {
        ("its node has not confirmed".into(), format!("Bring the node back, or: kubectl delete {title} --force"))
    };
    Some(Ailment { is_error: false, problem: format!("{title} has been going for {age} s: {cause}"), remedy })
}

/// Why the work of a policy fails.
enum WorkFailure {
    Forbidden,
    Other,
}

impl WorkFailure {
    /// An UpdateRequest has Kyverno's schema, which records a failure only as text.
    fn of(message: &str) -> WorkFailure {
        if message.contains("is forbidden: User") { WorkFailure::Forbidden } else { WorkFailure::Other }
    }
}

fn failed_work(request: &Value) -> Option<Ailment> {
    if request["status"]["state"] != "Failed" {
        return None;
    }
    let policy = request["spec"]["policy"].text();
    let cause = request["status"]["message"].text();
    let remedy = match WorkFailure::of(cause) {
        WorkFailure::Forbidden => {
            "Grant that in a ClusterRole with the label rbac.kyverno.io/aggregate-to-background-controller=true."
        }
        WorkFailure::Other => "Mend the policy or what it names. The work is tried again by itself.",
    };
    Some(Ailment::error(format!("work for the policy {policy} fails: {cause}"), remedy))
}
