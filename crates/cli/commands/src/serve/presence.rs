//! The objects through which the server makes itself known, and their upkeep.

use std::sync::Arc;
use std::time::Duration;

use ring::digest::{SHA256, digest};
use tokio::sync::watch;
use wherry_auth::{FrontProxy, User};
use wherry_kinds::Settings;
use wherry_object::new_uid;
use wherry_object::selector::FieldSelector;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, json, names, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Registry, Seed};
use wherry_store::{Filter, WatchEnd};

use super::tls::Authorities;
use crate::options::Options;

const NAMESPACE: &str = "kube-system";
const IDENTITY_LABEL: &str = "apiserver.kubernetes.io/identity";
const AUTHENTICATION: &str = "extension-apiserver-authentication";
/// So that somebody who keeps changing an object does not set off a race of writes.
const BEFORE_RESTORING: Duration = Duration::from_millis(250);

pub struct Presence {
    /// Without its time of renewal. Absent if the feature is off.
    lease: Option<Value>,
    renewal: Duration,
    front_proxy: FrontProxy,
    authorities: watch::Receiver<Authorities>,
}

impl Presence {
    pub fn new(options: &Options, authorities: watch::Receiver<Authorities>) -> Presence {
        Presence {
            lease: options
                .release
                .has(wherry_release::Gate::APIServerIdentity)
                .then(|| lease(options.cluster.lease_seconds)),
            renewal: Duration::from_secs(options.cluster.lease_renewal_seconds.into()),
            front_proxy: options.access.front_proxy.clone(),
            authorities,
        }
    }

    pub fn seeds(&self, registry: &Registry) -> Vec<Seed> {
        // Its date tells the controller manager since when the use of legacy tokens has been noted.
        let since = value!({"since": time::now().split('T').next()});
        let tracking = Seed::if_absent(config_map("kube-apiserver-legacy-service-account-token-tracking", since));
        let own = [Some(tracking), self.renewed_lease(), self.authentication(registry.store.is_shared())];
        own.into_iter().flatten().chain(wherry_aggregation::seeds(&registry.catalog.snapshot())).collect()
    }

    pub fn keep_up(self, registry: &Arc<Registry>, settings: &Settings) {
        if registry.store.is_shared() {
            tokio::spawn(wherry_kinds::keep_announcing(registry.clone(), settings.clone()));
        }
        let owns_endpoints = settings.endpoint_address.is_some() && !registry.store.is_shared();
        for collection in ["endpoints", "endpointslices.discovery.k8s.io"].into_iter().filter(|_| owns_endpoints) {
            let (store, settings) = (registry.store.clone(), settings.clone());
            let seeds = move || wherry_kinds::api_service_seeds(&store, &settings);
            tokio::spawn(restore(registry.clone(), [collection, "default", "kubernetes"], seeds));
        }
        let (presence, registry) = (Arc::new(self), registry.clone());
        let (shared, is_shared) = (presence.clone(), registry.store.is_shared());
        tokio::spawn(restore(registry.clone(), ["configmaps", NAMESPACE, AUTHENTICATION], move || {
            Vec::from_iter(shared.authentication(is_shared))
        }));
        tokio::spawn(async move {
            let mut authorities = presence.authorities.clone();
            loop {
                tokio::select! {
                    Ok(()) = authorities.changed() => plant(&registry, Vec::from_iter(presence.authentication(is_shared))).await,
                    () = tokio::time::sleep(presence.renewal) => {
                        plant(&registry, Vec::from_iter(presence.renewed_lease())).await;
                        delete_expired_leases(&registry).await;
                    }
                }
            }
        });
    }

    fn renewed_lease(&self) -> Option<Seed> {
        let mut object = self.lease.clone()?;
        object.entry("spec").set("renewTime", time::format_micros(Timestamp::now()));
        Some(Seed { object, reconcile: Some(|existing, wanted| existing.copy_from(wanted, "spec")) })
    }

    /// What aggregated servers and other components need in order to authenticate as this server does.
    fn authentication(&self, is_shared: bool) -> Option<Seed> {
        let (Authorities { clients, front_proxies }, proxy) = (self.authorities.borrow().clone(), &self.front_proxy);
        let mut data = value!({"client-ca-file": clients});
        if !front_proxies.is_empty() {
            let lists = [
                ("username-headers", &proxy.username_headers),
                ("group-headers", &proxy.group_headers),
                ("extra-headers-prefix", &proxy.extra_prefixes),
                ("allowed-names", &proxy.allowed_names),
            ];
            for (key, names) in
                lists.into_iter().chain(Some(("uid-headers", &proxy.uid_headers)).filter(|it| !it.1.is_empty()))
            {
                data.set(format!("requestheader-{key}"), Value::from_iter(names).to_string());
            }
            data.set("requestheader-client-ca-file", front_proxies);
        }
        data.make_map().retain(|_, text| !text.is_zero());
        let replace: fn(&mut Value, &Value) = |existing, wanted| existing.copy_from(wanted, "data");
        let reconcile = if is_shared { merge_authentication } else { replace };
        (!data.is_zero()).then(|| Seed { object: config_map(AUTHENTICATION, data), reconcile: Some(reconcile) })
    }
}

