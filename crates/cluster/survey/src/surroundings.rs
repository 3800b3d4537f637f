//! What admission would consult for some objects.

use std::collections::{BTreeMap, BTreeSet};

use wherry_object::{Status, Value};

use crate::{Survey, Wanted};

pub(crate) const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";
const CLUSTER_WIDE: [&str; 15] = [
    "namespaces",
    "apiservices.apiregistration.k8s.io",
    "clusterroles.rbac.authorization.k8s.io",
    "clusterrolebindings.rbac.authorization.k8s.io",
    "priorityclasses.scheduling.k8s.io",
    "runtimeclasses.node.k8s.io",
    "storageclasses.storage.k8s.io",
    "ingressclasses.networking.k8s.io",
    "servicecidrs.networking.k8s.io",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "securitycontextconstraints.security.openshift.io",
    "clusterresourcequotas.quota.openshift.io",
    "schedulers.config.openshift.io",
    "networks.config.openshift.io",
];
const IN_EACH_NAMESPACE: [&str; 5] = [
    "resourcequotas",
    "limitranges",
    "serviceaccounts",
    "roles.rbac.authorization.k8s.io",
    "rolebindings.rbac.authorization.k8s.io",
];
const KYVERNO: &str = "kyverno";
/// For more objects than this, one list is quicker.
const MOST_GETS: usize = 16;

impl Survey {
    /// Each object comes with the namespace that it goes to, if its kind has one. Those that exist are read too.
    pub async fn read_surroundings(&mut self, objects: &[(&Value, &str)]) -> Result<(), Status> {
        // First, so that each comes in the version that it is written in.
        self.read_existing(objects).await?;
        self.read_resources(&CLUSTER_WIDE).await?;
        let discovery = self.discovery.clone();
        let mut wanted = Vec::new();
        let is_namespaced = |it: &Value| discovery.of_kind(it.kind()).next().is_none_or(|it| it.namespaced);
        let namespaces = BTreeSet::from_iter(objects.iter().filter(|(it, _)| is_namespaced(it)).map(|(_, home)| *home));
        for namespace in &namespaces {
            wanted.extend(self.resource("namespaces").map(|it| Wanted::object(&it, "", namespace)));
            wanted.extend(
                IN_EACH_NAMESPACE.iter().filter_map(|name| Some(Wanted::list(&self.resource(name)?, namespace))),
            );
        }
        // Ports and addresses are unique in the whole cluster.
        if objects.iter().any(|(it, _)| it.kind() == "Service" && it.api_version() == "v1") {
            wanted.extend(self.resource("services").map(|it| Wanted::list(&it, "")));
        }
        wanted
            .extend(discovery.stored().filter(|it| crate::policies::holds_policies(it)).map(|it| Wanted::list(it, "")));
        if self.has_kyverno() {
            wanted.extend(self.resource("configmaps").map(|it| Wanted::object(&it, KYVERNO, KYVERNO)));
            wanted.extend(self.resource("deployments.apps").map(|it| Wanted::list(&it, KYVERNO)));
        }
        self.fetch(wanted).await?;
        let policies = Vec::from_iter(
            self.objects
                .iter()
                .chain(objects.iter().map(|(it, _)| *it))
                .filter(|it| crate::policies::is_policy(it))
                .cloned(),
        );
        self.read_looked_up(&policies).await?;
        self.read_definitions(objects.iter().map(|(it, _)| *it)).await
    }

    pub fn has_kyverno(&self) -> bool {
        self.discovery.iter().any(|it| it.group().ends_with("kyverno.io"))
    }

    /// The flags of the Deployment that admits by Kyverno's policies, if it was read.
    pub fn kyverno_flags(&self) -> Option<Vec<&str>> {
        let admits = |it: &&Value| {
            it.name() == "wherry" || it.metadata()["labels"]["app.kubernetes.io/component"] == "admission-controller"
        };
        let deployment =
            self.objects.iter().filter(|it| it.kind() == "Deployment" && it.namespace() == KYVERNO).find(admits)?;
        Some(deployment["spec"]["template"]["spec"]["containers"][0]["args"].items().iter().map(Value::text).collect())
    }

    async fn read_existing(&mut self, objects: &[(&Value, &str)]) -> Result<(), Status> {
        let mut alike = BTreeMap::<_, Vec<Wanted>>::new();
        for (object, namespace) in objects.iter().filter(|(it, _)| !it.name().is_empty()) {
            if let Some(resource) =
                self.discovery.by_kind(object.api_version(), object.kind()).filter(|it| it.is_stored())
            {
                let wanted = Wanted::object(resource, namespace, object.name());
                alike.entry((object.api_version(), object.kind(), wanted.namespace.clone())).or_default().push(wanted);
            }
        }
        // Nobody's other Secrets are read.
        let is_many = |all: &&Vec<Wanted>| all.len() > MOST_GETS && all.iter().all(|it| it.resource.name != "secrets");
        let lists = alike.values().filter(is_many).filter_map(|all| all.first());
        let forbidden = self.forbidden.clone();
        self.fetch(lists.map(|it| Wanted::list(&it.resource, &it.namespace)).collect()).await?;
        // One who may not list may still get.
        self.forbidden = forbidden;
        self.fetch(alike.into_values().flatten().collect()).await
    }

    /// Of these objects' kinds, and of all that have been read.
    pub async fn read_definitions<'a>(&mut self, objects: impl Iterator<Item = &'a Value>) -> Result<(), Status> {
        let Some(definitions) = self.resource(DEFINITIONS) else { return Ok(()) };
        let mut names = BTreeSet::new();
        let mut add = |object: &Value| {
            let resource = self.discovery.by_kind(object.api_version(), object.kind());
            let is_custom = |group: &str| group.contains('.') && !group.ends_with("kyverno.io");
            names.extend(resource.filter(|it| it.schema.is_none() && is_custom(it.group())).map(|it| it.name.clone()));
        };
        objects.for_each(&mut add);
        self.objects.iter().for_each(add);
        self.fetch(names.iter().map(|name| Wanted::object(&definitions, "", name)).collect()).await
    }
}
