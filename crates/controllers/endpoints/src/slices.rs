//! Brings one controller's slices for one Service to hold the wanted endpoints, with few writes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::{Event, Index, Key, Mirror, Object};
use wherry_cluster::owners::controller_reference;
use wherry_cluster::{Client, Cluster};
use wherry_object::{Map, Status, Str, Value, format_str, value};

use crate::ENDPOINT_SLICES;
use crate::groups::Groups;

const SERVICE_NAME: &str = "kubernetes.io/service-name";
const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";

pub(crate) struct Manager {
    pub label: &'static str,
    pub slice_size: usize,
}

impl Manager {
    /// The Services of a slice before and after a change, as far as the slice is this manager's.
    pub fn services_of(&self, event: &Event) -> Vec<Key> {
        let own = event.states().filter(|slice| slice.attributes().label(MANAGED_BY) == Some(self.label));
        own.filter_map(|slice| service_of(slice)).collect()
    }
}

fn service_of(slice: &Object) -> Option<Key> {
    Some(Key::new(slice.key().namespace.clone(), slice.attributes().label(SERVICE_NAME)?))
}

pub(crate) struct Wanted<'a> {
    pub owner: &'a Value,
    pub labels: Map,
    /// `None` leaves them as they are.
    pub annotations: Option<Map>,
    /// Endpoints by their [`shape`]. A group without any gets an empty slice.
    pub groups: Groups,
}

/// What all endpoints of a slice share.
pub(crate) fn shape(address_type: &str, ports: &Value) -> Value {
    value!({"addressType": address_type, "ports": ports.items().to_vec()})
}

#[derive(Default)]
struct ByService {
    slices: HashMap<Key, BTreeSet<Str>>,
    services: HashMap<Key, Key>,
}

impl Index for ByService {
    fn apply(&mut self, key: &Key, slice: Option<&Arc<Object>>) {
        if let Some(old) = self.services.remove(key)
            && self.slices.get_mut(&old).is_some_and(|names| names.remove(&key.name) && names.is_empty())
        {
            self.slices.remove(&old);
        }
        if let Some(service) = slice.and_then(|slice| service_of(slice)) {
            self.slices.entry(service.clone()).or_default().insert(key.name.clone());
            self.services.insert(key.clone(), service);
        }
    }
}

pub(crate) struct Slices(Mirror<ByService>);

impl Slices {
    pub fn new(cluster: &dyn Cluster) -> Slices {
        Slices(Mirror::new(cluster.cache(&ENDPOINT_SLICES)))
    }

    pub fn services(&self) -> Vec<Key> {
        self.0.read().slices.keys().cloned().collect()
    }

    /// With nothing wanted, the manager's slices go.
    pub async fn sync(
        &self,
        client: &Client<'_>,
        manager: &Manager,
        service: &Key,
        wanted: Option<Wanted<'_>>,
    ) -> Result<(), Status> {
        let names = self.0.read().slices.get(service).cloned().unwrap_or_default();
        let read = |name| client.cached(&ENDPOINT_SLICES, &Key::new(service.namespace.clone(), name));
        let is_own = |slice: &Value| slice.labels().get(MANAGED_BY).is_some_and(|label| *label == manager.label);
        let present = Vec::from_iter(names.into_iter().filter_map(read).filter(|it| is_own(it) && !it.is_deleting()));
        let (writes, spare) = match wanted {
            Some(wanted) => plan(manager, present, wanted),
            None => (Vec::new(), present),
        };
        // Deletes come last, so that an endpoint which moves is never missing.
        for slice in writes {
            match slice.name() {
                "" => client.create(&ENDPOINT_SLICES, slice).await?,
                _ => client.update(&ENDPOINT_SLICES, slice).await?,
            };
        }
        for slice in spare {
            client.delete(&ENDPOINT_SLICES, Key::of(&slice), value!({})).await?;
        }
        Ok(())
    }
}

fn identity(endpoint: &Value) -> (Str, Str) {
    (endpoint["addresses"][0].text().into(), endpoint["targetRef"]["name"].text().into())
}