/// Servers whose flags differ, as they do while an authority is replaced, each add theirs and take nothing away.
fn merge_authentication(existing: &mut Value, wanted: &Value) {
    for (key, text) in wanted["data"].entries().iter() {
        let (stored, text) = (existing["data"][key.as_str()].text(), text.text());
        let merged = if key.ends_with("-ca-file") {
            let missing = text.split_inclusive("-----END CERTIFICATE-----\n").filter(|it| !stored.contains(it.trim()));
            missing.fold(stored.to_owned(), |all, certificate| all + certificate)
        } else {
            let [stored, wanted] = [stored, text].map(|list| json::parse(list.as_bytes()).unwrap_or_default());
            let missing = wanted.items().iter().filter(|name| !stored.items().contains(name));
            Value::from_iter(stored.items().iter().chain(missing)).to_string()
        };
        existing.entry("data").set(key.clone(), merged);
    }
}

fn config_map(name: &str, data: Value) -> Value {
    value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": NAMESPACE}, "data": data})
}

/// Named as kube-apiserver on this host would name it, so that one takes over the other's.
fn lease(seconds: u32) -> Value {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let prefixed =
        [&*host, "kube-apiserver"].map(|part| [&(part.len() as u16).to_be_bytes(), part.as_bytes()].concat());
    let hash = data_encoding::BASE32_NOPAD.encode(&digest(&SHA256, &prefixed.concat()).as_ref()[..16]);
    let name = format!("apiserver-{}", hash.to_lowercase());
    let mut labels = value!({(IDENTITY_LABEL): "kube-apiserver"});
    if names::label_value(&host).is_empty() {
        labels.set("kubernetes.io/hostname", host);
    }
    value!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": &name, "namespace": NAMESPACE, "labels": labels},
        "spec": {"holderIdentity": format!("{name}_{}", new_uid()), "leaseDurationSeconds": i64::from(seconds)},
    })
}

async fn delete_expired_leases(registry: &Registry) {
    let (leases, user) = (registry.store.collection("leases.coordination.k8s.io").snapshot(), User::server());
    let of_servers = leases
        .range(Some(NAMESPACE), None)
        .filter(|it| it.attributes().label(IDENTITY_LABEL) == Some("kube-apiserver"));
    for lease in of_servers.map(|lease| lease.parse()) {
        let renewed = time::parse_rfc3339(lease["spec"]["renewTime"].text()).map_or(0, |at| at.as_second());
        let has_expired =
            renewed + lease["spec"]["leaseDurationSeconds"].as_int().unwrap_or(0) < Timestamp::now().as_second();
        let unchanged = DeleteOptions::new(value!({"preconditions": {"resourceVersion": lease.resource_version()}}));
        if let Some(options) = unchanged.ok().filter(|_| has_expired) {
            // One that fails has been renewed, or is tried again next time.
            let client = Client::new(registry, &user, "kube-apiserver");
            let _ = client.delete(("coordination.k8s.io/v1", "leases"), NAMESPACE, lease.name(), &options).await;
        }
    }
}

async fn plant(registry: &Registry, seeds: Vec<Seed>) {
    if let Err(error) = registry.plant(seeds).await {
        tracing::warn!(cause = ?error.message, "cannot store the objects that announce this server");
    }
}

/// Plants the seeds again whenever one object is changed or deleted.
async fn restore(
    registry: Arc<Registry>,
    [collection, namespace, name]: [&'static str; 3],
    seeds: impl Fn() -> Vec<Seed>,
) {
    let fields = FieldSelector::parse(&format!("metadata.name={name}")).unwrap_or_default();
    let filter = Filter { namespace: Some(namespace.into()), fields, ..Filter::default() };
    loop {
        let (_, mut changes) = registry.store.collection(collection).snapshot_and_watch(filter.clone());
        let end = loop {
            match changes.next().await {
                Ok(_) => tokio::time::sleep(BEFORE_RESTORING).await,
                Err(end) => break end,
            }
            plant(&registry, seeds()).await;
        };
        if end == WatchEnd::Closed {
            return;
        }
    }
}
