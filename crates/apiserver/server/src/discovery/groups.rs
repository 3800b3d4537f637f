use std::cmp::Reverse;
use std::sync::Arc;

use wherry_aggregation::{Backend, local_priority};
use wherry_object::{Str, format_str};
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
    /// The aggregated server that has this version, which then has no resources here.
    pub backend: Option<Arc<Backend>>,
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
            backend: None,
        };
        let group = |same: &[&Arc<Resource>]| Group {
            name: same[0].id.group.clone(),
            versions: same.chunk_by(|a, b| a.kind.api_version == b.kind.api_version).map(version).collect(),
        };
        resources.chunk_by(|a, b| a.id.group == b.id.group).map(group).collect()
    }

    /// Puts an aggregated server's version in place of any local one, where its priorities say.
    pub fn add_backend(groups: &mut Vec<Group>, backend: Arc<Backend>) {
        let place = groups.iter().position(|group| group.name == backend.group());
        let mut group = place
            .map_or_else(|| Group { name: backend.group().into(), versions: Vec::new() }, |place| groups.remove(place));
        let api_version = format_str!("{}/{}", backend.group(), backend.version());
        group.versions.retain(|version| version.api_version != api_version);
        group.versions.push(Version { api_version, resources: Vec::new(), backend: Some(backend) });
        let name = group.name.clone();
        group
            .versions
            .sort_by_cached_key(|it| (Reverse((it.priority(&name)[1], maturity(it.name()))), it.api_version.clone()));
        let behind = groups.iter().position(|other| !other.name.is_empty() && other.rank() > group.rank());
        groups.insert(behind.unwrap_or(groups.len()), group);
    }

    fn rank(&self) -> (Reverse<Option<i64>>, &str) {
        (Reverse(self.versions.iter().map(|version| version.priority(&self.name)[0]).max()), &self.name)
    }
}

impl Version {
    fn priority(&self, group: &str) -> [i64; 2] {
        self.backend.as_ref().map_or_else(|| local_priority(group, self.name()), |backend| backend.priority())
    }

    pub fn name(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// `api/v1` or `apis/apps/v1`.
    pub fn path(&self) -> String {
        format!("{}/{}", if self.api_version.contains('/') { "apis" } else { "api" }, self.api_version)
    }
}
