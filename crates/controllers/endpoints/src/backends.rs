//! Which pods a Service selects, and which Services select a pod.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::{Event, Index, Key, Mirror, Object};
use wherry_cluster::Cluster;
use wherry_cluster::resources::{PODS, SERVICES};
use wherry_object::{Map, Str, Value, value};
use wherry_views::View;
use wherry_views::core_v1::{Pod, Service, ServicePort};

/// What endpoints say of a pod that has an address and has not finished.
pub(crate) struct Backend {
    pub reference: Value,
    pub node: Str,
    pub is_ready: bool,
    pub is_terminating: bool,
    labels: Map,
    addresses: Vec<IpAddr>,
    hostname: Str,
    subdomain: Str,
    /// Name, protocol and number.
    ports: Vec<(Str, Str, i64)>,
}

fn may_be_backend(pod: &Object) -> bool {
    pod.field("status.podIP").is_some_and(|address| !address.is_empty())
        && !matches!(pod.field("status.phase"), Some("Succeeded" | "Failed"))
}

impl Backend {
    fn of(object: &Value) -> Backend {
        let pod = Pod::of(object);
        let (spec, status) = (pod.spec(), pod.status());
        let sidecars = spec.init_containers().iter().filter(|container| container.restart_policy() == "Always");
        let ports = spec.containers().iter().chain(sidecars).flat_map(|container| container.ports().iter());
        let named = ports.filter(|port| !port.name().is_empty());
        Backend {
            reference: value!({"kind": "Pod", "namespace": object.namespace(), "name": object.name(), "uid": object.uid()}),
            node: spec.node_name().get().into(),
            is_ready: status.conditions().iter().any(|it| it.type_() == "Ready" && it.status() == "True"),
            is_terminating: object.is_deleting(),
            labels: object.labels().clone(),
            addresses: status.pod_ips().iter().filter_map(|address| address.ip().get().parse().ok()).collect(),
            hostname: spec.hostname().get().into(),
            subdomain: spec.subdomain().get().into(),
            ports: named
                .map(|it| (it.name().get().into(), it.protocol().get().into(), it.container_port().get()))
                .collect(),
        }
    }

    /// `family` is `IPv4` or `IPv6`.
    pub fn address(&self, family: &str) -> Option<String> {
        self.addresses.iter().find(|address| address.is_ipv6() == (family == "IPv6")).map(IpAddr::to_string)
    }

    pub fn hostname_in(&self, service: Service<'_>) -> Option<&Str> {
        (!self.hostname.is_empty() && service.metadata().name() == &*self.subdomain).then_some(&self.hostname)
    }

    /// The Service's ports that the pod has, with the pod's numbers.
    pub fn ports_for(&self, service: Service<'_>) -> Value {
        let resolve = |port: ServicePort<'_>| {
            let (target, protocol) = (port.target_port(), port.protocol().get());
            let named = || self.ports.iter().find(|(name, own, _)| target.as_str() == Some(name) && own == protocol);
            let number = target.as_int().or_else(|| Some(named()?.2))?;
            let mut resolved = value!({"name": port.name().get(), "port": number, "protocol": protocol});
            resolved.copy_from(port.raw(), "appProtocol");
            Some(resolved)
        };
        service.spec().ports().iter().filter_map(resolve).collect()
    }
}

/// A Service without one has the endpoints that its owner writes.
pub(crate) fn selector(service: &Value) -> Option<&Map> {
    let spec = Service::of(service).spec();
    (spec.type_() != "ExternalName" && !spec.selector().is_empty()).then(|| spec.selector().raw().entries())
}

/// The names that have a label, by its key and value.
#[derive(Default)]
struct ByLabel(HashMap<Str, HashMap<Str, BTreeSet<Str>>>);

impl ByLabel {
    fn insert(&mut self, (key, value): (&Str, &Value), name: &Str) {
        self.0.entry(key.clone()).or_default().entry(value.text().into()).or_default().insert(name.clone());
    }

