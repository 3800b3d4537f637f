//! What pods, services and claims use besides their count.

use std::collections::{BTreeMap, BTreeSet};

use wherry_object::time::{SignedDuration, Timestamp};
use wherry_object::{Quantity, QuantityFormat, Value, format_str, gofmt};
use wherry_views::View;
use wherry_views::core_v1::{PersistentVolumeClaim, Pod, Service};
use wherry_views::pod_totals::{self, Side};

use crate::Amounts;
use crate::evaluator::{DEVICES, PODS, STORAGE_CLASS, VOLUME_CLAIMS};
use crate::extended::IMPLICIT;

/// The most devices that one claim can be given, and so the price of asking for all.
const MOST_DEVICES: i64 = 32;

/// Whether a resource is a device or the like, rather than one that Kubernetes knows.
pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// When a pod that is stuck in deletion stops counting.
pub(crate) fn release_time(pod: &Value) -> Option<Timestamp> {
    let metadata = Pod::of(pod).metadata();
    let grace = SignedDuration::from_secs(metadata.deletion_grace_period_seconds().opt()?);
    metadata.deletion_timestamp().opt()?.checked_add(grace).ok()
}

pub(crate) fn of_pod(used: &mut Amounts, object: &Value, now: Timestamp) {
    let pod = Pod::of(object);
    if matches!(pod.status().phase().get(), "Failed" | "Succeeded") || release_time(object).is_some_and(|at| at < now) {
        return;
    }
    used.add(PODS, 1.into());
    let is_standard = |name: &str| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    for (name, amount) in pod_totals::held(pod, Side::Requests) {
        let has_bare_name = is_standard(&name) || name.starts_with("hugepages-");
        if has_bare_name || is_extended(&name) || name.starts_with(IMPLICIT) {
            used.add(format_str!("requests.{name}"), amount);
        }
        if has_bare_name {
            used.add(name, amount);
        }
    }
    for (name, amount) in pod_totals::held(pod, Side::Limits).into_iter().filter(|(name, _)| is_standard(name)) {
        used.add(format_str!("limits.{name}"), amount);
    }
}

/// A quota on CPU or memory needs every container to state it, unless the pod states its resources as a whole.
pub(crate) fn unstated<'a>(pod: &Value, limited: impl Iterator<Item = &'a str>) -> Option<String> {
    let spec = Pod::of(pod).spec();
    if pod_totals::has_pod_resources(spec) {
        return None;
    }
    let mut missing = BTreeMap::<_, BTreeSet<_>>::new();
    for name in limited {
        let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
        for container in spec.containers().iter().chain(spec.init_containers().iter()) {
            if matches!(resource, "cpu" | "memory") && container.resources().raw()[side].get(resource).is_none() {
                missing.entry(name).or_default().insert(container.name().get());
            }
        }
    }
    let each = missing.iter().map(|(name, containers)| format!("{name} for: {}", gofmt::join(containers, ",")));
    (!missing.is_empty()).then(|| format!("must specify {}", gofmt::join(each, "; ")))
}

pub(crate) fn of_service(used: &mut Amounts, service: &Value) {
    let spec = Service::of(service).spec();
    let node_ports = match spec.type_().get() {
        "LoadBalancer" if spec.allocate_load_balancer_node_ports().opt() == Some(false) => {
            spec.ports().iter().filter(|port| port.node_port().get() != 0).count()
        }
        "LoadBalancer" | "NodePort" => spec.ports().len(),
        _ => 0,
    };
    used.add("services.nodeports", (node_ports as i64).into());
    used.add("services.loadbalancers", i64::from(spec.type_() == "LoadBalancer").into());
}

pub(crate) fn of_volume_claim(used: &mut Amounts, object: &Value) {
    let claim = PersistentVolumeClaim::of(object);
    let sizes = [claim.spec().resources().requests(), claim.status().allocated_resources()];
    let whole = |size: Quantity| {
        size.as_int().map_or(Quantity::from(size.value()).with_format(QuantityFormat::Binary), |_| size)
    };
    let size = sizes.into_iter().filter_map(|sizes| sizes.get("storage")).map(|size| whole(size.get())).max();
    let class = claim.storage_class();
    if let Some(class) = class {
        used.add(format_str!("{class}{STORAGE_CLASS}{VOLUME_CLAIMS}"), 1.into());
    }
    if let Some(size) = size {
        used.add("requests.storage", size);
        class.inspect(|class| used.add(format_str!("{class}{STORAGE_CLASS}requests.storage"), size));
    }
}

pub(crate) fn of_device_claim(used: &mut Amounts, claim: &Value) {
    for request in claim["spec"]["devices"]["requests"].items() {
        // Only one of the alternatives is granted, so each class is charged for its largest.
        let mut most = Amounts::default();
        for option in request["firstAvailable"].items().iter().chain(request.get("exactly")) {
            let count = if option["allocationMode"] == "All" { Some(MOST_DEVICES) } else { option["count"].as_int() };
            most.raise(format_str!("{}{DEVICES}", option["deviceClassName"].text()), count.unwrap_or(0).into());
        }
        used.add_all(&most);
    }
}
