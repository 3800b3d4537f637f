//! What a pod's status says of its claims and devices.

use std::collections::HashMap;

use wherry_views::core_v1::{Container, ContainerStatus, Pod, ResourceStatus};

use crate::checks::{Seen, distinct, forbid, limit_bytes, one_of, require_well_formed, under};
use crate::prelude::*;

const MAX_HEALTH_MESSAGE_BYTES: usize = 1024;

pub(super) fn validate(errs: &mut FieldErrors, release: Release, pod: Pod<'_>) {
    let (spec, status) = (pod.spec(), pod.status());
    validate_claim_statuses(errs, release, pod);
    validate_extended_claim(errs, release, pod);
    validate_allocations(errs, status.container_statuses(), spec.containers());
    validate_allocations(errs, status.init_container_statuses(), spec.init_containers());
    for container in status.ephemeral_container_statuses().iter() {
        forbid(errs, container.allocated_resources_status(), "must not be specified in container status");
    }
}

fn by_name<'a>(containers: impl Iterator<Item = Container<'a>>) -> HashMap<&'a str, Container<'a>> {
    containers.map(|container| (container.name().get(), container)).collect()
}

fn validate_claim_statuses(errs: &mut FieldErrors, release: Release, pod: Pod<'_>) {
    let claims: Seen<&str> = pod.spec().resource_claims().iter().map(|claim| claim.name().get()).collect();
    let mut reported = Seen::new();
    for status in pod.status().resource_claim_statuses().iter() {
        if !claims.contains(status.name().get()) {
            errs.invalid(status.name(), "must match the name of an entry in `spec.resourceClaims`");
        }
        if !reported.insert(status.name().get()) {
            errs.duplicate(status.name());
        }
        if let Some(claim) = status.resource_claim_name().opt() {
            let blamed = if release.is_at_least(Version::V1_36) { status.resource_claim_name() } else { status.name() };
            errs.invalid_each((blamed, claim), names::dns1123_subdomain(claim));
        }
    }
}

fn validate_extended_claim(errs: &mut FieldErrors, release: Release, pod: Pod<'_>) {
    let Some(claim) = pod.status().extended_resource_claim_status().if_set() else { return };
    let containers = by_name(pod.spec().init_containers().iter().chain(pod.spec().containers().iter()));
    if claim.request_mappings().is_empty() {
        errs.required(claim.request_mappings(), "at least one request mapping is required");
    }
    let counts_requests = release.is_at_least(Version::V1_35);
    let mut seen = Seen::new();
    for mapping in claim.request_mappings().iter() {
        let (container, resource, request) =
            (mapping.container_name(), mapping.resource_name(), mapping.request_name());
        match containers.get(container.get()) {
            None => errs.invalid(container, "must match the name of an entry in spec.initContainers.name or spec.containers.name"),
            Some(found) if found.resources().requests().contains_key(resource.get()) => {}
            Some(_) => errs.invalid(resource, "must match the extended resource name of an entry in spec.initContainers.resources.requests or spec.containers.resources.requests"),
        }
        errs.invalid_each((under(claim, "requestName"), request.get()), names::dns1123_label(request.get()));
        if !seen.insert((container.get(), resource.get(), counts_requests.then_some(request.get()))) {
            errs.duplicate(container);
            errs.duplicate(resource);
            if counts_requests {
                errs.duplicate(request);
            }
        }
    }
    require_well_formed(errs, claim.resource_claim_name(), names::dns1123_subdomain);
}

fn validate_allocations<'a>(
    errs: &mut FieldErrors,
    statuses: ListOf<'a, ContainerStatus<'a>>,
    containers: ListOf<'a, Container<'a>>,
) {
    if statuses.iter().all(|status| status.allocated_resources_status().is_empty()) {
        return;
    }
    let names = containers.iter().map(|container| (container.name().get(), allocatable_names(container)));
    let names = HashMap::<_, _>::from_iter(names);
    for status in statuses.iter() {
        for allocation in status.allocated_resources_status().iter() {
            let name = allocation.name();
            if names.get(status.name().get()).is_some_and(|known| !known.contains(name.get())) {
                errs.invalid(name, match name.get().starts_with("claim:") {
                    true => "must match one of the container's resource claims in a format 'claim:<claimName>/<request>' or 'claim:<claimName>' if request is empty",
                    false => "must match one of the container's resource requests",
                });
            }
            validate_health(errs, allocation);
        }
    }
}

fn allocatable_names(container: Container<'_>) -> std::collections::HashSet<String> {
    let claims = container.resources().claims().iter().map(|claim| match claim.request().get() {
        "" => format!("claim:{}", claim.name()),
        request => format!("claim:{}/{request}", claim.name()),
    });
    claims.chain(container.resources().requests().iter().map(|(name, _)| name.into())).collect()
}

fn validate_health(errs: &mut FieldErrors, allocation: ResourceStatus<'_>) {
    for resource in allocation.resources().iter() {
        one_of(errs, resource.health(), &["Healthy", "Unhealthy", "Unknown"]);
        if resource.message().opt() == Some("") {
            errs.required(resource.message(), "must be non-empty if specified");
        }
        limit_bytes(errs, resource.message(), MAX_HEALTH_MESSAGE_BYTES);
    }
    distinct(errs, allocation.resources().iter().map(|resource| resource.resource_id()));
}
