//! The two webhook configurations, which the leader keeps as the policies need them.
//!
//! Each has a probe: a webhook whose path names the configuration's version, and which refuses a dry run with that
//! path. So the leader knows that the API server has the configuration, reaches a replica and trusts it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use data_encoding::BASE64;
use wherry_cache::{Collection, Key, Revision};
use wherry_cluster::resources::{CLUSTER_ROLES, LEASES};
use wherry_cluster::{ApiResource, CacheScope, Client, Cluster, Leadership};
use wherry_object::{Reason, Status, Value, json, value};
use wherry_policy::{Engine, NAMESPACE, Routes, digest};

use crate::certificates::Bundle;
use crate::health::{Health, Problem, Topic};
use crate::routing::Latest;
use crate::shadow::{self, Shadow};
use crate::{NAME, Options, changed, own_client};

pub(crate) static MUTATING: ApiResource = ApiResource::cluster_scoped(
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
);
pub(crate) static VALIDATING: ApiResource = ApiResource::cluster_scoped(
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
);

/// A resource and a name.
pub(crate) type Place = (&'static ApiResource, &'static str);

pub(crate) static ENFORCING: [Place; 2] = [(&VALIDATING, NAME), (&MUTATING, NAME)];
pub(crate) static SHADOWING: [Place; 1] = [(&MUTATING, shadow::CONFIGURATION)];

pub(crate) const PROBE_PATH: &str = "/probe/";
const PROBE_LABEL: &str = "wherry.io/probe";
/// A Service takes a moment to lead to a replica that has just become ready.
const PROBE_PATIENCE: Duration = Duration::from_secs(10);
const RECHECK: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Registrar {
    pub cluster: Arc<dyn Cluster>,
    pub engine: Arc<Engine>,
    pub shadow: Option<Arc<Shadow>>,
    pub options: Arc<Options>,
    pub health: Arc<Health>,
}

/// What was last seen to be in force.
struct Confirmed {
    configurations: Vec<Value>,
    revisions: Vec<Revision>,
    at: Instant,
}

impl Registrar {
    fn places(&self) -> (&'static [Place], &'static [Place]) {
        if self.shadow.is_some() { (&SHADOWING, &ENFORCING) } else { (&ENFORCING, &SHADOWING) }
    }

    pub async fn run(self, mut leadership: Leadership, mut latest: Latest, mut bundle: Bundle) {
        leadership.wait().await;
        let cache = |(resource, name): &Place| {
            self.cluster.scoped_cache(resource, &CacheScope { is_metadata_only: true, ..CacheScope::object("", name) })
        };
        let mut caches = Vec::from_iter(self.places().0.iter().map(cache));
        caches.extend(self.shadow.iter().flat_map(|shadow| shadow.configurations.clone()));
        let mut confirmed = None;
        loop {
            if !leadership.leads() {
                self.health.report(Topic::Registration, []);
            }
            leadership.wait().await;
            let Some(routes) = latest.borrow_and_update().clone() else { return };
            let revisions = Vec::from_iter(caches.iter().map(Collection::last_change));
            let configurations = self.configurations(&routes, &bundle.borrow_and_update());
            let is_same = |it: &Confirmed| {
                it.configurations == configurations && it.revisions == revisions && it.at.elapsed() < RECHECK
            };
            let mut problem = None;
            if !confirmed.as_ref().is_some_and(is_same) {
                problem = self.register(&configurations).await.err();
                confirmed = problem.is_none().then(|| Confirmed {
                    configurations,
                    revisions: revisions.clone(),
                    at: Instant::now(),
                });
            }
            self.engine.note_registration(problem.as_ref().map_or(Ok(&*routes), |it| Err(it.to_string())));
            self.health.report(Topic::Registration, problem.clone());
            let changes = caches.iter().zip(revisions).map(|(cache, revision)| Box::pin(changed(cache, revision)));
            tokio::select! {
                _ = latest.changed() => {}
                _ = bundle.changed() => {}
                _ = futures_util::future::select_all(changes), if problem.is_none() => {}
                () = tokio::time::sleep(if problem.is_none() { RECHECK } else { RETRY_PAUSE }) => {}
            }
        }
    }

    fn configurations(&self, routes: &Routes, bundle: &str) -> Vec<Value> {
        let configuration = |(resource, name): &Place| {
            let listed = match &self.shadow {
                Some(shadow) => vec![self.addressed(shadow.webhook(routes), shadow::PATH, bundle)],
                None => {
                    let own = routes.all.iter().filter(|route| route.duty.is_mutating() == resource.is(&MUTATING));
                    own.map(|route| self.addressed(route.webhook.clone(), &route.path, bundle)).collect()
                }
            };
            let mut webhooks = Value::from(listed);
            let probe_path = format!("{PROBE_PATH}{}", digest(json::to_vec(&webhooks)));
            webhooks.make_list().push(self.addressed(probe_webhook(resource), &probe_path, bundle));
            let mut metadata = value!({"name": *name, "labels": &routes.labels, "annotations": &routes.annotations});
            metadata.entry("labels").set("app.kubernetes.io/managed-by", NAME);
            // AKS would otherwise rewrite the selectors.
            metadata.entry("annotations").set("admissions.enforcer/disabled", "true");
            value!({"apiVersion": &resource.api_version, "kind": &resource.kind, "metadata": metadata, "webhooks": webhooks})
        };
        self.places().0.iter().map(configuration).collect()
    }

