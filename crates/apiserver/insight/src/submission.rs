//! One object, sent as `kubectl apply` would send it, with a trace.

use wherry_auth::user::service_account_name;
use wherry_auth::{Attributes, User};
use wherry_manifests::Secrets;
use wherry_object::{Reason, Status, Value};
use wherry_registry::trace::{Audit, Step};
use wherry_registry::{Client, Notes, PatchType, Registry, Resource};
use wherry_release::Version;

use crate::applier::{Applier, Request};

/// Below this, no encoding of an object comes near etcd's limit.
const LARGE_BYTES: usize = 512 << 10;

#[derive(Clone, Default)]
pub struct Manner {
    pub applier: Applier,
    pub is_dry_run: bool,
    /// For a throwaway store. Every validating plugin is asked, even after a refusal.
    pub is_thorough: bool,
}

pub struct Submission {
    /// The object that was there before, if the user may know of it.
    pub live: Option<Value>,
    pub outcome: Result<Value, Status>,
    /// If the outcome is a refusal, so is one of these. There are none if the object is as it is wanted.
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    /// Those that no warning has told.
    pub audits: Vec<Audit>,
}

impl Submission {
    /// Those in the object that was sent, and in each state that it went through.
    pub fn secrets(&self, sent: &Value) -> Secrets {
        Secrets::of(self.steps.iter().flat_map(|step| [&step.before, &step.after]).chain([sent]).chain(&self.live))
    }
}

/// An object that needs a namespace and names none is put into `namespace`.
pub async fn submit(
    registry: &Registry,
    user: &User,
    mut object: Value,
    namespace: &str,
    manner: &Manner,
) -> Submission {
    let catalog = registry.catalog.snapshot();
    let mut client = Client::new(registry, user, manner.applier.manager());
    client.notes = Notes::tracing(manner.is_thorough);
    client.options.dry_run = manner.is_dry_run;
    if let Applier::ServerSide { forces, .. } = manner.applier {
        client.options.force = forces;
        client.options.is_apply = !object.name().is_empty();
    }
    let span = client.notes.span(Value::null());
    let mut live = None;
    let outcome = match catalog.by_kind(object.api_version(), object.kind()) {
        None => Err(unknown_kind(registry, &object)),
        Some(resource) => {
            let namespace = [object.namespace(), namespace].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
            let namespace = if resource.namespaced { namespace.to_owned() } else { String::new() };
            if object.namespace() != namespace && matches!(object.metadata(), Value::Null | Value::Map(_)) {
                match resource.namespaced {
                    true => object.metadata_mut().insert("namespace", &*namespace),
                    false => object.metadata_mut().remove("namespace"),
                };
            }
            if manner.is_thorough || may_know(&client, resource, &namespace, object.name()).await {
                live = read(resource, &namespace, object.name()).await;
            }
            send(&client, &manner.applier, resource, &namespace, object, live.as_ref()).await
        }
    };
    let mut steps = client.notes.take_trace();
    if let Some(refusal) = outcome.as_ref().err().filter(|_| steps.iter().all(|step| step.refusal.is_none())) {
        let has_decoded = steps.iter().any(|step| step.stage != "authorization");
        span.end(if has_decoded { "storage" } else { "decoding" }, "", Value::null(), Some(refusal));
        steps.extend(client.notes.take_trace());
    }
    let warnings = client.notes.take_warnings();
    let mut audits = client.notes.take_audits();
    audits.retain(|audit| !warnings.iter().any(|warning| warning.contains(&audit.message)));
    Submission { live, outcome, steps, warnings, audits }
}

/// The policy as it would be stored if none of its name were, since a patch would keep what that one has.
pub async fn as_new_policy(registry: &Registry, user: &User, source: &Value, namespace: &str) -> Result<Value, Status> {
    let mut policy = source.clone();
    policy.metadata_mut().retain(|key, _| ["namespace", "labels", "annotations"].contains(&key.as_str()));
    policy.metadata_mut().insert("generateName", "preview-");
    let manner = Manner { is_dry_run: true, ..Manner::default() };
    let mut policy = submit(registry, user, policy, namespace, &manner).await.outcome?;
    policy.metadata_mut().insert("name", source.name());
    Ok(policy)
}

