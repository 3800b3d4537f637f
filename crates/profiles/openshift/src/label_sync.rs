//! Labels each namespace with the Pod Security level that its service accounts' SCCs amount to.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_auth::rbac::Rule;
use wherry_cluster::resources::{
    CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, NAMESPACES, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS,
};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Str, Value, value};
use wherry_podsecurity::Level;
use wherry_store::{Event, EventKind, Key};

use crate::scc::{self, Constraints, Provider, level_of};

const SWITCH: &str = "security.openshift.io/scc.podSecurityLabelSync";
const SUFFICIENT: &str = "security.openshift.io/MinimallySufficientPodSecurityStandard";
const EXEMPT: [&str; 5] = ["default", "kube-node-lease", "kube-public", "kube-system", "openshift"];

static CONSTRAINTS: ApiResource =
    ApiResource::cluster_scoped(scc::COLLECTION, "security.openshift.io/v1", "SecurityContextConstraints");

pub(crate) struct LabelSync(pub Arc<Constraints>);

fn is_synced(namespace: &Value) -> bool {
    let switch = namespace.metadata()["labels"][SWITCH].text();
    !namespace.is_null()
        && !namespace.is_deleting()
        && !EXEMPT.contains(&namespace.name())
        && (switch == "true" || switch != "false" && !namespace.name().starts_with("openshift-"))
}

async fn is_usable(cluster: &dyn Cluster, scc: &Value, user: &User, namespace: &str) -> bool {
    match scc::use_to_review(scc, user, namespace) {
        Some(wanted) => cluster.review_access(&wanted).await.is_allowed(),
        None => true,
    }
}

fn may_grant_use(role: &Value) -> bool {
    Rule::all_of(role).iter().flat_map(|rule| &rule.verbs).any(|verb| verb == "use" || verb == "*")
}

/// Queues the namespaces whose service accounts a binding names.
fn queue_subjects(binding: &Value, queue: &Queue<Str>) {
    for subject in binding["subjects"].items() {
        match (subject["kind"].text(), subject["name"].text()) {
            ("ServiceAccount", _) => queue.add(subject["namespace"].text().into()),
            ("Group", "system:authenticated" | "system:serviceaccounts") => queue.resurvey(),
            ("Group", group) => queue.extend(group.strip_prefix("system:serviceaccounts:").map(Str::new)),
            (_, user) => {
                queue.extend(User::new(user, [""; 0]).service_account().map(|(namespace, _)| namespace.into()))
            }
        }
    }
}

#[async_trait]
impl Controller for LabelSync {
    type Key = Str;

    fn name(&self) -> &'static str {
        "pod-security-admission-label-synchronization-controller"
    }

    fn namespace(name: &Str) -> &str {
        name
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![
            &NAMESPACES,
            &SERVICE_ACCOUNTS,
            &CONSTRAINTS,
            &ROLES,
            &ROLE_BINDINGS,
            &CLUSTER_ROLES,
            &CLUSTER_ROLE_BINDINGS,
        ])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(cluster.cache(&NAMESPACES).snapshot().range(None, None).map(|it| it.key().name.clone()));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Str>) {
        let key = event.object.key();
        let states = || event.states().map(|stored| stored.parse());
        let is_irrelevant = resource.is(&SERVICE_ACCOUNTS) && event.kind == EventKind::Modified
            || resource.is(&CLUSTER_ROLES) && !states().any(|role| may_grant_use(&role));
        if is_irrelevant {
            return;
        }
        if resource.is(&NAMESPACES) {
            queue.add(key.name.clone());
        } else if resource.is(&CLUSTER_ROLE_BINDINGS) {
            states().for_each(|binding| queue_subjects(&binding, queue));
        } else if key.namespace.is_empty() {
            queue.resurvey();
        } else {
            queue.add(key.namespace.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let key = Key::new("", name.clone());
        let namespace = client.cached(&NAMESPACES, &key).unwrap_or_default();
        let accounts = client.cluster.cache(&SERVICE_ACCOUNTS).snapshot();
        let users = Vec::from_iter(
            accounts.range(Some(name), None).map(|it| User::of_account(name, &it.key().name).authenticated()),
        );
        let mut loosest = None::<Level>;
        for scc in self.0.in_order().iter().filter(|_| is_synced(&namespace)) {
            let Ok(level) = Provider::new(scc, &namespace).map(|provider| level_of(scc, &provider)) else { continue };
            for user in &users {
                if loosest.is_none_or(|known| level < known) && is_usable(client.cluster, scc, user, name).await {
                    loosest = Some(level);
                }
            }
        }
        let Some(level) = loosest.map(Level::as_str) else { return Ok(Progress::Done) };
        let managers =
            namespace.metadata()["managedFields"].items().iter().filter(|entry| entry["manager"] != self.name());
        let is_ours = |key: &str| {
            let is_taken = managers
                .clone()
                .any(|entry| entry["fieldsV1"]["f:metadata"]["f:labels"].get(&format!("f:{key}")).is_some());
            !is_taken || namespace.metadata()["labels"][SWITCH] == "true"
        };
        let wanted = [("audit", level), ("audit-version", "latest"), ("warn", level), ("warn-version", "latest")];
        let wanted = wanted.into_iter().map(|(mode, value)| (format!("pod-security.kubernetes.io/{mode}"), value));
        let changes =
            wanted.filter(|(key, value)| is_ours(key) && namespace.metadata()["labels"][key.as_str()] != *value);
        let labels = Value::Map(changes.collect());
        if !labels.is_zero() || namespace.metadata()["annotations"][SUFFICIENT] != level {
            let metadata = value!({"resourceVersion": namespace.resource_version(), "labels": labels, "annotations": {(SUFFICIENT): level}});
            client.merge_patch(&NAMESPACES, key, value!({"metadata": metadata})).await?;
        }
        Ok(Progress::Done)
    }
}
