//! Services, their addresses and ports, and Endpoints.

mod allocation;
mod builtin;
mod endpoints;
mod external_name;
mod families;
mod strategy;
mod transitions;
mod validation;

pub(crate) use allocation::AddressKeeper;
pub use allocation::repair_allocations;
pub use builtin::{keep_announcing, seeds};
use wherry_registry::Kind;
use wherry_views::core_v1::ServiceSpec;

use crate::prelude::*;

pub(crate) const PROXY_VERBS: &[&str] = &["create", "delete", "get", "patch", "update"];

/// The `clusterIP` of a headless Service.
const NO_IP: &str = "None";

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let mut endpoints =
        Resource::stored(&context.store, "endpoints", endpoints::EndpointSets(context.settings.release))
            .namespaced()
            .short_names(&["ep"]);
    endpoints.deprecation = Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice".into());
    let services = Resource::stored(&context.store, "services", strategy::Services(context.settings.release))
        .namespaced()
        .short_names(&["svc"])
        .category("all")
        .with_connection("proxy", Kind::of_options("ServiceProxyOptions"), PROXY_VERBS)
        .with_hooks(allocation::Allocator::new(context))
        .with_hooks(builtin::Restorer(context.settings.clone()));
    let hidden = external_name::HiddenPolicy(services.kind.schema.clone());
    vec![endpoints, services.with_converter(hidden)]
}

/// What a Service's type, together with a few other fields, entitles it to.
trait Exposure: Copy {
    fn is_external_name(self) -> bool;
    fn is_load_balancer(self) -> bool;
    fn is_headless(self) -> bool;
    fn is_externally_accessible(self) -> bool;
    fn may_have_node_ports(self) -> bool;
    /// Whether a port that names no node port is given one.
    fn gets_node_ports(self) -> bool;
    fn needs_health_check(self) -> bool;
}

impl Exposure for ServiceSpec<'_> {
    fn is_external_name(self) -> bool {
        self.type_() == "ExternalName"
    }

    fn is_load_balancer(self) -> bool {
        self.type_() == "LoadBalancer"
    }

    fn is_headless(self) -> bool {
        self.cluster_ips().texts().eq([NO_IP])
    }

    fn is_externally_accessible(self) -> bool {
        self.may_have_node_ports() || self.type_() == "ClusterIP" && !self.external_ips().is_empty()
    }

    fn may_have_node_ports(self) -> bool {
        self.type_() == "NodePort" || self.is_load_balancer()
    }

    fn gets_node_ports(self) -> bool {
        self.type_() == "NodePort" || self.is_load_balancer() && self.allocate_load_balancer_node_ports().get()
    }

    fn needs_health_check(self) -> bool {
        self.is_load_balancer() && self.external_traffic_policy() == "Local"
    }
}