/// For a workload: the account of its controller, and what that creates.
pub type Children<'a> = &'a (dyn Fn(&Value) -> Option<(&'static str, Vec<Value>)> + Sync);

pub struct Child {
    pub controller: User,
    pub object: Value,
    pub submission: Submission,
}

/// Submits what the controllers would create for a stored workload, down to its pods. Ends with the first refusal.
pub async fn submit_children(
    registry: &Registry,
    workload: &Value,
    children: Children<'_>,
    manner: &Manner,
) -> Vec<Child> {
    let manner = Manner { applier: Applier::Unrecorded, ..manner.clone() };
    let mut submitted = Vec::new();
    let mut owners = vec![workload.clone()];
    while let Some(owner) = owners.pop() {
        let Some((account, objects)) = children(&owner) else { continue };
        let controller = User { name: service_account_name("kube-system", account), ..User::default() }.impersonated();
        for object in objects.into_iter().filter_map(|it| made_new(registry, it)) {
            let submission = submit(registry, &controller, object.clone(), "", &manner).await;
            let is_refused = submission.outcome.is_err();
            owners.extend(submission.outcome.as_ref().ok().cloned());
            submitted.push(Child { controller: controller.clone(), object, submission });
            if is_refused {
                return submitted;
            }
        }
    }
    submitted
}

/// A claim that exists is kept. Anything else gets a name that is free.
fn made_new(registry: &Registry, mut child: Value) -> Option<Value> {
    let catalog = registry.catalog.snapshot();
    let storage = catalog.by_kind(child.api_version(), child.kind())?.storage().ok()?;
    if storage.collection.get(child.namespace(), child.name()).is_some() {
        if child.kind() == "PersistentVolumeClaim" {
            return None;
        }
        let name = child.metadata_mut().remove("name")?;
        child.metadata_mut().insert("generateName", name);
    }
    Some(child)
}

async fn read(resource: &Resource, namespace: &str, name: &str) -> Option<Value> {
    let storage = resource.storage().ok()?;
    storage.present(storage.collection.get(namespace, name)?).await.ok().map(|item| item.to_value())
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
    applier: &Applier,
    resource: &Resource,
    namespace: &str,
    object: Value,
    live: Option<&Value>,
) -> Result<Value, Status> {
    let path = (resource.kind.api_version.as_str(), resource.id.resource.as_str());
    let name = object.name().to_owned();
    let written = match applier.request(&resource.kind, object, live, |warning| client.notes.warn(warning))? {
        Request::None(live) => return Ok(live),
        Request::Create(object) => {
            authorize(client, "create", resource, namespace, "").await?;
            client.create(path, object).await?
        }
        Request::Patch(patch) => {
            authorize(client, "patch", resource, namespace, &name).await?;
            if patch.patch_type() == PatchType::Apply && live.is_none() {
                authorize(client, "create", resource, namespace, &name).await?;
            }
            client.patch(path, namespace, &name, &patch).await?
        }
    };
    if least_bytes(&written) > LARGE_BYTES
        && let Err(refusal) = resource.confirm_usual_etcd_takes(&written, client.options.is_apply)
    {
        client.notes.warn(format!("etcd would refuse it for its size, unless its limit is raised: {refusal}"));
    }
    Ok(written)
}

/// Counts what strings and keys take, and a byte for anything else.
fn least_bytes(value: &Value) -> usize {
    let members = value.entries().iter().map(|(key, member)| key.len() + least_bytes(member));
    1 + value.text().len() + members.chain(value.items().iter().map(least_bytes)).sum::<usize>()
}

/// As a step of the trace.
async fn authorize(
    client: &Client<'_>,
    verb: &str,
    resource: &Resource,
    namespace: &str,
    name: &str,
) -> Result<(), Status> {
    let (id, version, span) = (&resource.id, resource.kind.version(), client.notes.span(Value::null()));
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
    verdict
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
    let is_builtin = !group.contains('.') || catalog.iter().any(|it| it.id.group == group && !it.kind.is_custom());
    let others = catalog
        .iter()
        .filter(|it| it.kind.name == kind && (it.id.group == group || !group.contains('.') && !it.kind.is_custom()));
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
