use wherry_views::core_v1::{Service, ServiceMut, ServicePort, ServiceSpecMut};

use super::validation::{TOPOLOGY_HINTS, TOPOLOGY_MODE};
use super::{Exposure, allocation, transitions, validation};
use crate::addresses::refuse_ambiguous;
use crate::addresses::{warn_about_cidr, warn_about_ip};
use crate::cells::{balancer_addresses, text_or};
use crate::checks::unset_or_one_of;
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.core.v1.ServiceSpec";
const AFFINITY_SECONDS: i64 = 3 * 60 * 60;

pub(super) struct Services(pub Release);

impl Strategy for Services {
    type View<'a> = Service<'a>;
    type Edit<'a> = ServiceMut<'a>;

    const TRAITS: Traits =
        Traits { name: NameRule::Dns1035Label, create_on_update: true, returns_deleted: true, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const FIELDS: &'static [&'static str] = &["spec.clusterIP", "spec.type"];
    const PRIVATE_FIELDS: &'static [&'static str] = &[allocation::HOLDINGS_FIELD];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Type", "string", Description::Field(SPEC, "type")),
        Column::new("Cluster-IP", "string", Description::Field(SPEC, "clusterIP")),
        Column::new("External-IP", "string", Description::Field(SPEC, "externalIPs")),
        Column::new("Port(s)", "string", Description::Field(SPEC, "ports")),
        Column::AGE,
        Column::wide("Selector", "string", Description::Field(SPEC, "selector")),
    ];

    fn traits(&self) -> &Traits {
        const RELAXED: Traits = Traits { name: NameRule::Label, ..Services::TRAITS };
        if self.0.has(Gate::RelaxedServiceNameValidation) { &RELAXED } else { &Self::TRAITS }
    }

    fn apply_defaults(&self, mut service: ServiceMut<'_>) {
        default_spec(service.spec().ensure());
        if service.view().spec().is_load_balancer() {
            for mut point in service.status().ensure().load_balancer().ensure().ingress().iter_mut() {
                if !point.view().ip().is_empty() {
                    point.ip_mode().default("VIP");
                }
            }
        }
    }

    fn prepare(&self, _: &Call<'_>, mut service: ServiceMut<'_>, old: Option<Service<'_>>) {
        let Some(old) = old else { return };
        transitions::drop_fields_of_former_type(service.spec().ensure(), old.spec());
        if !service.view().spec().is_load_balancer() {
            service.status().ensure().load_balancer().clear();
        }
    }

    fn validate(&self, errs: &mut FieldErrors, service: Service<'_>, old: Option<Service<'_>>) {
        let (specs, ranges) =
            ((service.spec(), old.map(Service::spec)), FieldPath::new("spec.LoadBalancerSourceRanges"));
        refuse_ambiguous(errs, self.0, specs, |spec| spec.external_ips().iter());
        refuse_ambiguous(errs, self.0, specs, |spec| spec.load_balancer_source_ranges().at(&ranges).iter());
        if self.0.has(Gate::PreferSameTrafficDistribution) {
            unset_or_one_of(
                errs,
                service.spec().traffic_distribution(),
                &["PreferClose", "PreferSameZone", "PreferSameNode"],
            );
        } else {
            unset_or_one_of(errs, service.spec().traffic_distribution(), &["PreferClose"]);
        }
        if let Some(old) = old {
            transitions::validate_change(errs, service.spec(), old.spec());
        }
        validation::validate_service(errs, service);
    }

    fn warn(&self, call: &Call<'_>, service: Service<'_>, _: Option<Service<'_>>) {
        let spec = service.spec();
        if service.metadata().annotations().contains_key(TOPOLOGY_HINTS) {
            call.warn(format!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"));
        }
        spec.cluster_ips().iter().for_each(|ip| warn_about_ip(call, ip));
        if spec.is_headless() {
            let fields = [
                ("loadBalancerIP", spec.load_balancer_ip().is_set()),
                ("externalIPs", spec.external_ips().is_set()),
                ("SessionAffinity", spec.session_affinity() != "None"),
            ];
            for (name, _) in fields.iter().filter(|(_, is_set)| *is_set) {
                call.warn(format!("spec.{name} is ignored for headless services"));
            }
        }
        spec.external_ips().iter().chain([spec.load_balancer_ip()]).for_each(|ip| warn_about_ip(call, ip));
        let is_routed = spec.cluster_ip() != "None" && !spec.is_external_name();
        if is_routed && !spec.external_ips().is_empty() && self.0.is_at_least(Version::V1_36) {
            call.warn("spec.externalIPs is deprecated and may no longer be implemented in some clusters");
        }
        if spec.traffic_distribution() == "PreferClose" && self.0.is_at_least(Version::V1_35) {
            call.warn("spec.trafficDistribution: \"PreferClose\" is deprecated; use \"PreferSameZone\"");
        }
        spec.load_balancer_source_ranges().iter().for_each(|range| warn_about_cidr(call, range));
        if spec.is_external_name() && !spec.external_ips().is_empty() {
            call.warn("spec.externalIPs is ignored when spec.type is \"ExternalName\"");
        }
        if !spec.is_external_name() && !spec.external_name().is_empty() {
            call.warn("spec.externalName is ignored when spec.type is not \"ExternalName\"");
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, service: Service<'_>, old: Service<'_>) {
        refuse_ambiguous(errs, self.0, (service, Some(old)), |it| {
            it.status().load_balancer().ingress().iter().map(|it| it.ip())
        });
        validation::validate_balancer_status(errs, service);
    }

    fn warn_status(&self, call: &Call<'_>, service: Service<'_>, _: Service<'_>) {
        service
            .status()
            .load_balancer()
            .ingress()
            .iter()
            .for_each(|point| warn_about_ip(call, point.ip().at(&point.field_path())));
    }

    fn field(&self, service: Service<'_>, name: &str) -> Option<Str> {
        (name == allocation::HOLDINGS_FIELD).then(|| gofmt::join(allocation::holdings(service.spec()), " ").into())
    }

    fn row(&self, service: Service<'_>, now: Timestamp) -> Row {
        let spec = service.spec();
        let selector = spec.selector().iter().map(|(key, value)| format!("{key}={value}"));
        row![
            service.raw().name(),
            spec.type_().get(),
            text_or(spec.cluster_ip().get(), "<none>"),
            external_address(service),
            text_or(gofmt::join(spec.ports().iter().map(describe_port), ","), "<none>"),
            age(service.raw(), now),
            text_or(gofmt::join(selector, ","), "<none>"),
        ]
    }
}

fn default_spec(mut spec: ServiceSpecMut<'_>) {
    spec.session_affinity().default("None");
    if spec.view().session_affinity() == "None" {
        spec.session_affinity_config().clear();
    } else if spec.view().session_affinity() == "ClientIP" {
        spec.session_affinity_config().ensure().client_ip().ensure().timeout_seconds().default(AFFINITY_SECONDS);
    }
    spec.type_().default("ClusterIP");
    for mut port in spec.ports().iter_mut() {
        let number = port.view().port().get();
        port.protocol().default("TCP");
        port.target_port().default(number);
    }
    if spec.view().is_externally_accessible() {
        spec.external_traffic_policy().default("Cluster");
    }
    if spec.view().type_() == "ClusterIP" || spec.view().may_have_node_ports() {
        spec.internal_traffic_policy().default("Cluster");
    }
    if spec.view().is_load_balancer() {
        spec.allocate_load_balancer_node_ports().default(true);
    }
}

fn external_address(service: Service<'_>) -> String {
    let spec = service.spec();
    if spec.is_external_name() {
        return spec.external_name().to_string();
    }
    let balanced = balancer_addresses(service.status().load_balancer().ingress().raw());
    let addresses = gofmt::join(balanced.chain(spec.external_ips().texts()), ",");
    text_or(addresses, if spec.is_load_balancer() { "<pending>" } else { "<none>" })
}

fn describe_port(port: ServicePort<'_>) -> String {
    match port.node_port().get() {
        ..=0 => format!("{}/{}", port.port().get(), port.protocol()),
        node_port => format!("{}:{node_port}/{}", port.port().get(), port.protocol()),
    }
}
