//! The EndpointSlices of a Service with a selector.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, Key, Object, Snapshot};
use wherry_cluster::resources::{NODES, PODS, SERVICES};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, rest_after_reading};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::Service;

use crate::backends::{Backend, Backends, selector};
use crate::groups::Groups;
use crate::slices::{Manager, Slices, Wanted, shape};
use crate::{ENDPOINT_SLICES, as_controller_manager, done, labels_for};

const MANAGER: Manager = Manager { label: "endpointslice-controller.k8s.io", slice_size: 100 };

pub(crate) struct EndpointSliceController {
    pub backends: Arc<Backends>,
    pub slices: Arc<Slices>,
}

fn zone_of(node: &Object) -> Option<&str> {
    node.attributes().label("topology.kubernetes.io/zone").filter(|zone| !zone.is_empty())
}

fn endpoint(service: Service<'_>, pod: &Backend, address: String, zone: Option<&str>) -> Value {
    let is_ready = service.spec().publish_not_ready_addresses().get() || pod.is_ready && !pod.is_terminating;
    let conditions = value!({"ready": is_ready, "serving": pod.is_ready, "terminating": pod.is_terminating});
    let mut endpoint = value!({"addresses": [address], "conditions": conditions, "targetRef": &pod.reference});
    let node = Some(&*pod.node).filter(|node| !node.is_empty());
    for (field, text) in [("nodeName", node), ("zone", zone), ("hostname", pod.hostname_in(service).map(|it| &**it))] {
        if let Some(text) = text {
            endpoint.set(field, text);
        }
    }
    let hints = match service.spec().traffic_distribution().get() {
        "PreferClose" | "PreferSameZone" if is_ready => vec![("forZones", zone)],
        "PreferSameNode" if is_ready => vec![("forZones", zone), ("forNodes", node)],
        _ => Vec::new(),
    };
    for (field, name) in hints {
        if let Some(name) = name {
            endpoint.entry("hints").set(field, value!([{"name": name}]));
        }
    }
    endpoint
}

fn groups(service: Service<'_>, backends: &[Arc<Backend>], nodes: &Snapshot) -> Groups {
    let mut groups = Groups::default();
    for family in service.spec().ip_families().texts() {
        let before = groups.all.len();
        for pod in backends {
            let node = nodes.get("", &pod.node);
            if let Some(address) = pod.address(family)
                && (node.is_some() || service.spec().publish_not_ready_addresses().get())
            {
                let endpoint = endpoint(service, pod, address, node.and_then(|node| zone_of(node)));
                groups.of(shape(family, &pod.ports_for(service))).push(endpoint);
            }
        }
        if groups.all.len() == before {
            groups.of(shape(family, Value::null()));
        }
    }
    groups
}

#[async_trait]
impl Controller for EndpointSliceController {
    type Key = Key;

    fn name(&self) -> &'static str {
        "endpointslice-controller"
    }

    fn user(&self) -> User {
        User::of_account("kube-system", self.name())
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&SERVICES, &PODS, &NODES, &ENDPOINT_SLICES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        queue.extend(cluster.cache(&SERVICES).snapshot().range(None, None).map(|it| it.key().clone()));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(&PODS) {
            queue.extend(self.backends.concerned_by(event));
        } else if resource.is(&SERVICES) {
            queue.add(event.object.key().clone());
        } else if resource.is(&ENDPOINT_SLICES) {
            queue.extend(MANAGER.services_of(event));
        } else if event.previous.as_ref().is_none_or(|before| zone_of(before) != zone_of(&event.object)) {
            queue.resurvey();
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        // The garbage collector takes the slices of a Service that is gone.
        let Some(service) = client.cached(&SERVICES, key).filter(|it| !it.is_deleting()) else {
            return Ok(Progress::Done);
        };
        let Some(selector) = selector(&service) else { return Ok(Progress::Done) };
        let backends = self.backends.selected(&key.namespace, selector);
        let groups = groups(Service::of(&service), &backends, &client.cluster.cache(&NODES).snapshot());
        let wanted = Wanted { owner: &service, labels: labels_for(&service), annotations: None, groups };
        let outcome = self.slices.sync(&as_controller_manager(client), &MANAGER, key, Some(wanted)).await;
        rest_after_reading(backends.len()).await;
        done(outcome)
    }
}
