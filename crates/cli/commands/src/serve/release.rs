//! The release that stored state is in.

use anyhow::{Context as _, Result, bail};
use wherry_extensions::Extensions;
use wherry_object::{Value, json, value};
use wherry_registry::Resource;
use wherry_release::{Release, Version};
use wherry_store::{Contents, Draft, Key, Store, Write};

use crate::options::Storage;

/// One object records the release. State without it that has `kube-system` is of 1.34.
pub const MARKS: [(&str, &str); 2] = [(RECORDS, "kubernetes"), ("namespaces", "kube-system")];
const RECORDS: &str = "releases.wherry.internal";

/// Given the record, and whether there is any state. `None` for a new cluster.
pub fn of_state(record: Option<Value>, has_state: bool) -> Result<Option<Version>> {
    let Some(record) = record else { return Ok(has_state.then_some(Version::V1_34)) };
    let text = record["version"].text();
    text.parse()
        .map(Some)
        .with_context(|| format!("the stored state is of Kubernetes {text:?}; it needs a later wherry"))
}

pub fn of_store(store: &Store) -> Result<Option<Version>> {
    let [record, namespace] = MARKS.map(|(collection, name)| store.collection(collection).get("", name));
    of_state(record.map(|record| record.parse()), namespace.is_some())
}

pub fn of_snapshot(contents: &Contents) -> Result<Option<Version>> {
    let [record, namespace] = MARKS.map(|(collection, name)| contents.get(collection, &Key::new("", name)));
    of_state(record.map(|record| json::parse_stored(&record.json)).transpose()?, namespace.is_some())
}

/// The write that records `version`, unless the store does already.
pub fn recording(store: &Store, version: Version) -> Option<Write> {
    let (collection, name) = (store.collection(RECORDS), MARKS[0].1);
    let (stored, version) = (collection.get("", name), version.to_string());
    if stored.as_ref().is_some_and(|stored| stored.parse()["version"] == version.as_str()) {
        return None;
    }
    let record =
        value!({"apiVersion": "wherry.internal/v1", "kind": "Release", "metadata": {"name": name}, "version": version});
    let write = Write::putting(&collection, Key::new("", name), Draft::plain(record), stored.as_deref());
    Some(Write { is_essential: true, ..write })
}

/// Refuses a change of release after which a write would drop a stored field.
pub fn confirm_fits(store: &Store, storage: &Storage, release: Release) -> Result<()> {
    let types = wherry_schema::builtin::of(release.version());
    for resource in builtin_resources(storage, release) {
        let Some(stored) = resource.storage().ok().filter(|_| resource.described().is_storage_version) else {
            continue;
        };
        for object in store.collection(stored.collection.name()).snapshot().range(None, None) {
            let value = object.parse();
            let schema =
                types.kind(value.api_version(), value.kind()).map_or(&*resource.kind.schema, |kind| kind.schema);
            if let Some(field) = wherry_schema::first_lacking_field(schema, &value) {
                let (kind, key, version) = (value.kind(), object.key(), release.version());
                return refuse(&format!("the stored {kind} {key} has {field}, which Kubernetes {version} lacks"));
            }
        }
    }
    Ok(())
}

pub fn refuse(misfit: &str) -> Result<()> {
    bail!("{misfit}; choose a release that has the field with --emulated-version")
}

/// The rules of every built-in kind, whether or not its API is switched on, apart from any store.
pub fn builtin_resources(storage: &Storage, release: Release) -> Vec<Resource> {
    let settings = wherry_kinds::Settings {
        release,
        allow_privileged: false,
        event_ttl: storage.event_ttl,
        service_ranges: Vec::new(),
        node_ports: 0..=0,
        secure_port: 0,
        endpoint_address: None,
    };
    let context = wherry_kinds::Context { store: Store::in_memory(), authenticator: Default::default(), settings };
    wherry_kinds::resources(&context, vec![Extensions::new(&context.store, release).resource()])
}
