use std::cmp::Reverse;
use std::sync::Arc;

use wherry_object::Str;
use wherry_registry::{Resource, Resources, maturity};

pub(crate) struct Group {
    pub name: Str,
    /// The preferred one first.
    pub versions: Vec<Version>,
}

pub(crate) struct Version {
    pub api_version: Str,
    /// Sorted by name.
    pub resources: Vec<Arc<Resource>>,
}

impl Group {
    /// Built-in groups in their order of preference, then the others by name.
    pub fn all(catalog: &Resources) -> Vec<Group> {
        let mut resources = Vec::from_iter(catalog.iter());
        resources.sort_by_cached_key(|&resource| {
            let rank = catalog.group_rank(&resource.id.group).unwrap_or(usize::MAX);
            let version = resource.kind.version();
            (rank, &resource.id.group, Reverse(maturity(version)), version, &resource.id.resource)
        });
        let version = |same: &[&Arc<Resource>]| Version {
            api_version: same[0].kind.api_version.clone(),
            resources: same.iter().copied().cloned().collect(),
        };
        let group = |same: &[&Arc<Resource>]| Group {
            name: same[0].id.group.clone(),
            versions: same.chunk_by(|a, b| a.kind.api_version == b.kind.api_version).map(version).collect(),
        };
        resources.chunk_by(|a, b| a.id.group == b.id.group).map(group).collect()
    }
}

impl Version {
    pub fn name(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// `api/v1` or `apis/apps/v1`.
    pub fn path(&self) -> String {
        format!("{}/{}", if self.api_version.contains('/') { "apis" } else { "api" }, self.api_version)
    }
}
