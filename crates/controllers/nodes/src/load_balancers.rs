//! Gives an address to each load balancer that names no class.

use async_trait::async_trait;
use wherry_cache::{Event, Key, Object};
use wherry_cluster::resources::SERVICES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::Service;

use crate::{addresses, done};

pub(crate) struct LoadBalancers;

fn key_if_concerned(service: &Object) -> Option<Key> {
    service.mentions("\"LoadBalancer\"").then(|| service.key().clone())
}

/// None for a Service that is someone else's to serve, or that has an address.
fn missing_addresses(service: Service<'_>) -> Option<Vec<String>> {
    let (spec, ingress) = (service.spec(), service.status().load_balancer().ingress());
    if spec.type_() != "LoadBalancer" || spec.load_balancer_class().is_set() || service.raw().is_deleting() {
        return None;
    }
    let own = || spec.cluster_ips().texts().filter_map(|it| it.parse().ok()).map(addresses::load_balancer).collect();
    match spec.load_balancer_ip().get().parse::<std::net::IpAddr>() {
        Ok(wanted) => Some(vec![wanted.to_string()]).filter(|it| ingress.item(0).ip() != it[0].as_str()),
        Err(_) => ingress.is_empty().then(own),
    }
}

#[async_trait]
impl Controller for LoadBalancers {
    type Key = Key;

    fn name(&self) -> &'static str {
        "service-controller"
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&SERVICES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        queue.extend(cluster.cache(&SERVICES).snapshot().range(None, None).filter_map(|it| key_if_concerned(it)));
    }

    fn react(&self, _: &ApiResource, event: &Event, queue: &Queue<Key>) {
        queue.extend(key_if_concerned(&event.object));
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let mut service = client.cached(&SERVICES, key).unwrap_or_default();
        let Some(addresses) = missing_addresses(Service::of(&service)) else { return Ok(Progress::Done) };
        let ingress = Value::from_iter(addresses.iter().map(|address| value!({"ip": address, "ipMode": "VIP"})));
        service.entry("status").set("loadBalancer", value!({"ingress": ingress}));
        done(client.update_status(&SERVICES, service).await)
    }
}
