//! Gives a pod its service account, with that account's token and pull secrets.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Status, Str, Value, format_str, names, value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_registry::random_suffix;
use wherry_store::{Collection, Store};
use wherry_views::core_v1::{self, Container, ContainerMut, Pod, PodMut, PodSpec, PodSpecMut};
use wherry_views::{Edit, View};

const MIRROR: &str = "kubernetes.io/config.mirror";
const ENFORCE_MOUNTABLE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";
const TOKEN_VOLUME_PREFIX: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The odd number marks tokens that the server may extend for clients that never reload them.
const TOKEN_SECONDS: i64 = 3607;

pub(crate) struct ServiceAccount {
    accounts: Collection,
    /// Built once, so that all pods share it.
    token_volume: Value,
}

impl ServiceAccount {
    pub fn new(store: &Store) -> ServiceAccount {
        let token_volume = value!({"projected": {"defaultMode": 0o644, "sources": [
            {"serviceAccountToken": {"expirationSeconds": TOKEN_SECONDS, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}},
        ]}});
        ServiceAccount { accounts: store.collection("serviceaccounts"), token_volume }
    }

    pub fn with_projection(mut self, source: Value) -> ServiceAccount {
        self.token_volume.entry("projected").entry("sources").make_list().push(source);
        self
    }

    fn account_of(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<Value, Status> {
        let (namespace, name) = (attempt.call.namespace, Pod::of(pod).spec().service_account_name().get());
        let missing = || {
            let cause = match names::path_segment_name(name) {
                problems if problems.is_empty() => format!("serviceaccount {} not found", Quoted(name)),
                problems => format!("invalid resource name {}: {}", Quoted(name), gofmt::slice(problems)),
            };
            format!("error looking up service account {namespace}/{name}: {cause}")
        };
        self.accounts
            .get(namespace, name)
            .map(|account| account.tree())
            .ok_or_else(|| attempt.forbidden(pod, missing()))
    }

    fn mount_token(&self, mut spec: PodSpecMut<'_>) {
        let existing = spec
            .view()
            .volumes()
            .iter()
            .map(|volume| volume.name().get())
            .find(|name| name.starts_with(TOKEN_VOLUME_PREFIX))
            .map(Str::new);
        let name = existing.clone().unwrap_or_else(|| format_str!("{TOKEN_VOLUME_PREFIX}{}", random_suffix()));
        let (mount, mut is_mounted) =
            (value!({"mountPath": Value::literal(TOKEN_PATH), "name": &name, "readOnly": true}), false);
        let mut add_mount = |mut container: ContainerMut<'_>| {
            if container.view().volume_mounts().iter().all(|mount| mount.mount_path() != TOKEN_PATH) {
                container.raw_mut().entry("volumeMounts").make_list().push(mount.clone());
                is_mounted = true;
            }
        };
        spec.init_containers().for_each(&mut add_mount);
        spec.containers().for_each(add_mount);
        if is_mounted && existing.is_none() {
            let mut volume = self.token_volume.clone();
            volume.set("name", name);
            // Pushed as it is: it is normalized already, and checking would copy the shared tree.
            spec.raw_mut().entry("volumes").make_list().push(volume);
        }
    }
}

#[async_trait]
impl Plugin for ServiceAccount {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
            || attempt.concerns("", "pods") && attempt.call.subresource_name() == "ephemeralcontainers"
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        // A mirror pod must stay as its kubelet runs it.
        if !object.annotations().contains_key(MIRROR) {
            let mut pod = PodMut::of(object);
            let mut spec = pod.spec().ensure();
            spec.service_account_name().default("default");
            spec.service_account().default("default");
            let account = self.account_of(attempt, object)?;
            let (account, mut pod) = (core_v1::ServiceAccount::of(&account), PodMut::of(object));
            let mut spec = pod.spec().ensure();
            if spec.view().automount_service_account_token().opt().or(account.automount_service_account_token().opt())
                != Some(false)
            {
                self.mount_token(spec.reborrow());
            }
            if account.image_pull_secrets().is_set() {
                spec.image_pull_secrets().default(account.image_pull_secrets().raw());
            }
        }
        self.validate(attempt, object).await
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let (spec, is_new) = (Pod::of(object).spec(), attempt.operation == Operation::Create);
        let problem = if is_new && object.annotations().contains_key(MIRROR) {
            mirror_problem(spec).map(String::from)
        } else if spec.service_account_name().is_empty() {
            Some(format!("no service account specified for pod {}/{}", attempt.call.namespace, object.name()))
        } else {
            unlisted_secret(spec, View::of(&self.account_of(attempt, object)?), is_new)
        };
        problem.map_or(Ok(()), |problem| Err(attempt.forbidden(object, problem)))
    }
}

