//! The objects of a request that pending work needs and the store no longer has, such as a deleted trigger.
//!
//! They are kept once for all rules, in a collection that no route serves and that is encrypted as their resource is.

use wherry_cache::{HELD_SUFFIX, Write};
use wherry_cluster::Cluster;
use wherry_object::{Status, Str, Value, format_str, value};
use wherry_policy_engine::Request;

use crate::storage::{self, WorkStorage};

/// Where the objects of one request are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Held {
    collection: Str,
    name: Str,
}

impl Held {
    /// None if the request has no objects.
    pub fn of(cluster: &dyn Cluster, request: &Request) -> Option<Held> {
        let which = match (&request.object, &request.old_object) {
            (Value::Null, Value::Null) => return None,
            (Value::Null, _) => "old",
            (_, Value::Null) => "new",
            _ => "both",
        };
        let asked = &request.resource;
        let resource = format!("{}.{}", asked.resource, asked.group);
        let resource = resource.trim_end_matches('.');
        let discovery = cluster.discovery();
        let collection = discovery.versions(resource).first().map_or(resource, |served| served.cache_name());
        let name = format_str!("{}.{}.{which}.{}", request.uid, asked.version, asked.group);
        Some(Held { collection: format_str!("{collection}{HELD_SUFFIX}"), name: name.trim_end_matches('.').into() })
    }

    pub fn all(storage: &dyn WorkStorage) -> Vec<Held> {
        let mut all = Vec::new();
        for collection in storage.collections().iter().filter(|it| it.name().ends_with(HELD_SUFFIX)) {
            let held = |name: &Str| Held { collection: collection.name().clone(), name: name.clone() };
            all.extend(collection.snapshot().range(None, None).map(|it| held(&it.key().name)));
        }
        all
    }

    pub fn parse(text: &str) -> Option<Held> {
        let (collection, name) = text.split_once('/')?;
        collection.ends_with(HELD_SUFFIX).then(|| Held { collection: collection.into(), name: name.into() })
    }

    pub fn write(&self, storage: &dyn WorkStorage, request: &Request) -> Write {
        let collection = storage.collection(&self.collection);
        let record =
            value!({"metadata": {"name": &self.name}, "object": &request.object, "oldObject": &request.old_object});
        storage::put(&collection, record, collection.get("", &self.name).as_ref())
    }

    pub fn read_into(&self, storage: &dyn WorkStorage, request: &mut Request) -> Result<(), Status> {
        let record = storage.collection(&self.collection).get("", &self.name);
        let record =
            record.ok_or_else(|| Status::unclassified("the objects of the triggering request are gone"))?.parse();
        request.object = record["object"].clone();
        request.old_object = record["oldObject"].clone();
        Ok(())
    }

    pub fn removal(&self, storage: &dyn WorkStorage) -> Option<Write> {
        let collection = storage.collection(&self.collection);
        collection.get("", &self.name).map(|record| Write::removing(&collection, &record))
    }
}

impl std::fmt::Display for Held {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.collection, self.name)
    }
}
