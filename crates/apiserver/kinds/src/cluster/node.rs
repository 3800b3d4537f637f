use std::collections::{BTreeSet, HashSet};

use wherry_object::net::Cidr;
use wherry_views::core_v1::{Node, NodeMut, NodeSpec, NodeStatus};

use super::node_annotations::{validate_node_annotations, validate_taints};
use super::node_features::validate_declared_features;
use crate::addresses::refuse_ambiguous;
use crate::addresses::{spans_both_families, validate_legacy_cidr, warn_about_cidr};
use crate::cells::text_or;
use crate::pod::resources::{round_resource_list, validate_quantity};
use crate::prelude::*;

const INFO: &str = "io.k8s.api.core.v1.NodeSystemInfo";
const ADDRESSES: Description = Description::Field("io.k8s.api.core.v1.NodeStatus", "addresses");

pub(super) struct Nodes(pub Release);

impl Strategy for Nodes {
    type View<'a> = Node<'a>;
    type Edit<'a> = NodeMut<'a>;

    const TRAITS: Traits = Traits { gating: wherry_registry::Gating::NotInSubresources, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const CREATES_WITH_STATUS: bool = true;
    const FIELDS: &'static [&'static str] = &["spec.unschedulable"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Status", "string", Description::text("Whether the node is ready and takes pods")),
        Column::new("Roles", "string", Description::text("The roles that its labels give it")),
        Column::AGE,
        Column::new("Version", "string", Description::Field(INFO, "kubeletVersion")),
        Column::wide("Internal-IP", "string", ADDRESSES),
        Column::wide("External-IP", "string", ADDRESSES),
        Column::wide("OS-Image", "string", Description::Field(INFO, "osImage")),
        Column::wide("Kernel-Version", "string", Description::Field(INFO, "kernelVersion")),
        Column::wide("Container-Runtime", "string", Description::Field(INFO, "containerRuntimeVersion")),
    ];

    fn apply_defaults(&self, mut node: NodeMut<'_>) {
        let mut status = node.status().ensure();
        round_resource_list(status.capacity());
        round_resource_list(status.allocatable());
        let capacity = status.view().capacity().raw().clone();
        status.allocatable().default(capacity);

        // Where the two fields disagree, the older one wins.
        let mut spec = node.spec().ensure();
        let (single, first) = (spec.view().pod_cidr().raw().clone(), spec.view().pod_cidrs().raw()[0].clone());
        if single.is_null() {
            spec.pod_cidr().set(first);
        } else if single != first {
            spec.pod_cidrs().set(value!([single]));
        }
    }

    fn prepare(&self, _: &Call<'_>, mut node: NodeMut<'_>, _: Option<Node<'_>>) {
        // Dynamic kubelet configuration is gone.
        node.spec().ensure().config_source().clear();
        node.status().ensure().config().clear();
    }

    fn validate(&self, errs: &mut FieldErrors, node: Node<'_>, old: Option<Node<'_>>) {
        refuse_ambiguous(errs, self.0, (node, old), |node| node.spec().pod_cidrs().iter());
        validate_declared_features(errs, node.status().declared_features());
        validate_node(errs, node);
        validate_swap(errs, node.status());
        validate_pod_cidrs(errs, node.spec().pod_cidrs());
        if let Some(old) = old {
            validate_distinct_addresses(errs, node.status());
            validate_spec_change(errs, node.spec(), old.spec());
        }
    }

    fn warn(&self, call: &Call<'_>, node: Node<'_>, _: Option<Node<'_>>) {
        if node.spec().external_id().is_set() {
            call.warn("spec.externalID: this field is deprecated, and is unused by Kubernetes");
        }
        node.spec().pod_cidrs().iter().for_each(|cidr| warn_about_cidr(call, cidr));
    }

    fn prepare_status(&self, _: &Call<'_>, mut node: NodeMut<'_>, _: Node<'_>) {
        node.status().ensure().config().clear();
    }

    fn validate_status(&self, errs: &mut FieldErrors, node: Node<'_>, _: Node<'_>) {
        validate_declared_features(errs, node.status().declared_features());
        validate_node(errs, node);
        validate_distinct_addresses(errs, node.status());
    }