/// The slices to write, and those to delete.
fn plan(manager: &Manager, present: Vec<Value>, wanted: Wanted<'_>) -> (Vec<Value>, Vec<Value>) {
    let Wanted { owner, mut labels, annotations, groups } = wanted;
    labels.insert(SERVICE_NAME, owner.name());
    labels.insert(MANAGED_BY, manager.label);
    let is_owned =
        |slice: &Value| slice.metadata()["ownerReferences"].items().iter().any(|it| it["uid"] == owner.uid());
    let (mut free, foreign): (Vec<_>, Vec<_>) = present.into_iter().partition(is_owned);
    let (mut filled, mut homeless) = (Vec::new(), Vec::new());
    for (shape, endpoints) in groups.all {
        let is_placeholder = endpoints.is_empty();
        let mut left = BTreeMap::from_iter(endpoints.into_iter().map(|endpoint| (identity(&endpoint), endpoint)));
        let first = filled.len();
        free.retain(|slice| {
            if self::shape(slice["addressType"].text(), &slice["ports"]) != shape {
                return true;
            }
            let kept = Vec::from_iter(slice["endpoints"].items().iter().filter_map(|it| left.remove(&identity(it))));
            let stays = !kept.is_empty();
            filled.extend(stays.then(|| (slice.clone(), shape.clone(), kept)));
            !stays
        });
        let mut left = left.into_values();
        for (_, _, kept) in &mut filled[first..] {
            kept.extend(left.by_ref().take(manager.slice_size.saturating_sub(kept.len())));
        }
        homeless.extend(Vec::from_iter(left).chunks(manager.slice_size).map(|chunk| (shape.clone(), chunk.to_vec())));
        homeless.extend(is_placeholder.then(|| (shape, Vec::new())));
    }
    for (shape, endpoints) in homeless {
        let reusable = free.iter().position(|slice| slice["addressType"] == shape["addressType"]);
        filled.push((reusable.map_or_else(|| new_slice(owner), |at| free.remove(at)), shape, endpoints));
    }
    let mut writes = Vec::new();
    for (mut slice, shape, endpoints) in filled {
        let is_as_wanted = *slice.labels() == labels
            && slice["ports"].items() == shape["ports"].items()
            && slice["endpoints"].items() == endpoints
            && annotations.as_ref().is_none_or(|annotations| slice.annotations() == annotations);
        if is_as_wanted {
            continue;
        }
        slice.copy_from(&shape, "addressType");
        slice.copy_from(&shape, "ports");
        slice.set("endpoints", endpoints);
        slice.metadata_mut().insert("labels", labels.clone());
        if let Some(annotations) = &annotations {
            slice.metadata_mut().insert("annotations", annotations.clone());
        }
        writes.push(slice);
    }
    (writes, [free, foreign].concat())
}

fn new_slice(owner: &Value) -> Value {
    let reference = controller_reference(owner);
    let prefix = format_str!("{}-", owner.name());
    value!({"metadata": {"namespace": owner.namespace(), "generateName": prefix, "ownerReferences": [reference]}})
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANAGER: Manager = Manager { label: "test", slice_size: 2 };

    /// Carries out a plan. Returns the number of requests.
    fn sync(slices: &mut Vec<Value>, port: i64, hosts: &[u8]) -> usize {
        let owner = value!({"kind": "Service", "metadata": {"name": "web", "uid": "1"}});
        let mut groups = Groups::default();
        let endpoints = hosts.iter().map(|host| value!({"addresses": [format!("10.0.0.{host}")]}));
        groups.of(shape("IPv4", &value!([{"port": port}]))).extend(endpoints);
        let wanted = Wanted { owner: &owner, labels: Map::default(), annotations: None, groups };
        let (writes, spare) = plan(&MANAGER, slices.clone(), wanted);
        for mut slice in writes.iter().cloned() {
            match slices.iter_mut().find(|it| it.name() == slice.name()) {
                Some(present) => *present = slice,
                None => {
                    slice.metadata_mut().insert("name", slices.len().to_string());
                    slices.push(slice);
                }
            }
        }
        slices.retain(|slice| !spare.contains(slice));
        writes.len() + spare.len()
    }

    fn sizes(slices: &[Value]) -> Vec<usize> {
        slices.iter().map(|slice| slice["endpoints"].items().len()).collect()
    }

    #[test]
    fn a_change_writes_only_the_slices_that_it_concerns() {
        let slices = &mut Vec::new();
        assert_eq!((sync(slices, 80, &[]), sizes(slices)), (1, vec![0]));
        assert_eq!((sync(slices, 80, &[]), sizes(slices)), (0, vec![0]));
        assert_eq!((sync(slices, 80, &[1, 2, 3, 4, 5]), sizes(slices)), (3, vec![2, 2, 1]));
        assert_eq!((sync(slices, 80, &[1, 2, 3, 4, 5]), sizes(slices)), (0, vec![2, 2, 1]));
        assert_eq!((sync(slices, 80, &[2, 3, 4, 5, 6]), sizes(slices)), (1, vec![2, 2, 1]));
        assert_eq!((sync(slices, 80, &[2, 5, 6]), sizes(slices)), (1, vec![2, 1]));
        assert_eq!((sync(slices, 81, &[2, 5]), sizes(slices)), (2, vec![2]));
        assert_eq!((slices[0].name(), &slices[0]["ports"]), ("0", &value!([{"port": 81}])));
    }
}
