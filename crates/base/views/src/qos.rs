use crate::View;
use crate::core_v1::{PodSpec, ResourceRequirements};
use wherry_object::Quantity;

use crate::pod_totals::ResourceList;

/// The quality-of-service class, which only CPU and memory decide.
pub fn qos_class(spec: PodSpec<'_>) -> &'static str {
    match spec.resources().if_set() {
        Some(resources) => classify([resources].into_iter()),
        None => classify(
            spec.containers().iter().chain(spec.init_containers().iter()).map(|container| container.resources()),
        ),
    }
}

fn classify<'a>(all: impl Iterator<Item = ResourceRequirements<'a>>) -> &'static str {
    let positive =
        |list: ResourceList<'a>, name| list.get(name).map(|amount| amount.get()).filter(|amount| amount.sign() > 0);
    let (mut asks, mut all_limited, mut unrequested) = (false, true, [Quantity::default(); 2]);
    for resources in all {
        for (name, unrequested) in ["cpu", "memory"].into_iter().zip(&mut unrequested) {
            let (request, limit) = (positive(resources.requests(), name), positive(resources.limits(), name));
            asks |= request.is_some() || limit.is_some();
            all_limited &= limit.is_some();
            if all_limited {
                *unrequested += limit.unwrap_or_default() - request.unwrap_or_default();
            }
        }
    }
    match asks {
        false => "BestEffort",
        true if all_limited && unrequested.iter().all(Quantity::is_zero) => "Guaranteed",
        true => "Burstable",
    }
}
