//! Compares the documents with those that `cases/record.py` took from kube-apiserver 1.34.3.

// Helpers outside test functions may panic too.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use flate2::bufread::GzDecoder;
use wherry_object::{Str, Value, json, value};
use wherry_openapi::{
    Definition, GroupVersion, Resource, Subresource, v2_json, v2_protobuf, v3_document, v3_hash, v3_index,
};
use wherry_schema::builtin;
use wherry_schema::protobuf::wire::Reader;

static RECORDED: LazyLock<Value> = LazyLock::new(|| {
    let mut text = Vec::new();
    GzDecoder::new(&include_bytes!("cases/recorded.json.gz")[..]).read_to_end(&mut text).unwrap();
    json::parse(&text).unwrap()
});

fn served() -> Vec<GroupVersion> {
    RECORDED["discovery"].items().iter().map(group_version).collect()
}

fn group_version(discovery: &Value) -> GroupVersion {
    let (api_version, listed) = (discovery["groupVersion"].text(), discovery["resources"].items());
    let verbs = |entry: &Value| entry["verbs"].items().iter().map(|verb| Str::from(verb.text())).collect();
    let subresource = |parent: &str, entry: &Value| {
        let name = entry["name"].text().strip_prefix(parent)?.strip_prefix('/')?.into();
        let own_version = entry.get("group").map(|group| format!("{}/{}", group.text(), entry["version"].text()));
        let api_version = own_version.as_deref().unwrap_or(api_version).into();
        Some(Subresource { name, api_version, kind: entry.kind().into(), verbs: verbs(entry), schema: None })
    };
    let resources = listed.iter().filter(|entry| !entry["name"].text().contains('/')).map(|entry| Resource {
        plural: entry["name"].text().into(),
        kind: entry.kind().into(),
        list_kind: format!("{}List", entry.kind()).into(),
        namespaced: entry["namespaced"] == Value::Bool(true),
        verbs: verbs(entry),
        schema: builtin::by_kind(api_version, entry.kind())
            .map_or_else(|| custom_schema(entry.kind()), Definition::Builtin),
        subresources: listed.iter().filter_map(|other| subresource(entry["name"].text(), other)).collect(),
    });
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    GroupVersion {
        release: wherry_release::Release::new(wherry_release::Version::V1_34),
        group: group.into(),
        version: version.into(),
        resources: resources.collect(),
    }
}

fn custom_schema(kind: &str) -> Definition {
    let definition = RECORDED["definitions"].items().iter().find(|it| it["spec"]["names"].kind() == kind).unwrap();
    let version = &definition["spec"]["versions"][0];
    let mut schema = version["schema"]["openAPIV3Schema"].clone();
    for field in version["selectableFields"].items() {
        let path = value!({"fieldPath": field["jsonPath"].text().trim_start_matches('.')});
        schema.entry("x-kubernetes-selectable-fields").make_list().push(path);
    }
    Definition::Custom(schema)
}

/// Where the documents differ on purpose: one list is described here only, and upstream's documents for custom kinds
/// name fewer versions of `DeleteOptions` than its others.
fn differs_on_purpose(path: &str) -> bool {
    path.ends_with("CertificateSigningRequestList properties metadata description")
        || path.starts_with("apis/sea-lanes") && path.ends_with("DeleteOptions x-kubernetes-group-version-kind")
}

/// Any text will do where the recording has a description.
fn find_differences(path: &str, wanted: &Value, found: &Value, differences: &mut Vec<String>) {
    match (wanted, found) {
        _ if differs_on_purpose(path) => {}
        (Value::Bool(true), Value::String(_)) if path.ends_with(" description") => {}
        (Value::Map(left), Value::Map(right)) => {
            for key in BTreeSet::from_iter(left.keys().chain(right.keys())) {
                find_differences(&format!("{path} {key}"), &wanted[key.as_str()], &found[key.as_str()], differences);
            }
        }
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            for (index, (wanted, found)) in left.iter().zip(right).enumerate() {
                find_differences(&format!("{path} {index}"), wanted, found, differences);
            }
        }
        _ if wanted == found => {}
        _ => differences.push(format!("{path}: wanted {:.200}, found {:.200}", wanted.to_string(), found.to_string())),
    }
}

