//! EndpointSlices for the Endpoints that someone writes for a Service without a selector.

use std::net::IpAddr;
use std::sync::Arc;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, Key};
use wherry_cluster::resources::SERVICES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::{EndpointPort, Endpoints, Service};

use crate::groups::Groups;
use crate::slices::{Manager, Slices, Wanted, shape};
use crate::{ENDPOINT_SLICES, ENDPOINTS, as_controller_manager, done};

const MANAGER: Manager = Manager { label: "endpointslicemirroring-controller.k8s.io", slice_size: 1000 };
const NOT_COPIED: [&str; 2] =
    ["endpoints.kubernetes.io/last-change-trigger-time", "kubectl.kubernetes.io/last-applied-configuration"];

pub(crate) struct MirroringController {
    pub slices: Arc<Slices>,
}

fn is_exempt(endpoints: &Value) -> bool {
    endpoints.labels().get("endpointslice.kubernetes.io/skip-mirror").is_some_and(|label| *label == "true")
        || endpoints.annotations().contains_key("control-plane.alpha.kubernetes.io/leader")
}

fn port(port: EndpointPort<'_>) -> Value {
    let mut named = port.raw().clone();
    named.set("name", port.name().get());
    named
}

fn mirror(endpoints: &Value) -> Wanted<'_> {
    let mut groups = Groups::default();
    for subset in Endpoints::of(endpoints).subsets().iter() {
        let ports: Value = subset.ports().iter().map(port).collect();
        let ready = subset.addresses().iter().map(|address| (address, true));
        let all = ready.chain(subset.not_ready_addresses().iter().map(|address| (address, false)));
        for (address, is_ready) in all.take(MANAGER.slice_size) {
            let Ok(ip) = address.ip().get().parse::<IpAddr>() else { continue };
            let mut endpoint = value!({"addresses": [ip.to_string()], "conditions": {"ready": is_ready}});
            for field in ["targetRef", "nodeName", "hostname"] {
                endpoint.copy_from(address.raw(), field);
            }
            groups.of(shape(if ip.is_ipv4() { "IPv4" } else { "IPv6" }, &ports)).push(endpoint);
        }
    }
    let mut annotations = endpoints.annotations().clone();
    annotations.retain(|key, _| !NOT_COPIED.contains(&&**key));
    Wanted { owner: endpoints, labels: endpoints.labels().clone(), annotations: Some(annotations), groups }
}

#[async_trait]
impl Controller for MirroringController {
    type Key = Key;

    fn name(&self) -> &'static str {
        "endpointslicemirroring-controller"
    }

    fn user(&self) -> User {
        User::of_account("kube-system", self.name())
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&SERVICES, &ENDPOINTS, &ENDPOINT_SLICES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        queue.extend(cluster.cache(&ENDPOINTS).snapshot().range(None, None).map(|it| it.key().clone()));
        queue.extend(self.slices.services());
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(&ENDPOINT_SLICES) {
            queue.extend(MANAGER.services_of(event));
        } else {
            queue.add(event.object.key().clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let service = client.cached(&SERVICES, key).filter(|it| Service::of(it).spec().selector().is_empty());
        let endpoints = service.and_then(|_| client.cached(&ENDPOINTS, key)).filter(|it| !is_exempt(it));
        done(self.slices.sync(&as_controller_manager(client), &MANAGER, key, endpoints.as_ref().map(mirror)).await)
    }
}
