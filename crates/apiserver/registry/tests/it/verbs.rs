//! What the verbs do for a kind that has no rules of its own. Each case starts with the ConfigMap in [`STORED`].

use std::sync::Arc;

use wherry_auth::{Authorizer, Mode, User};
use wherry_object::{FieldErrors, Status, Value, yaml};
use wherry_registry::admission::Chain;
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Catalog, Client, Patch, PatchType, Registry, Resource, Strategy};
use wherry_release::Release;
use wherry_store::Store;
use wherry_views::core_v1::{ConfigMap, ConfigMapMut};

use self::Expected::*;
use self::Verb::*;

const STORED: &str = r#"{metadata: {name: a, labels: {app: web}}, data: {one: "1"}}"#;
const PATH: (&str, &str) = ("v1", "configmaps");

struct ConfigMaps;

impl Strategy for ConfigMaps {
    type View<'a> = ConfigMap<'a>;
    type Edit<'a> = ConfigMapMut<'a>;

    fn validate(&self, _: &mut FieldErrors, _: ConfigMap<'_>, _: Option<ConfigMap<'_>>) {}
}

enum Verb {
    Create,
    Update,
    JsonPatch,
    MergePatch,
    StrategicPatch,
    /// By another manager than the one that created the object.
    Apply,
    /// The body is the options, and the answer is that to a get afterwards.
    Delete,
}

enum Expected {
    /// A dotted path of the answer, and its value in YAML.
    Has(&'static str, &'static str),
    Refused(u16, &'static str),
}

fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

fn config_map(text: &str) -> Value {
    let mut object = parse(text);
    object.metadata_mut().insert("namespace", "default");
    object
}

async fn send(verb: Verb, body: &str) -> Result<Value, Status> {
    let store = Store::in_memory();
    let registry = Registry {
        etcd_request_bytes: None,
        release: Release::new(wherry_release::Version::V1_34),
        catalog: Catalog::new([Resource::stored(&store, "configmaps", ConfigMaps).namespaced()]),
        authorizer: Arc::new(Authorizer::new(
            &store,
            Release::new(wherry_release::Version::V1_34),
            &[Mode::AlwaysAllow],
        )),
        admission: Chain(Vec::new()),
        store,
    };
    let user = User::server();
    let client = Client::new(&registry, &user, "test");
    client.create(PATH, config_map(STORED)).await.unwrap();
    let patch_type = match verb {
        Create => return client.create(PATH, config_map(body)).await,
        Update => return client.update(PATH, config_map(body)).await,
        Delete => {
            client.delete(PATH, "default", "a", &DeleteOptions::new(parse(body))?).await.unwrap();
            return client.get(PATH, "default", "a").await;
        }
        JsonPatch => PatchType::Json,
        MergePatch => PatchType::Merge,
        StrategicPatch => PatchType::Strategic,
        Apply => PatchType::Apply,
    };
    let patch = Patch::parse(patch_type, body.as_bytes())?;
    Client::new(&registry, &user, "other").patch(PATH, "default", "a", &patch).await
}

#[track_caller]
fn check(verb: Verb, body: &str, expected: Expected) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let answer = runtime.block_on(send(verb, body));
    match expected {
        Has(path, value) => {
            let mut found = &answer.unwrap();
            for step in path.split('.') {
                found = step.parse().map_or(&found[step], |index: usize| &found[index]);
            }
            assert_eq!(*found, parse(value));
        }
        Refused(code, message) => {
            let status = answer.unwrap_err();
            assert_eq!((status.code, status.message.as_str()), (code, message));
        }
    }
}

