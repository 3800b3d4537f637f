//! One object, sent as `kubectl apply` would send it, with a trace.

use wherry_auth::{Attributes, User};
use wherry_manifests::Secrets;
use wherry_object::{Reason, Status, Value};
use wherry_registry::trace::Step;
use wherry_registry::{Client, Notes, Patch, PatchType, Registry, Resource};
use wherry_release::Version;

#[derive(Clone, Copy)]
pub enum Manner {
    DryRun,
    /// For a throwaway store. Every validating plugin is asked, even after a refusal.
    Thorough,
}

pub struct Submission {
    /// `create`, or `patch` if the object exists and the user may know that.
    pub verb: &'static str,
    pub outcome: Result<Value, Status>,
    /// If the outcome is a refusal, so is one of these.
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
}

impl Submission {
    /// Those in the object that was sent, and in each state that it went through.
    pub fn secrets(&self, sent: &Value) -> Secrets {
        Secrets::of(self.steps.iter().flat_map(|step| [&step.before, &step.after]).chain([sent]))
    }
}

/// An object that needs a namespace and names none is put into `namespace`.
pub async fn submit(
    registry: &Registry,
    user: &User,
    mut object: Value,
    namespace: &str,
    manner: Manner,
) -> Submission {
    let (mut client, catalog) = (Client::new(registry, user, "kubectl"), registry.catalog.snapshot());
    client.notes = Notes::tracing(matches!(manner, Manner::Thorough));
    client.options.dry_run = matches!(manner, Manner::DryRun);
    let (mut verb, span) = ("create", client.notes.span(Value::null()));
    let outcome = match catalog.by_kind(object.api_version(), object.kind()) {
        None => Err(unknown_kind(registry, &object)),
        Some(resource) => {
            let namespace = [object.namespace(), namespace].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
            let namespace = if resource.namespaced { namespace.to_owned() } else { String::new() };
            if resource.namespaced && (object.metadata().is_null() || object.metadata().as_map().is_some()) {
                object.metadata_mut().insert("namespace", &*namespace);
            }
            let may_know =
                matches!(manner, Manner::Thorough) || may_know(&client, resource, &namespace, object.name()).await;
            if may_know && resource.storage().is_ok_and(|it| it.collection.get(&namespace, object.name()).is_some()) {
                verb = "patch";
            }
            send(&client, verb, resource, &namespace, object).await
        }
    };
    let mut steps = client.notes.take_trace();
    if let Some(refusal) = outcome.as_ref().err().filter(|_| steps.iter().all(|step| step.refusal.is_none())) {
        let has_decoded = steps.iter().any(|step| step.stage == "defaults");
        span.end(if has_decoded { "storage" } else { "decoding" }, "", Value::null(), Some(refusal));
        steps.extend(client.notes.take_trace());
    }
    Submission { verb, outcome, steps, warnings: client.notes.take_warnings() }
}

/// Whether a get or a patch would tell the user that the object exists.
async fn may_know(client: &Client<'_>, resource: &Resource, namespace: &str, name: &str) -> bool {
    for verb in ["get", "patch"] {
        let asked = Attributes {
            namespace,
            name,
            version: resource.kind.version(),
            ..Attributes::for_resource(client.user(), verb, &resource.id.group, &resource.id.resource)
        };
        if client.registry().authorize(&asked).await.is_ok() {
            return true;
        }
    }
    false
}

async fn send(
    client: &Client<'_>,
    verb: &str,
    resource: &Resource,
    namespace: &str,
    object: Value,
) -> Result<Value, Status> {
    let (id, version, span) = (&resource.id, resource.kind.version(), client.notes.span(Value::null()));
    let name = if verb == "patch" { object.name() } else { "" };
    let asked = Attributes {
        namespace,
        name,
        version,
        ..Attributes::for_resource(client.user(), verb, &id.group, &id.resource)
    };
    let decision = client.registry().authorizer.authorize(&asked).await;
    let verdict = asked.verdict(&decision);
    let ground = match decision.reason() {
        _ if verdict.is_err() => missing_rule(&asked),
        reason if !reason.is_empty() => reason.to_string(),
        _ if client.user().is_in("system:masters") => "allowed as a member of system:masters".into(),
        _ => "allowed by an authorizer that gives no reason".into(),
    };
    span.end("authorization", ground, Value::null(), verdict.as_ref().err());
    verdict?;
    let path = (resource.kind.api_version.as_str(), id.resource.as_str());
    if verb == "create" {
        return client.create(path, object).await;
    }
    let patch_type = if resource.kind.is_custom() { PatchType::Merge } else { PatchType::Strategic };
    client.patch(path, namespace, name, &Patch::new(patch_type, object.clone())).await
}

fn missing_rule(asked: &Attributes<'_>) -> String {
    let Attributes { verb, group, resource, namespace, .. } = asked;
    let place =
        if namespace.is_empty() { "by a ClusterRoleBinding".into() } else { format!("in the namespace {namespace}") };
    format!(
        "no role that is bound {place} has the rule {{apiGroups: [{group:?}], resources: [{resource}], verbs: [{verb}]}}"
    )
}

fn unknown_kind(registry: &Registry, object: &Value) -> Status {
    let (catalog, kind, version) = (registry.catalog.snapshot(), object.kind(), object.api_version());
    let group = version.split_once('/').map_or("", |(group, _)| group);
    let is_builtin = !group.contains('.');
    let others = catalog
        .iter()
        .filter(|it| it.kind.name == kind && (it.id.group == group || is_builtin && !it.kind.is_custom()));
    let has_kind = |release: &Version| wherry_schema::builtin::of(*release).kind(version, kind).is_some();
    let arrival = Version::ALL.into_iter().find(has_kind);
    let advice = match others.map(|it| &it.kind.api_version).max() {
        _ if arrival > Some(registry.release.version()) => {
            format!("it arrives in Kubernetes {}", arrival.unwrap_or(Version::NEWEST))
        }
        None if has_kind(&registry.release.version()) => {
            "it is off by default: see --runtime-config and --feature-gates".into()
        }
        Some(served) => format!("it is served as {served}"),
        None if is_builtin => format!("Kubernetes {} has no such kind", registry.release.version()),
        None => "its CustomResourceDefinition is needed".into(),
    };
    Status::new(Reason::NotFound, format_args!("no matches for kind {kind:?} in version {version:?}: {advice}"))
}
