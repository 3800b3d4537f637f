//! Which resources a cluster serves.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use wherry_object::Str;

use crate::resources::{EVENTS, NEW_EVENTS};
use crate::{ApiResource, Endpoint};

/// The resources at one moment.
#[derive(Default)]
pub struct Discovery {
    id: u64,
    /// By the rank of the group, then by name, and the most mature version first.
    resources: Vec<Arc<ApiResource>>,
    by_name: HashMap<Str, Vec<Arc<ApiResource>>>,
    by_lower_case_kind: HashMap<Str, Vec<Arc<ApiResource>>>,
}

/// A resource that can be watched has come or gone.
pub enum DiscoveryChange {
    Added(Arc<ApiResource>),
    Removed(Arc<ApiResource>),
}

impl Discovery {
    /// Of groups that have a kind in common, the one with the lower `rank` is meant.
    pub fn new(mut resources: Vec<Arc<ApiResource>>, rank: impl Fn(&str) -> usize) -> Discovery {
        resources.sort_by_cached_key(|it| (rank(it.group()), it.name.clone(), Reverse(maturity(it.version()))));
        let mut discovery = Discovery::default();
        for resource in &resources {
            discovery.by_name.entry(resource.name.clone()).or_default().push(resource.clone());
            discovery.by_lower_case_kind.entry(resource.kind.to_lowercase().into()).or_default().push(resource.clone());
        }
        static MADE: AtomicU64 = AtomicU64::new(0);
        Discovery { id: MADE.fetch_add(1, Ordering::Relaxed) + 1, resources, ..discovery }
    }

    /// Differs whenever the resources may.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The other endpoints that lead to the same objects.
    pub fn equivalents<'a>(&'a self, endpoint: Endpoint<'a>) -> impl Iterator<Item = &'a Arc<ApiResource>> {
        let Endpoint { resource, subresource } = endpoint;
        self.of_kind(&resource.kind).filter(move |other| {
            let is_event = |it: &ApiResource| it.is(&EVENTS) || it.is(&NEW_EVENTS);
            (other.is(resource) || is_event(resource) && is_event(other))
                && other.api_version != resource.api_version
                && (subresource.is_empty() || other.subresource(subresource).is_some())
        })
    }

    /// Every version of every resource, the preferred ones first.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<ApiResource>> {
        self.resources.iter()
    }

    /// One version of each resource that has a cache of its own.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<ApiResource>> {
        let names = self.by_name.keys();
        names.filter_map(|name| self.storage_version(name).filter(|resource| resource.cache_name() == name))
    }

    /// The most mature first.
    pub fn versions(&self, name: &str) -> &[Arc<ApiResource>] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, api_version: &str, plural: &str) -> Option<&Arc<ApiResource>> {
        let versions = match api_version.split_once('/') {
            Some((group, _)) => self.versions(&format!("{plural}.{group}")),
            None => self.versions(plural),
        };
        versions.iter().find(|resource| resource.api_version == api_version)
    }

    /// Or the most mature one, if that is not served.
    pub fn storage_version(&self, name: &str) -> Option<&Arc<ApiResource>> {
        let stored = self.versions(name).iter().filter(|resource| resource.is_stored());
        stored.min_by_key(|resource| !resource.is_storage_version)
    }

    /// In every group and version, the preferred ones first.
    pub fn of_kind<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Arc<ApiResource>> {
        let same_letters = self.by_lower_case_kind.get(kind.to_lowercase().as_str());
        same_letters.into_iter().flatten().filter(move |resource| resource.kind == kind)
    }

    pub fn by_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<ApiResource>> {
        self.of_kind(kind).find(|resource| resource.api_version == api_version)
    }

    /// As client-go's mapper finds it, which also knows each kind in lower case.
    pub fn by_reference(&self, api_version: &str, kind: &str) -> Option<&Arc<ApiResource>> {
        self.by_kind(api_version, kind)
            .or_else(|| self.by_lower_case_kind.get(kind)?.iter().find(|resource| resource.api_version == api_version))
    }
}

/// Orders version names. Stable beats beta, which beats alpha; then the higher number wins. Other names have no maturity.
pub fn maturity(version: &str) -> Option<(u8, u32, u32)> {
    let numbers = version.strip_prefix('v')?;
    let staged = |stage, rank| numbers.split_once(stage).map(|(major, minor)| (rank, major, minor));
    let (rank, major, minor) = staged("alpha", 0).or(staged("beta", 1)).unwrap_or((2, numbers, "0"));
    Some((rank, major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn discovery() -> Discovery {
        let version = |api_version, is_storage_version| ApiResource {
            is_storage_version,
            ..ApiResource::in_namespaces("boats.a.test", api_version, "Boat")
        };
        let alias = ApiResource {
            stored_as: Some("boats.a.test".into()),
            ..ApiResource::in_namespaces("boats.b.test", "b.test/v1", "Boat")
        };
        let resources = [version("a.test/v1beta1", true), version("a.test/v2", false), alias];
        Discovery::new(resources.map(Arc::new).into(), |group| usize::from(group != "b.test"))
    }

    #[test]
    fn a_kind_is_found_in_the_order_of_preference() {
        let found = Vec::from_iter(discovery().of_kind("Boat").map(|it| it.api_version.to_string()));
        assert_eq!(found, ["b.test/v1", "a.test/v2", "a.test/v1beta1"]);
    }

    #[test]
    fn objects_are_followed_once_and_as_they_are_stored() {
        assert_eq!(Vec::from_iter(discovery().stored().map(|it| it.api_version.to_string())), ["a.test/v1beta1"]);
    }

    #[test]
    fn a_reference_may_be_in_lower_case_and_in_no_other() {
        let discovery = discovery();
        let is_found = |kind| discovery.by_reference("a.test/v2", kind).is_some();
        assert_eq!(["Boat", "boat", "BOAT"].map(is_found), [true, true, false]);
    }
}
