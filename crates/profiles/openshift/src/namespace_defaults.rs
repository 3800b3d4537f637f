//! What OpenShift puts into every namespace: two accounts, their bindings, and the authority of its services.

use async_trait::async_trait;
use wherry_cluster::resources::{CONFIG_MAPS, NAMESPACES, ROLE_BINDINGS, SERVICE_ACCOUNTS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, done};
use wherry_object::{Status, Str, Value, value};
use wherry_store::{Event, Key};

const SERVICE_CA: &str = "openshift-service-ca.crt";
const ACCOUNTS: [&str; 2] = ["builder", "deployer"];
const BINDINGS: [&str; 3] = ["system:image-builders", "system:deployers", "system:image-pullers"];

/// For the volume that gives a pod its token.
pub(crate) fn service_ca_projection() -> Value {
    value!({"configMap": {"name": SERVICE_CA, "items": [{"key": "service-ca.crt", "path": "service-ca.crt"}]}})
}

pub(crate) struct NamespaceDefaults {
    service_ca: Value,
}

impl NamespaceDefaults {
    pub fn new(bundle: &str) -> NamespaceDefaults {
        NamespaceDefaults { service_ca: value!({"service-ca.crt": bundle}) }
    }

    fn wanted(&self, namespace: &str) -> Vec<(&'static ApiResource, Value)> {
        let named = |name: &str| value!({"metadata": {"name": name, "namespace": namespace}});
        let mut wanted = Vec::from_iter(ACCOUNTS.map(|name| (&SERVICE_ACCOUNTS, named(name))));
        let accounts = ACCOUNTS.map(|name| value!({"kind": "ServiceAccount", "name": name, "namespace": namespace}));
        let everyone = value!({"kind": "Group", "name": format!("system:serviceaccounts:{namespace}")});
        for (name, subject) in BINDINGS.into_iter().zip(accounts.into_iter().chain([everyone])) {
            let mut binding = named(name);
            binding.set("roleRef", value!({"kind": "ClusterRole", "name": name.trim_end_matches('s')}));
            binding.set("subjects", value!([subject]));
            wanted.push((&ROLE_BINDINGS, binding));
        }
        let mut authority = named(SERVICE_CA);
        authority.metadata_mut().insert("annotations", value!({"service.beta.openshift.io/inject-cabundle": "true"}));
        authority.set("data", &self.service_ca);
        wanted.push((&CONFIG_MAPS, authority));
        wanted
    }
}

#[async_trait]
impl Controller for NamespaceDefaults {
    type Key = Str;

    fn name(&self) -> &'static str {
        "default-rolebindings-controller"
    }

    fn namespace(name: &Str) -> &str {
        name
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&NAMESPACES, &SERVICE_ACCOUNTS, &ROLE_BINDINGS, &CONFIG_MAPS])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(cluster.cache(&NAMESPACES).snapshot().range(None, None).map(|it| it.key().name.clone()));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Str>) {
        let Key { namespace, name } = event.object.key();
        if resource.is(&NAMESPACES) {
            queue.add(name.clone());
        } else if ACCOUNTS.iter().chain(&BINDINGS).chain([&SERVICE_CA]).any(|own| name == own) {
            queue.add(namespace.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let namespace = client.cluster.cache(&NAMESPACES).get("", name);
        if namespace.is_none_or(|namespace| namespace.field("status.phase") != Some("Active")) {
            return Ok(Progress::Done);
        }
        // A quota or a restriction that refuses one of them must not keep back the others.
        let mut outcome = Ok(Progress::Done);
        for (resource, object) in self.wanted(name) {
            let written = match client.cached(resource, &Key::of(&object)) {
                None => client.create(resource, object).await,
                Some(present) if present["data"] == object["data"] => continue,
                Some(mut present) => {
                    present.copy_from(&object, "data");
                    client.update(resource, present).await
                }
            };
            outcome = outcome.and(done(written));
        }
        outcome
    }
}