#[test]
fn v3_documents_are_upstreams() {
    let (served, mut differences) = (served(), Vec::new());
    for group_version in &served {
        let (path, document) = (group_version.path(), json::parse(&v3_document(group_version)).unwrap());
        find_differences(&path, &RECORDED["v3"][path.as_str()], &document, &mut differences);
    }
    assert!(served.len() > 20, "the recording is cut short");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_v2_document_is_upstreams_for_every_group_version() {
    let (served, mut wanted, mut differences) = (served(), RECORDED["v2"].clone(), Vec::new());
    // Upstream also describes `/version` and the discovery of groups.
    let roots: Vec<String> = served.iter().map(|it| format!("/{}/", it.path())).collect();
    wanted.entry("paths").make_map().retain(|path, _| roots.iter().any(|root| path.starts_with(root)));
    let unused =
        ["Info", "APIGroup", "APIGroupList", "APIVersions", "GroupVersionForDiscovery", "ServerAddressByClientCIDR"];
    wanted.entry("definitions").make_map().retain(|name, _| !unused.contains(&name.rsplit('.').next().unwrap()));
    find_differences("v2", &wanted, &json::parse(&v2_json(&served, &[])).unwrap(), &mut differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn a_hash_follows_its_document() {
    let mut custom = served().into_iter().find(|it| it.group.ends_with("example.com")).unwrap();
    let before = v3_hash(&custom);
    let index = json::parse(&v3_index(std::slice::from_ref(&custom))).unwrap();
    let url = format!("/openapi/v3/apis/sea-lanes.example.com/v1beta1?hash={before}");
    assert_eq!(index, value!({"paths": {"apis/sea-lanes.example.com/v1beta1": {"serverRelativeURL": url}}}));
    custom.resources[0].schema = Definition::Custom(value!({"type": "object"}));
    assert_ne!(v3_hash(&custom), before);
}

/// The contents of the fields that `numbers` lead to.
fn descend<'a>(message: &'a [u8], numbers: &[u32]) -> Vec<&'a [u8]> {
    let Some((first, rest)) = numbers.split_first() else { return vec![message] };
    let fields = Reader(message).map(Result::unwrap).filter(|(number, _)| number == first);
    fields.flat_map(|(_, payload)| descend(payload.bytes().unwrap(), rest)).collect()
}

/// The value of the named member among `members`.
fn named<'a>(members: Vec<&'a [u8]>, name: &str) -> &'a [u8] {
    descend(members.iter().find(|member| descend(member, &[1]) == [name.as_bytes()]).unwrap(), &[2])[0]
}

#[test]
fn the_protobuf_form_holds_what_kubectl_reads() {
    let document = v2_protobuf(&served(), &[]);
    let ferry = named(descend(&document, &[9, 1]), "com.example.sea-lanes.v1beta1.Ferry");
    let kinds = descend(named(descend(ferry, &[31]), "x-kubernetes-group-version-kind"), &[2]);
    assert_eq!(json::parse(kinds[0]).unwrap()[0].kind(), "Ferry");
    let spec = named(descend(ferry, &[25, 1]), "spec");
    assert_eq!(descend(spec, &[19]), [b"name"]);
    assert_eq!(descend(named(descend(spec, &[25, 1]), "crew"), &[23, 1, 22, 1]), [b"object"]);

    let path = named(descend(&document, &[8, 2]), "/api/v1/namespaces/{name}");
    let patch_queries = ["dryRun", "fieldManager", "fieldValidation", "force"].map(str::as_bytes);
    assert_eq!(descend(path, &[8, 8, 1, 2, 3, 4]), patch_queries);
}