    fn row(&self, node: Node<'_>, now: Timestamp) -> Row {
        let (status, info) = (node.status(), node.status().node_info());
        let readiness = match status.conditions().iter().rfind(|condition| condition.type_() == "Ready") {
            Some(ready) if ready.status() == "True" => "Ready",
            Some(_) => "NotReady",
            None => "Unknown",
        };
        let address = |kind: &str| {
            status.addresses().iter().find(|it| it.type_() == kind).map_or("<none>", |it| it.address().get())
        };
        row![
            node.raw().name(),
            format!("{readiness}{}", if node.spec().unschedulable().get() { ",SchedulingDisabled" } else { "" }),
            text_or(gofmt::join(roles(node), ","), "<none>"),
            age(node.raw(), now),
            info.kubelet_version().get(),
            address("InternalIP"),
            address("ExternalIP"),
            text_or(info.os_image().get(), "<unknown>"),
            match text_or(info.kernel_version().get(), "<unknown>") {
                kernel if info.architecture().is_empty() || !self.0.is_at_least(Version::V1_36) => kernel,
                kernel => format!("{kernel} ({})", info.architecture()),
            },
            text_or(info.container_runtime_version().get(), "<unknown>"),
        ]
    }
}

fn roles(node: Node<'_>) -> BTreeSet<&str> {
    let roles = node.metadata().labels().iter().filter_map(|(key, value)| match key {
        "kubernetes.io/role" => Some(value.get()),
        _ => key.strip_prefix("node-role.kubernetes.io/"),
    });
    roles.filter(|role| !role.is_empty()).collect()
}

fn validate_node(errs: &mut FieldErrors, node: Node<'_>) {
    validate_node_annotations(errs, node.metadata().annotations());
    if node.spec().taints().is_set() {
        validate_taints(errs, node.spec().taints().at(&FieldPath::new("metadata.taints")));
    }
    for list in [node.status().capacity(), node.status().allocatable()] {
        for (name, amount) in list.iter() {
            validate_quantity(errs, list.field_path().child(name), name, amount.get());
        }
    }
}

fn validate_swap(errs: &mut FieldErrors, status: NodeStatus<'_>) {
    let swap = status.node_info().swap().capacity();
    if matches!(swap.opt(), Some(..=0)) {
        errs.invalid(("status.nodeSwapStatus.capacity", swap.get()), "must be greater than 0");
    }
}

fn validate_pod_cidrs<'a>(errs: &mut FieldErrors, cidrs: ListOf<'a, Text<'a>>) {
    for cidr in cidrs.iter() {
        validate_legacy_cidr(errs, cidr, cidr.get());
    }
    if cidrs.len() > 1 {
        if let Some((at, bad)) = cidrs.texts().enumerate().find(|(_, text)| Cidr::parse_sloppy(text).is_none()) {
            errs.internal(cidrs, format_args!("invalid PodCIDRs. failed to check with dual stack with error:invalid CIDR[{at}]: <nil> (invalid CIDR address: {bad})"));
        }
        if cidrs.len() > 2 || spans_both_families(cidrs) != Some(true) {
            errs.invalid(cidrs, "may specify no more than one CIDR for each IP family");
        }
    }
}

fn validate_distinct_addresses(errs: &mut FieldErrors, status: NodeStatus<'_>) {
    let mut seen = HashSet::new();
    for address in status.addresses().iter().filter(|it| !seen.insert((it.type_().get(), it.address().get()))) {
        errs.duplicate(address);
    }
}

fn validate_spec_change(errs: &mut FieldErrors, spec: NodeSpec<'_>, old: NodeSpec<'_>) {
    if old.pod_cidrs().is_set() && !spec.pod_cidrs().same_as(old.pod_cidrs()) {
        errs.forbidden(spec.pod_cidrs(), "node updates may not change podCIDR except from \"\" to valid");
    }
    if old.provider_id().is_set() && !spec.provider_id().same_as(old.provider_id()) {
        errs.forbidden(spec.provider_id(), "node updates may not change providerID except from \"\" to valid");
    }
    if !spec.external_id().same_as(old.external_id()) {
        errs.forbidden(spec.external_id(), "may not be updated");
    }
}
