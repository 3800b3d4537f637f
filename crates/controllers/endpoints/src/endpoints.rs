//! One Endpoints object for each Service with a selector.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Key};
use wherry_cluster::resources::{PODS, SERVICES};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, rest_after_reading};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::Service;

use crate::backends::{Backend, Backends, selector};
use crate::groups::Groups;
use crate::{ENDPOINTS, as_controller_manager, done};

const NAME: &str = "endpoint-controller";
const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
const MOST_ADDRESSES: usize = 1000;

pub(crate) struct EndpointsController {
    pub backends: Arc<Backends>,
}

/// Pods with the same ports share a subset. Also says whether any were left out, which the unready ones are first.
fn subsets(service: Service<'_>, backends: &[Arc<Backend>]) -> (Value, bool) {
    let spec = service.spec();
    let takes_all = spec.publish_not_ready_addresses().get();
    let family = spec.ip_families().texts().next().unwrap_or("IPv4");
    let mut found = Vec::new();
    for pod in backends.iter().filter(|pod| takes_all || !pod.is_terminating) {
        let ports = pod.ports_for(service);
        let Some(ip) = pod.address(family).filter(|_| !ports.items().is_empty() || spec.ports().is_empty()) else {
            continue;
        };
        let mut address = value!({"ip": ip, "nodeName": &pod.node, "targetRef": &pod.reference});
        if let Some(hostname) = pod.hostname_in(service) {
            address.set("hostname", hostname);
        }
        found.push((if takes_all || pod.is_ready { "addresses" } else { "notReadyAddresses" }, ports, address));
    }
    found.sort_by(|(list, _, a), (other, _, b)| (list, a["ip"].text()).cmp(&(other, b["ip"].text())));
    let is_truncated = found.len() > MOST_ADDRESSES;
    let mut groups = Groups::default();
    for (list, ports, address) in found.into_iter().take(MOST_ADDRESSES) {
        groups.of(ports).push(value!([list, address]));
    }
    (groups.all.iter().map(|(ports, members)| subset(ports, members)).collect(), is_truncated)
}

fn subset(ports: &Value, members: &[Value]) -> Value {
    let mut subset = value!({});
    for member in members {
        subset.entry(member[0].text()).make_list().push(member[1].clone());
    }
    for mut port in ports.items().iter().cloned() {
        port.make_map().retain(|_, value| *value != "");
        subset.entry("ports").make_list().push(port);
    }
    subset
}

#[async_trait]
impl Controller for EndpointsController {
    type Key = Key;

    fn name(&self) -> &'static str {
        NAME
    }

    fn user(&self) -> User {
        User::of_account("kube-system", NAME)
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&SERVICES, &PODS, &ENDPOINTS])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        for resource in [&SERVICES, &ENDPOINTS] {
            queue.extend(cluster.cache(resource).snapshot().range(None, None).map(|it| it.key().clone()));
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(&PODS) {
            queue.extend(self.backends.concerned_by(event));
        } else if resource.is(&SERVICES) || event.kind == EventKind::Deleted {
            queue.add(event.object.key().clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let client = as_controller_manager(client);
        let present = client.cached(&ENDPOINTS, key);
        let Some(service) = client.cached(&SERVICES, key) else {
            // Others may be waiting for their Service. The server removes them together with one.
            if present.is_some_and(|it| it.labels().get(MANAGED_BY).is_some_and(|manager| *manager == NAME)) {
                return done(client.delete(&ENDPOINTS, key.clone(), value!({})).await);
            }
            return Ok(Progress::Done);
        };
        let Some(selector) = selector(&service) else { return Ok(Progress::Done) };
        let backends = self.backends.selected(&key.namespace, selector);
        let (subsets, is_truncated) = subsets(Service::of(&service), &backends);
        let mut labels = crate::labels_for(&service);
        labels.insert(MANAGED_BY, NAME);

        let new = || value!({"metadata": {"namespace": &key.namespace, "name": &key.name}});
        let mut wanted = present.clone().unwrap_or_else(new);
        let mut annotations = wanted.annotations().clone();
        match is_truncated {
            true => annotations.insert(OVER_CAPACITY, "truncated"),
            false => annotations.remove(OVER_CAPACITY),
        };
        let is_as_wanted = wanted["subsets"].items() == subsets.items()
            && *wanted.labels() == labels
            && *wanted.annotations() == annotations;
        wanted.set("subsets", subsets);
        wanted.metadata_mut().insert("labels", labels);
        wanted.metadata_mut().insert("annotations", annotations);
        let outcome = match present {
            Some(_) if is_as_wanted => Ok(()),
            Some(_) => client.update(&ENDPOINTS, wanted).await.map(drop),
            None => client.create(&ENDPOINTS, wanted).await.map(drop),
        };
        rest_after_reading(backends.len()).await;
        done(outcome)
    }
}