    fn addressed(&self, mut webhook: Value, path: &str, bundle: &str) -> Value {
        let Options { address, service, service_port, timeout_seconds, .. } = &*self.options;
        let mut config = match address.as_str() {
            "" => {
                value!({"service": {"namespace": NAMESPACE, "name": service, "port": i64::from(*service_port), "path": path}})
            }
            address => value!({"url": format!("https://{address}{path}")}),
        };
        config.set("caBundle", BASE64.encode(bundle.as_bytes()));
        webhook.set("clientConfig", config);
        if webhook["timeoutSeconds"].is_null() {
            webhook.set("timeoutSeconds", i64::from(*timeout_seconds));
        }
        webhook
    }

    async fn register(&self, configurations: &[Value]) -> Result<(), Problem> {
        let client = own_client(&*self.cluster);
        let failed =
            |cause: Status| Problem::new(format_args!("cannot register the webhooks: {cause}"), "it is tried again");
        let (own, others) = self.places();
        let owners = owners(&client).await.map_err(failed)?;
        for ((resource, _), configuration) in own.iter().zip(configurations) {
            let mut configuration = configuration.clone();
            configuration.entry("metadata").set("ownerReferences", &owners);
            apply(&client, resource, configuration).await.map_err(failed)?;
        }
        // First, since the probe of a shadow that was here before would answer for these.
        for (resource, name) in others {
            match client.delete(resource, Key::new("", *name), Value::empty_map()).await {
                Err(failure) if !failure.is(Reason::NotFound) => return Err(failed(failure)),
                _ => {}
            }
        }
        for ((resource, _), configuration) in own.iter().zip(configurations) {
            confirm(&client, resource, configuration, PROBE_PATIENCE).await?;
        }
        Ok(())
    }
}

/// The configurations go when the installed role does, whatever has become of the replicas.
async fn owners(client: &Client<'_>) -> Result<Value, Status> {
    match client.get(&CLUSTER_ROLES, "", NAME).await {
        Ok(role) => {
            Ok(value!([{"apiVersion": role.api_version(), "kind": role.kind(), "name": NAME, "uid": role.uid()}]))
        }
        Err(absence) if absence.is(Reason::NotFound) => Ok(Value::Null),
        Err(failure) => Err(failure),
    }
}

/// The engine checks match conditions too. So one that this server cannot compile must not hold up all policies.
async fn apply(client: &Client<'_>, resource: &ApiResource, mut configuration: Value) -> Result<(), Status> {
    let refusal = match client.apply(resource, configuration.clone()).await {
        Err(refusal) if refusal.is(Reason::Invalid) => refusal,
        outcome => return outcome.map(drop),
    };
    let fields = Vec::from_iter(refusal.details.iter().flat_map(|it| &it.causes).map(|cause| cause.field.as_str()));
    for (index, webhook) in configuration.entry("webhooks").make_list().make_mut().iter_mut().enumerate() {
        if fields.iter().any(|field| field.starts_with(&format!("webhooks[{index}].matchConditions"))) {
            webhook.remove("matchConditions");
        }
    }
    client.apply(resource, configuration).await.map(drop)
}

fn probe_webhook(resource: &ApiResource) -> Value {
    value!({
        "name": "probe.wherry.io",
        "rules": [{"apiGroups": [LEASES.group()], "apiVersions": ["v1"], "resources": ["leases"], "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}},
        "objectSelector": {"matchLabels": {(PROBE_LABEL): &resource.kind}},
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}

/// Returns once the API server has called the probe of this very configuration.
pub(crate) async fn confirm(
    client: &Client<'_>,
    resource: &ApiResource,
    configuration: &Value,
    patience: Duration,
) -> Result<(), Problem> {
    let probe = &configuration["webhooks"].items().last().unwrap_or(Value::null())["clientConfig"];
    let target = probe["url"].as_str().unwrap_or(probe["service"]["path"].text());
    let expected = format!("denied the request: {PROBE_PATH}{}", target.rsplit('/').next().unwrap_or_default());
    let mut client = client.clone();
    client.caller.dry_run = true;
    let lease = value!({"metadata": {"namespace": NAMESPACE, "name": "wherry-probe", "labels": {(PROBE_LABEL): &resource.kind}}});
    let began = Instant::now();
    loop {
        let cause = match client.create(&LEASES, lease.clone()).await {
            Err(refusal) if refusal.message.ends_with(&expected) => return Ok(()),
            Err(failure) => failure.to_string(),
            Ok(_) => format!("it does not use the {} {}", resource.kind, configuration.name()),
        };
        if began.elapsed() >= patience {
            let remedy = "let it reach the replicas' port, or run them on the host network, and see that the certificate has the Service's name";
            return Err(Problem::new(format_args!("the API server does not call the webhooks: {cause}"), remedy));
        }
        tokio::time::sleep(began.elapsed().clamp(Duration::from_millis(5), RETRY_PAUSE)).await;
    }
}