    fn remove(&mut self, (key, value): (&Str, &Value), name: &Str) {
        let Some(values) = self.0.get_mut(key) else { return };
        if values.get_mut(value.text()).is_some_and(|names| names.remove(name) && names.is_empty()) {
            values.remove(value.text());
        }
        if values.is_empty() {
            self.0.remove(key);
        }
    }

    fn get(&self, key: &str, value: &str) -> Option<&BTreeSet<Str>> {
        self.0.get(key)?.get(value)
    }
}

trait Labelled: Sized {
    fn read(object: &Object) -> Option<Self>;

    /// Those under which it is found.
    fn labels(&self) -> impl Iterator<Item = (&Str, &Value)>;
}

impl Labelled for Arc<Backend> {
    fn read(pod: &Object) -> Option<Self> {
        may_be_backend(pod).then(|| Arc::new(Backend::of(&pod.parse())))
    }

    fn labels(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.labels.iter()
    }
}

struct Selector(Map);

impl Labelled for Selector {
    fn read(service: &Object) -> Option<Self> {
        selector(&service.parse()).cloned().map(Selector)
    }

    /// A pod must have all, so one will do. The last is often the name of the application.
    fn labels(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.0.iter().next_back().into_iter()
    }
}

struct ByNamespace<T>(HashMap<Str, (BTreeMap<Str, T>, ByLabel)>);

impl<T> Default for ByNamespace<T> {
    fn default() -> Self {
        ByNamespace(HashMap::default())
    }
}

impl<T: Labelled> Index for ByNamespace<T> {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        let (items, by_label) = self.0.entry(key.namespace.clone()).or_default();
        if let Some(old) = items.remove(&key.name) {
            for label in old.labels() {
                by_label.remove(label, &key.name);
            }
        }
        if let Some(new) = object.and_then(|object| T::read(object)) {
            for label in new.labels() {
                by_label.insert(label, &key.name);
            }
            items.insert(key.name.clone(), new);
        }
        if items.is_empty() {
            self.0.remove(&key.namespace);
        }
    }
}

pub(crate) struct Backends {
    pods: Mirror<ByNamespace<Arc<Backend>>>,
    services: Mirror<ByNamespace<Selector>>,
}

impl Backends {
    pub fn new(cluster: &dyn Cluster) -> Backends {
        Backends { pods: Mirror::new(cluster.cache(&PODS)), services: Mirror::new(cluster.cache(&SERVICES)) }
    }

    /// In the order of their names.
    pub fn selected(&self, namespace: &str, selector: &Map) -> Vec<Arc<Backend>> {
        let index = self.pods.read();
        let Some((pods, by_label)) = index.0.get(namespace) else { return Vec::new() };
        let sets = selector.iter().map(|(key, value)| by_label.get(key, value.text()));
        let fewest = sets.min_by_key(|names| names.map_or(0, BTreeSet::len)).flatten();
        let matches = |pod: &&Arc<Backend>| selector.iter().all(|(key, value)| pod.labels.get(key) == Some(value));
        fewest.into_iter().flatten().filter_map(|name| pods.get(name)).filter(matches).cloned().collect()
    }

    /// The Services that selected the pod before this change, or do now.
    pub fn concerned_by(&self, event: &Event) -> Vec<Key> {
        let (index, namespace) = (self.services.read(), &event.object.key().namespace);
        let Some((selectors, by_label)) = index.0.get(namespace) else { return Vec::new() };
        let mut concerned = Vec::new();
        for labels in event.states().filter(|pod| may_be_backend(pod)).map(|pod| pod.attributes()) {
            let matches = |Selector(it): &Selector| it.iter().all(|(key, value)| labels.label(key) == value.as_str());
            let candidates = by_label.0.keys().filter_map(|key| by_label.get(key, labels.label(key)?)).flatten();
            let selecting = candidates.filter(|name| selectors.get(*name).is_some_and(matches));
            concerned.extend(selecting.map(|name| Key::new(namespace.clone(), name.clone())));
        }
        concerned
    }
}
