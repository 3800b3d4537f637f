//! Which names of a quota each resource answers to.

use wherry_object::time::Timestamp;
use wherry_object::{Quantity, Value, format_str};

use crate::extended::{ExtendedResources, IMPLICIT};
use crate::{Amounts, usage};

pub(crate) const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
pub(crate) const DEVICES: &str = ".deviceclass.resource.k8s.io/devices";
pub(crate) const PODS: &str = "pods";
pub(crate) const SERVICES: &str = "services";
pub(crate) const VOLUME_CLAIMS: &str = "persistentvolumeclaims";
pub(crate) const DEVICE_CLAIMS: &str = "resourceclaims.resource.k8s.io";
/// These are also counted under their bare name.
const ALIASED: [&str; 6] =
    ["configmaps", "replicationcontrollers", "resourcequotas", "secrets", SERVICES, VOLUME_CLAIMS];
const UNCOUNTED: [&str; 2] = ["events", "events.events.k8s.io"];

/// Both pods and device claims use such a name.
pub(crate) fn is_extended_request(name: &str) -> bool {
    name.strip_prefix("requests.")
        .is_some_and(|resource| usage::is_extended(resource) || resource.starts_with(IMPLICIT))
}

/// Measures the objects of a resource, named as in `deployments.apps`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Evaluator<'a>(pub &'a str);

impl<'a> Evaluator<'a> {
    pub fn all_for(name: &'a str) -> impl Iterator<Item = Evaluator<'a>> {
        Evaluator::for_name(name).into_iter().chain(is_extended_request(name).then_some(Evaluator(DEVICE_CLAIMS)))
    }

    fn for_name(name: &'a str) -> Option<Evaluator<'a>> {
        let amount_of = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
        let resource = match name {
            _ if ALIASED.contains(&name) => name,
            "services.loadbalancers" | "services.nodeports" => SERVICES,
            "requests.storage" => VOLUME_CLAIMS,
            _ if name.starts_with("count/") => &name["count/".len()..],
            _ if name.ends_with(DEVICES) => DEVICE_CLAIMS,
            _ if name
                .split_once(STORAGE_CLASS)
                .is_some_and(|(_, it)| matches!(it, VOLUME_CLAIMS | "requests.storage")) =>
            {
                VOLUME_CLAIMS
            }
            _ if name == PODS || matches!(amount_of, "cpu" | "memory" | "ephemeral-storage") => PODS,
            _ if amount_of.starts_with("hugepages-") && !name.starts_with("limits.") => PODS,
            _ if is_extended_request(name) => PODS,
            _ => return None,
        };
        (!UNCOUNTED.contains(&resource)).then_some(Evaluator(resource))
    }

    pub fn measures(self, name: &str) -> bool {
        Evaluator::all_for(name).any(|evaluator| evaluator.0 == self.0)
    }

    /// Whether the contents of an object matter, rather than only that it exists.
    pub fn looks_inside(self) -> bool {
        matches!(self.0, PODS | SERVICES | VOLUME_CLAIMS | DEVICE_CLAIMS)
    }

    /// What `count` objects use by existing.
    pub fn count(self, count: usize) -> Amounts {
        let names = [Some(format_str!("count/{}", self.0)), ALIASED.contains(&self.0).then(|| self.0.into())];
        names.into_iter().flatten().map(|name| (name, Quantity::from(count as i64))).collect()
    }

    /// Its [`Evaluator::usage`], and for a device claim what depends on other objects.
    pub fn price(self, object: &Value, extended: Option<&ExtendedResources>, now: Timestamp) -> Amounts {
        let mut used = self.usage(object, now);
        if let Some(extended) = extended {
            extended.add_to(&mut used, object, now);
        }
        used
    }

    pub fn usage(self, object: &Value, now: Timestamp) -> Amounts {
        let mut used = self.count(1);
        match self.0 {
            PODS => usage::of_pod(&mut used, object, now),
            SERVICES => usage::of_service(&mut used, object),
            VOLUME_CLAIMS => usage::of_volume_claim(&mut used, object),
            DEVICE_CLAIMS => usage::of_device_claim(&mut used, object),
            _ => {}
        }
        used
    }
}