#[test]
fn creates() {
    check(Create, r#"{metadata: {name: b}, data: {two: "2"}}"#, Has("data", r#"{"two": "2"}"#));
    check(Create, "{metadata: {name: b}, colour: red}", Has("colour", "null"));
    check(
        Create,
        r#"{metadata: {name: b, deletionTimestamp: "2020-01-01T00:00:00Z"}}"#,
        Has("metadata.deletionTimestamp", "null"),
    );
    check(Create, "{metadata: {name: b}}", Has("metadata.managedFields", "null"));
    check(
        Create,
        r#"{metadata: {name: b}, data: {two: "2"}}"#,
        Has("metadata.managedFields.0.fieldsV1", r#"{"f:data": {".": {}, "f:two": {}}}"#),
    );
    check(Create, "{metadata: {name: a}}", Refused(409, r#"configmaps "a" already exists"#));
    check(
        Create,
        "{metadata: {}}",
        Refused(422, r#"ConfigMap "" is invalid: metadata.name: Required value: name or generateName is required"#),
    );
    check(
        Create,
        r#"{metadata: {name: b, resourceVersion: "1"}}"#,
        Refused(500, "resourceVersion should not be set on objects to be created"),
    );
    check(
        Create,
        "{metadata: {name: b, finalizers: [mine]}}",
        Refused(
            422,
            r#"ConfigMap "b" is invalid: metadata.finalizers[0]: Invalid value: "mine": name is neither a standard finalizer name nor is it fully qualified"#,
        ),
    );
    check(
        Create,
        "{metadata: {name: b, finalizers: [orphan, foregroundDeletion]}}",
        Refused(
            422,
            r#"ConfigMap "b" is invalid: metadata.finalizers: Invalid value: ["orphan","foregroundDeletion"]: finalizer orphan and foregroundDeletion cannot be both set"#,
        ),
    );
}

#[test]
fn updates() {
    check(Update, r#"{metadata: {name: a}, data: {two: "2"}}"#, Has("data", r#"{"two": "2"}"#));
    check(Update, "{metadata: {name: a}}", Has("metadata.labels", "null"));
    check(Update, "{metadata: {name: b}}", Refused(404, r#"configmaps "b" not found"#));
    check(
        Update,
        r#"{metadata: {name: a, resourceVersion: "999999"}}"#,
        Refused(
            409,
            r#"Operation cannot be fulfilled on configmaps "a": the object has been modified; please apply your changes to the latest version and try again"#,
        ),
    );
    check(
        Update,
        "{metadata: {name: a, deletionGracePeriodSeconds: 5}}",
        Refused(
            422,
            r#"ConfigMap "a" is invalid: metadata.deletionGracePeriodSeconds: Invalid value: 5: field is immutable"#,
        ),
    );
}

#[test]
fn patches() {
    check(MergePatch, r#"{"data": {"two": "2"}}"#, Has("data", r#"{"one": "1", "two": "2"}"#));
    check(MergePatch, r#"{"data": {"one": null}}"#, Has("data", "null"));
    check(
        MergePatch,
        r#"{"metadata": {"name": "b"}}"#,
        Refused(400, "the name of the object (b) does not match the name on the URL (a)"),
    );
    check(
        MergePatch,
        r#"{"metadata": {"resourceVersion": "999999"}}"#,
        Refused(
            409,
            r#"Operation cannot be fulfilled on configmaps "a": the object has been modified; please apply your changes to the latest version and try again"#,
        ),
    );
    check(JsonPatch, r#"[{"op": "move", "from": "/data/one", "path": "/data/two"}]"#, Has("data", r#"{"two": "1"}"#));
    check(JsonPatch, r#"[{"op": "test", "path": "/data/one", "value": "1"}]"#, Has("data", r#"{"one": "1"}"#));
    check(
        JsonPatch,
        r#"[{"op": "test", "path": "/data/one", "value": "2"}]"#,
        Refused(422, "the server rejected our request due to an error in our request"),
    );
    check(
        JsonPatch,
        r#"[{"op": "remove", "path": "/data/two"}]"#,
        Refused(422, "the server rejected our request due to an error in our request"),
    );
    check(StrategicPatch, r#"{"data": {"$patch": "replace", "two": "2"}}"#, Has("data", r#"{"two": "2"}"#));
    check(Apply, r#"{apiVersion: v1, kind: ConfigMap, data: {two: "2"}}"#, Has("data", r#"{"one": "1", "two": "2"}"#));
    check(
        Apply,
        r#"{apiVersion: v1, kind: ConfigMap, data: {one: "1"}}"#,
        Has("metadata.managedFields.0.manager", r#""other""#),
    );
    check(
        Apply,
        r#"{apiVersion: v1, kind: ConfigMap, data: {one: "2"}}"#,
        Refused(409, r#"Apply failed with 1 conflict: conflict with "test" using v1: .data.one"#),
    );
    check(
        Apply,
        "{apiVersion: v1, kind: ConfigMap, metadata: {managedFields: [{manager: me}]}}",
        Refused(400, "metadata.managedFields must be nil"),
    );
}

#[test]
fn deletes() {
    check(Delete, "{}", Refused(404, r#"configmaps "a" not found"#));
    check(Delete, "{propagationPolicy: Background}", Refused(404, r#"configmaps "a" not found"#));
    check(Delete, "{gracePeriodSeconds: 30}", Refused(404, r#"configmaps "a" not found"#));
    check(Delete, "{dryRun: [All]}", Has("metadata.name", r#""a""#));
    check(Delete, "{propagationPolicy: Foreground}", Has("metadata.finalizers", r#"["foregroundDeletion"]"#));
    check(Delete, "{propagationPolicy: Orphan}", Has("metadata.finalizers", r#"["orphan"]"#));
    check(Delete, "{orphanDependents: true}", Has("metadata.finalizers", r#"["orphan"]"#));
    check(
        Delete,
        "{propagationPolicy: Orphan, gracePeriodSeconds: 30}",
        Has("metadata.deletionGracePeriodSeconds", "0"),
    );
}
