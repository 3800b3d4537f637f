//! Wires the parts that answer requests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use wherry_auth::{Authenticator, Authorizer};
use wherry_kinds::Settings;
use wherry_reconcile::{Leadership, LeaseTerms, Runner};
use wherry_registry::{Catalog, Registry, new_uid};
use wherry_server::{Config, Operations, Server};
use wherry_store::Store;

use super::authentication;
use super::credentials::ServiceAccountKeys;
use super::presence::Presence;
use crate::options::{EndpointReconciler, Options, Profile};

const LEASE_DURATION: Duration = Duration::from_secs(15);

/// Everything that the API is built from.
pub struct Parts {
    pub options: Options,
    /// Where the server listens.
    pub address: SocketAddr,
    pub store: Store,
    pub authenticator: Authenticator,
    pub authorizer: Authorizer,
    pub service_account_keys: ServiceAccountKeys,
    pub operations: Operations,
    pub presence: Presence,
}

/// A server whose bootstrap objects are in place.
pub async fn assemble(parts: Parts) -> Result<Arc<Server>> {
    let Parts { options, address, store, authenticator, authorizer, service_account_keys: keys, operations, presence } =
        parts;
    let advertised = options.cluster.advertise_address.unwrap_or(address.ip());
    let advertised_address = SocketAddr::new(advertised, address.port());
    let authenticator = Arc::new(authentication::complete(authenticator, &options, &keys, &store, advertised_address)?);
    let context = wherry_kinds::Context {
        store: store.clone(),
        authenticator: authenticator.clone(),
        settings: settings(&options, advertised, address.port()),
    };
    let (mut plugins, quota_turns) = (wherry_admission::Plugins::stock(), wherry_quota::Turns::default());
    let extensions = wherry_extensions::Extensions::new(&store);
    let mut resources = wherry_kinds::resources(&context, vec![extensions.resource()]);
    let mut configurations = super::admission::configurations(&options.admission)?;
    let openshift = super::openshift::parts(&options, &store, advertised_address, &mut configurations)?;
    if let Some(openshift) = &openshift {
        openshift.add_resources(&mut resources);
        openshift.add_plugins(&mut plugins, &mut configurations);
    }
    if !options.has_mutating_admission_policies() {
        resources.retain(|it| !it.kind.name.starts_with("MutatingAdmissionPolicy"));
    }
    resources.retain(|it| options.apis.is_enabled(&it.id.group, it.kind.version(), &it.id.resource));
    let policy = super::policy::engine(&options, &store);
    resources.extend(policy.iter().flat_map(|engine| engine.resources()));
    let mut admission = super::admission::chain(plugins, configurations, &options.admission, &store, &quota_turns)?;
    admission.0.extend(policy.iter().map(|engine| engine.plugin()));
    let registry =
        Arc::new(Registry { catalog: Catalog::new(resources), authorizer: Arc::new(authorizer), admission, store });
    let mut seeds = presence.seeds(&registry);
    seeds.extend(policy.iter().flat_map(|engine| engine.seeds()));
    seeds.extend(openshift.iter().flat_map(|openshift| openshift.seeds()));
    wherry_kinds::bootstrap(&registry, &context.settings, seeds).await.context("cannot store the bootstrap objects")?;
    presence.keep_up(&registry, &context.settings);
    operations.aggregator.start(&registry);
    extensions.start(&registry).await;
    let runner = Runner { registry: Arc::clone(&registry), leadership: leadership(&registry, &options) };
    if let Some(openshift) = &openshift {
        openshift.start(&runner).await.context("cannot give the stored namespaces their ranges")?;
    }
    super::housekeeping::start(&options, &runner, &authenticator, quota_turns)?;
    policy.inspect(|engine| engine.start(&runner));
    Ok(Server::new(Config {
        registry,
        authenticator,
        address: advertised_address,
        operations,
        request_timeout: options.serving.request_timeout,
        min_watch_timeout: Duration::from_secs(options.serving.min_watch_seconds.into()),
    }))
}

/// The `bare` profile takes no lease, unless it has been given controllers to run.
fn leadership(registry: &Arc<Registry>, options: &Options) -> Leadership {
    if !registry.store.is_shared() || options.profile == Profile::Bare && options.housekeeping.controllers.is_none() {
        return Leadership::sole();
    }
    Leadership::elect(
        registry,
        LeaseTerms { name: "wherry-controllers", holder: new_uid().into(), duration: LEASE_DURATION },
    )
}

fn settings(options: &Options, advertised: std::net::IpAddr, secure_port: u16) -> Settings {
    let cluster = &options.cluster;
    Settings {
        allow_privileged: cluster.allow_privileged,
        event_ttl: options.storage.event_ttl,
        service_ranges: cluster.service_ranges.iter().map(ToString::to_string).collect(),
        node_ports: cluster.node_ports.clone(),
        secure_port,
        endpoint_address: (cluster.endpoint_reconciler != EndpointReconciler::None).then_some(advertised),
    }
}
