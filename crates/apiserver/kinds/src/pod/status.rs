use std::collections::HashMap;

use wherry_object::{FieldErrors, Str, names, net};
use wherry_release::{Gate, Release, Version};
use wherry_validation::validate_immutable;
use wherry_views::core_v1::{Pod, PodIP, PodMut};
use wherry_views::{Int, ListOf, View};

use crate::addresses::refuse_ambiguous;
use crate::checks::{Seen, empty_or_well_formed, legacy_ip, under};

pub(super) fn is_finished(pod: Pod<'_>) -> bool {
    matches!(pod.status().phase().get(), "Succeeded" | "Failed")
}

pub(super) fn prepare_status(release: Release, mut pod: PodMut<'_>, old: Pod<'_>) {
    let mut metadata = pod.metadata().ensure();
    metadata.deletion_timestamp().clear();
    // Some old kubelets garble them.
    metadata.owner_references().copy_from(old.metadata().owner_references());
    let (mut status, old) = (pod.status().ensure(), old.status());
    // Clients that don't know these fields must not wipe them.
    status.qos_class().default(old.qos_class().get());
    status.observed_generation().default(old.observed_generation().get());
    let mut generations: HashMap<&str, Vec<i64>> = HashMap::new();
    for condition in old.conditions().iter().rev() {
        generations.entry(condition.type_().get()).or_default().push(condition.observed_generation().get());
    }
    for mut condition in status.conditions().iter_mut() {
        let kind = Str::new(condition.view().type_().get());
        let generation = generations.get_mut(kind.as_str()).and_then(Vec::pop);
        condition.observed_generation().default(generation.unwrap_or(0));
    }
    if !status.view().resource_claim_statuses().is_set() && release.is_at_least(Version::V1_37) {
        status.resource_claim_statuses().copy_from(old.resource_claim_statuses());
    }
}

pub(super) fn validate_status(errs: &mut FieldErrors, release: Release, pod: Pod<'_>, old_pod: Pod<'_>) {
    let (spec, status, old) = (pod.spec(), pod.status(), old_pod.status());
    for condition in status.conditions().iter() {
        validate_generation(errs, condition.observed_generation());
        let kind = condition.type_().get();
        errs.invalid_each((under(condition, "Type"), kind), names::qualified_name(kind));
    }
    if !status.nominated_node_name().same_as(old.nominated_node_name()) {
        empty_or_well_formed(errs, status.nominated_node_name(), names::dns1123_subdomain);
        if !spec.node_name().is_empty() && release.has(Gate::ClearingNominatedNodeNameAfterBinding) {
            crate::checks::forbid(
                errs,
                status.nominated_node_name(),
                "may not be set on pods that are already bound to a node",
            );
        }
    }
    validate_generation(errs, status.observed_generation());
    validate_immutable(errs, status.qos_class(), old.qos_class());
    super::restarts::validate_restarts(errs, pod, old_pod);
    super::status_resources::validate(errs, release, pod);
    refuse_ambiguous(errs, release, (status, Some(old)), |it| it.pod_ips().iter().map(|it| it.ip()));
    refuse_ambiguous(errs, release, (status, Some(old)), |it| it.host_ips().iter().map(|it| it.ip()));
    validate_addresses(errs, status.pod_ips(), old.pod_ips());
    let (host, hosts) = (status.host_ip(), status.host_ips());
    if !hosts.is_empty() && hosts.item(0).ip() != host.get() {
        errs.invalid(hosts.item(0).ip(), "must be equal to `hostIP`");
    }
    validate_addresses(errs, hosts.cast(), old.host_ips().cast());
    for container in
        [status.container_statuses(), status.init_container_statuses(), status.ephemeral_container_statuses()]
            .into_iter()
            .flat_map(|list| list.iter())
    {
        let Some(user) = container.user().linux().if_set() else { continue };
        if spec.os().name() == "windows" {
            errs.forbidden(user, "cannot be set for a windows pod");
            continue;
        }
        for id in [user.uid(), user.gid()].into_iter().chain(user.supplemental_groups().iter()) {
            let most = if release.is_at_least(Version::V1_37) && id.raw() == user.uid().raw() {
                u32::MAX
            } else {
                i32::MAX.unsigned_abs()
            };
            errs.invalid_each(id, names::in_range(id.get(), 0, most.into()));
        }
    }
}

fn validate_generation(errs: &mut FieldErrors, generation: Int<'_>) {
    if generation.get() < 0 {
        errs.invalid(generation, "must be a non-negative integer");
    }
}

fn validate_addresses<'a>(errs: &mut FieldErrors, addresses: ListOf<'a, PodIP<'a>>, old: ListOf<'a, PodIP<'a>>) {
    let known: Seen<&str> = old.iter().map(|address| address.ip().get()).collect();
    for address in addresses.iter().filter(|address| !known.contains(address.ip().get())) {
        errs.invalid_each((address, address.ip().get()), legacy_ip(address.ip().get()));
    }
    if addresses.len() < 2 {
        return;
    }
    let families: Option<Vec<bool>> = addresses
        .iter()
        .map(|address| net::parse_ip_sloppy(address.ip().get()).map(|ip| ip.to_canonical().is_ipv4()))
        .collect();
    if families.is_none() {
        let mut texts = addresses.iter().map(|address| address.ip().get()).enumerate();
        let (index, bad) = texts.find(|(_, ip)| net::parse_ip_sloppy(ip).is_none()).unwrap_or_default();
        errs.internal(addresses, format_args!("failed to check for dual stack with error:invalid IP[{index}]: {bad}"));
    }
    if !matches!(families.as_deref(), Some([first, second]) if first != second) {
        errs.invalid(addresses, "may specify no more than one IP for each IP family");
    }
}
