//! Wires what a request passes once it is authorized, and the controllers behind that.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use wherry_auth::{Authenticator, Authorizer};
use wherry_cluster::{Cluster, Leadership, LeaseTerms, Runner};
use wherry_kinds::Settings;
use wherry_kyverno::Kyverno;
use wherry_object::new_uid;
use wherry_registry::{Catalog, InProcess, Registry, Seed};
use wherry_store::Store;

use crate::options::{EndpointReconciler, Options, Profile};

const LEASE: &str = "wherry-controllers";
const LEASE_DURATION: Duration = Duration::from_secs(15);

/// What differs between a server and `wherry check`.
pub struct Surroundings<'a> {
    /// The advertised one.
    pub address: SocketAddr,
    pub seeds: &'a (dyn Fn(&Registry) -> Vec<Seed> + Sync),
    pub root_ca: fn(&Options) -> Result<String>,
}

pub struct Pipeline {
    pub registry: Arc<Registry>,
    pub settings: Settings,
    pub extensions: wherry_extensions::Extensions,
    pub policy: Option<Arc<wherry_policy::Engine>>,
    /// The one that the controllers run under, if they need any.
    pub lease: Option<&'static str>,
}

impl Pipeline {
    /// Returns once the bootstrap objects are in place.
    pub async fn start(
        options: &Options,
        store: Store,
        authenticator: &Arc<Authenticator>,
        authorizer: Authorizer,
        Surroundings { address, seeds, root_ca }: Surroundings<'_>,
    ) -> Result<Pipeline> {
        let context = wherry_kinds::Context {
            store: store.clone(),
            authenticator: authenticator.clone(),
            settings: settings(options, address),
        };
        let (mut plugins, quota_turns) =
            (wherry_admission::Plugins::stock(options.release), wherry_quota::Turns::default());
        let extensions = wherry_extensions::Extensions::new(&store, options.release);
        let mut resources = wherry_kinds::resources(&context, vec![extensions.resource()]);
        let mut configurations = super::admission::configurations(&options.admission)?;
        let openshift = super::openshift::parts(options, &store, address, &mut configurations)?;
        if let Some(openshift) = &openshift {
            openshift.add_resources(&mut resources);
            openshift.add_plugins(&mut plugins, &mut configurations);
        }
        resources.retain(|it| wherry_kinds::is_allowed_by_gates(it, options.release));
        resources.retain(|it| options.apis.is_enabled(&it.id.group, it.kind.version(), &it.id.resource));
        let authorizer = Arc::new(authorizer);
        let in_process = Arc::new(InProcess::new(&store, &authorizer));
        let cluster: Arc<dyn Cluster> = in_process.clone();
        let has_policies = options.profile >= Profile::Standard;
        let policy = has_policies.then(|| Kyverno::new(&cluster, &store, options.policy.clone()));
        resources.extend(policy.iter().flat_map(|kyverno| kyverno.resources()));
        let mut admission = super::admission::chain(plugins, configurations, &options.admission, &store, &quota_turns)?;
        admission.0.extend(policy.iter().map(|kyverno| kyverno.plugin()));
        admission.0.extend(super::simulation::plugin(options));
        let (release, catalog) = (options.release, Catalog::new(resources));
        let etcd_request_bytes = options.storage.etcd_request_bytes;
        let registry = Arc::new(Registry { release, catalog, authorizer, admission, store, etcd_request_bytes });
        in_process.attach(&registry);
        let mut seeds = seeds(&registry);
        seeds.extend(policy.iter().flat_map(|kyverno| kyverno.seeds()));
        seeds.extend(openshift.iter().flat_map(|openshift| openshift.seeds()));
        let recording = || super::release::recording(&registry.store, release.version());
        wherry_kinds::bootstrap(&registry, &context.settings, recording, seeds)
            .await
            .context("cannot store the bootstrap objects")?;
        extensions.start(&registry).await;
        // The `bare` profile takes no lease, unless it has been given controllers to run.
        let has_controllers = options.has_usual_controllers() || options.housekeeping.controllers.is_some();
        let lease = (registry.store.is_shared() && has_controllers).then_some(LEASE);
        let elect = |name| {
            let terms =
                LeaseTerms { namespace: "kube-system", name, holder: new_uid().into(), duration: LEASE_DURATION };
            Leadership::elect(&cluster, terms)
        };
        let runner = Runner::new(cluster.clone(), lease.map_or_else(Leadership::sole, elect));
        if let Some(openshift) = &openshift {
            openshift
                .start(&registry, &runner, &root_ca(options)?)
                .await
                .context("cannot give the stored namespaces their ranges")?;
        }
        super::housekeeping::start(options, &runner, authenticator, quota_turns, root_ca)?;
        policy.iter().for_each(|kyverno| kyverno.start(&runner));
        super::simulation::start(options, &runner).await;
        let policy = policy.map(|kyverno| kyverno.engine);
        Ok(Pipeline { registry, settings: context.settings, extensions, policy, lease })
    }
}

fn settings(options: &Options, address: SocketAddr) -> Settings {
    let cluster = &options.cluster;
    Settings {
        release: options.release,
        allow_privileged: cluster.allow_privileged,
        event_ttl: options.storage.event_ttl,
        service_ranges: cluster.service_ranges.iter().map(ToString::to_string).collect(),
        node_ports: cluster.node_ports.clone(),
        secure_port: address.port(),
        endpoint_address: (cluster.endpoint_reconciler != EndpointReconciler::None).then_some(address.ip()),
    }
}
