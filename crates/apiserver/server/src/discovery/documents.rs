use base64::Engine;
use wherry_object::{Value, value};
use wherry_registry::{Kind, Resource, earlier_encoding_version};
use wherry_release::{Gate, Release};

use super::{Group, Version};

pub(super) fn labelled(kind: &str, mut document: Value) -> Value {
    document.set("kind", kind);
    document.set("apiVersion", "v1");
    document
}

pub(super) fn group(group: &Group) -> Value {
    let version = |version: &Version| value!({"groupVersion": &version.api_version, "version": version.name()});
    let versions: Value = group.versions.iter().map(version).collect();
    value!({"name": &group.name, "preferredVersion": &versions[0], "versions": &versions})
}

fn texts(texts: &[impl AsRef<str>]) -> Value {
    texts.iter().map(AsRef::as_ref).collect()
}

fn add_aliases(entry: &mut Value, resource: &Resource) {
    for (key, names) in [("shortNames", &resource.short_names), ("categories", &resource.categories)] {
        if !names.is_empty() {
            entry.set(key, texts(names));
        }
    }
}

pub(super) fn resource_list(version: &Version, release: Release) -> Value {
    let mut entries = Vec::new();
    for resource in &version.resources {
        let entry = |name: String, singular: &str, kind: &Kind, verbs| value!({"name": name, "singularName": singular, "namespaced": resource.namespaced, "kind": &kind.name, "verbs": texts(verbs)});
        let mut main = entry(resource.id.resource.to_string(), &resource.singular, &resource.kind, resource.verbs());
        add_aliases(&mut main, resource);
        if release.has(Gate::StorageVersionHash)
            && let Ok(storage) = resource.storage()
        {
            let (group, kind) = (&resource.id.group, &resource.kind.name);
            let earlier =
                earlier_encoding_version(release.version(), group, kind).filter(|_| storage.definition.is_none());
            let earlier = earlier.map(|version| format!("{group}/{version}"));
            let stored_as = earlier.as_deref().or(storage.api_version.as_deref()).unwrap_or(&resource.kind.api_version);
            main.set("storageVersionHash", storage_version_hash(stored_as, kind));
        }
        entries.push(main);
        for subresource in &resource.subresources {
            let kind = &subresource.kind;
            let mut part = entry(format!("{}/{}", resource.id.resource, subresource.name), "", kind, subresource.verbs);
            if kind.api_version != version.api_version {
                part.set("group", kind.group());
                part.set("version", kind.version());
            }
            entries.push(part);
        }
    }
    labelled("APIResourceList", value!({"groupVersion": &version.api_version, "resources": entries}))
}

/// Lets a storage migrator see that the stored version has changed.
fn storage_version_hash(api_version: &str, kind: &str) -> String {
    let name = format!("{}{api_version}/{kind}", if api_version.contains('/') { "" } else { "/" });
    base64::engine::general_purpose::STANDARD
        .encode(&ring::digest::digest(&ring::digest::SHA256, name.as_bytes()).as_ref()[..8])
}

pub(super) fn aggregated<'a>(groups: impl Iterator<Item = &'a Group>) -> Value {
    let version = |version: &Version| {
        let (resources, is_current) = match version.backend.as_ref().map(|backend| backend.documents()) {
            Some(documents) => (documents.resources.clone(), documents.is_current),
            None => (version.resources.iter().map(|resource| aggregated_resource(resource)).collect(), true),
        };
        let mut entry = value!({"version": version.name(), "freshness": if is_current { "Current" } else { "Stale" }});
        if !resources.is_empty() {
            entry.set("resources", resources);
        }
        entry
    };
    let group = |group: &Group| {
        let metadata = if group.name.is_empty() { value!({}) } else { value!({"name": &group.name}) };
        value!({"metadata": metadata, "versions": group.versions.iter().map(version).collect::<Value>()})
    };
    let items: Value = groups.map(group).collect();
    value!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items})
}

fn aggregated_resource(resource: &Resource) -> Value {
    // A built-in resource leaves out the group and version where they are its own.
    let response_kind = |kind: &Kind| match kind.api_version == resource.kind.api_version && !kind.is_custom() {
        true => value!({"group": "", "version": "", "kind": &kind.name}),
        false => value!({"group": kind.group(), "version": kind.version(), "kind": &kind.name}),
    };
    let mut entry = value!({
        "resource": &resource.id.resource,
        "responseKind": response_kind(&resource.kind),
        "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": &resource.singular,
        "verbs": texts(resource.verbs()),
    });
    add_aliases(&mut entry, resource);
    for part in &resource.subresources {
        let part =
            value!({"subresource": part.name, "responseKind": response_kind(&part.kind), "verbs": texts(part.verbs)});
        entry.entry("subresources").make_list().push(part);
    }
    entry
}