fn mirror_problem(spec: PodSpec<'_>) -> Option<&'static str> {
    let projections = || spec.volumes().iter().flat_map(|volume| volume.projected().sources().iter());
    let names_secret = |source: &Value| {
        !(source["secretName"].is_zero()
            && source["secretRef"]["name"].is_zero()
            && source["nodePublishSecretRef"]["name"].is_zero())
    };
    let containers = spec.init_containers().iter().chain(spec.containers().iter());
    let uses_secrets = spec.image_pull_secrets().iter().any(|secret| !secret.name().is_empty())
        || containers.flat_map(secrets_in_environment).next().is_some()
        || spec.volumes().iter().any(|volume| volume.raw().entries().values().any(names_secret))
        || projections().any(|source| !source.secret().name().is_empty());
    if !spec.service_account_name().is_empty() {
        Some("a mirror pod may not reference service accounts")
    } else if uses_secrets {
        Some("a mirror pod may not reference secrets")
    } else {
        projections()
            .any(|source| source.service_account_token().is_set())
            .then_some("a mirror pod may not use ServiceAccountToken volume projections")
    }
}

/// Each secret's name, with the variable that takes one key of it.
fn secrets_in_environment(container: Container<'_>) -> impl Iterator<Item = (&str, Option<&str>)> {
    let keys = container.env().iter().filter_map(|variable| {
        Some((variable.value_from().secret_key_ref().if_set()?.name().get(), Some(variable.name().get())))
    });
    keys.chain(
        container.env_from().iter().filter_map(|source| Some((source.secret_ref().if_set()?.name().get(), None))),
    )
}

/// An account can ask that its pods use only the secrets that it lists.
fn unlisted_secret(spec: PodSpec<'_>, account: core_v1::ServiceAccount<'_>, is_new: bool) -> Option<String> {
    account
        .metadata()
        .annotations()
        .get(ENFORCE_MOUNTABLE_SECRETS)
        .filter(|it| matches!(it.get(), "1" | "t" | "T" | "true" | "True" | "TRUE"))?;
    let listed: HashSet<&str> = account.secrets().iter().map(|secret| secret.name().get()).collect();
    let because =
        format!("is not allowed because service account {} does not reference that", account.metadata().name());
    let in_environment = |kind: &str, container: Container<'_>| {
        let (secret, variable) = secrets_in_environment(container).find(|(secret, _)| !listed.contains(secret))?;
        let usage = variable.map_or("envFrom".into(), |variable| format!("envVar {variable}"));
        Some(format!(
            "{kind} {} with {usage} referencing secret.secretName=\"{secret}\" {because} secret",
            container.name()
        ))
    };
    if !is_new {
        return spec
            .ephemeral_containers()
            .iter()
            .find_map(|container| in_environment("ephemeral container", container.cast()));
    }
    let mut mounted =
        spec.volumes().iter().filter_map(|volume| volume.secret().if_set()).map(|source| source.secret_name());
    let pullable: HashSet<&str> = account.image_pull_secrets().iter().map(|secret| secret.name().get()).collect();
    let mut pulled = spec.image_pull_secrets().iter().map(|secret| secret.name()).enumerate();
    (mounted
        .find(|name| !listed.contains(name.get()))
        .map(|name| format!("volume with secret.secretName=\"{name}\" {because} secret")))
    .or_else(|| spec.init_containers().iter().find_map(|container| in_environment("init container", container)))
    .or_else(|| spec.containers().iter().find_map(|container| in_environment("container", container)))
    .or_else(|| {
        let (index, name) = pulled.find(|(_, name)| !pullable.contains(name.get()))?;
        Some(format!("imagePullSecrets[{index}].name=\"{name}\" {because} imagePullSecret"))
    })
}
