//! The life of one replica.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use wherry_cluster::{Cluster, Leadership, LeaseTerms, Runner};
use wherry_object::Status;
use wherry_policy::{Engine, NAMESPACE, Settings};
use wherry_remote::Remote;
use wherry_remote_cluster::RemoteCluster;
use wherry_transport::ServerTls;

use crate::health::{Health, Problem, Topic};
use crate::registration::Registrar;
use crate::review::Judge;
use crate::routing::Routing;
use crate::server::{LONGEST_TIMEOUT, Loaded, Server};
use crate::shadow::Shadow;
use crate::{NAME, Options, certificates, prerequisites};

const LEASE_DURATION: Duration = Duration::from_secs(12);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// For the work in memory, and again for giving up the leases.
const PARTING_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Kubeconfig(#[from] wherry_remote::LoadError),
    #[error("cannot listen on port {port}: {cause}; see --{flag}")]
    Listen { flag: &'static str, port: u16, cause: io::Error },
    #[error(transparent)]
    Tls(#[from] wherry_transport::Error),
}

/// Serves until `told_to_stop` resolves.
pub async fn run(
    options: Options,
    settings: Settings,
    told_to_stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let options = Arc::new(options);
    let remote = Remote::load(options.kubeconfig.as_deref(), None).await?;
    let listener = listen(&options.host, options.port, "webhookServerPort").await?;
    let server = Arc::new(Server::new());
    if !options.has_no_metrics {
        tokio::spawn(
            server.clone().serve_metrics(listen(&options.metrics_host, options.metrics_port, "metricsPort").await?),
        );
    }
    let tls = certificates::provisional()?;
    let mut starting = tokio::spawn(start(remote, options.clone(), settings, tls.clone(), server.clone()));
    let shutdown = async {
        told_to_stop.await;
        starting.abort();
        if server.loaded.get().is_some() {
            server.health.set_ready(false);
            // Until the API server has heard that this replica is going.
            sleep(options.shutdown_delay).await;
        }
    };
    let settings =
        wherry_transport::Settings { shutdown_grace: LONGEST_TIMEOUT, ..wherry_transport::Settings::new(tls) };
    let handler = server.clone();
    wherry_transport::serve(listener, settings, shutdown, move |request, _| handler.clone().handle(request)).await;
    if let (Ok(leadership), Some(loaded)) = ((&mut starting).await, server.loaded.get()) {
        let parting = async {
            loaded.judge.engine.finish_work(PARTING_TIME).await;
            leadership.resign().await;
        };
        _ = timeout(2 * PARTING_TIME, parting).await;
    }
    Ok(())
}

async fn listen(host: &str, port: u16, flag: &'static str) -> Result<TcpListener, StartError> {
    let bound = match host.trim_matches(['[', ']']) {
        "" => {
            TcpListener::bind(&[(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()][..]).await
        }
        host => TcpListener::bind((host, port)).await,
    };
    bound.map_err(|cause| StartError::Listen { flag, port, cause })
}

/// Tries until there is no problem.
async fn insist<T, F: Future<Output = Result<T, Vec<Problem>>>>(
    health: &Health,
    topic: Topic,
    attempt: impl Fn() -> F,
) -> T {
    loop {
        match attempt().await {
            Ok(outcome) => {
                health.report(topic, []);
                return outcome;
            }
            Err(problems) => health.report(topic, problems),
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn start(
    remote: Remote,
    options: Arc<Options>,
    settings: Settings,
    tls: ServerTls,
    server: Arc<Server>,
) -> Leadership {
    let health = &server.health;
    let failed =
        |step: &str, cause: Status| vec![Problem::new(format_args!("cannot {step}: {cause}"), "it is tried again")];
    let connect = || async {
        let connected = RemoteCluster::connect_with_readers(remote.clone(), wherry_policy::accounts()).await;
        connected.map_err(|cause| failed("ask the API server", cause))
    };
    let cluster: Arc<dyn Cluster> = Arc::new(insist(health, Topic::Connection, connect).await);
    let check = || async {
        let problems = prerequisites::check(&*cluster, &settings, options.is_shadow, None).await;
        let problems = problems.map_err(|cause| failed("check the engine's rights", cause))?;
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    };
    insist(health, Topic::Prerequisites, check).await;

    let mut bundle = certificates::keep(cluster.clone(), options.clone(), tls, health.clone());
    let engine = Engine::for_webhook(cluster.clone(), settings);
    let load = || async { engine.load().await.map_err(|cause| failed("load the policies", cause)) };
    insist(health, Topic::Policies, load).await;
    let routes = engine.start_routing(&Runner::new(cluster.clone(), Leadership::sole()));
    let routing = Routing::start(routes.clone()).await;
    _ = bundle.wait_for(|bundle| !bundle.is_empty()).await;

    // Nothing below waits, so a replica that is told to stop has either started or not.
    let judge = Arc::new(Judge { cluster: cluster.clone(), engine: engine.clone() });
    let shadow = options.is_shadow.then(|| Arc::new(Shadow::new(judge.clone(), routes.clone())));
    let holder = format!("{}_{}", std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.into()), wherry_object::new_uid());
    let leadership =
        Leadership::elect(&cluster, LeaseTerms { namespace: NAMESPACE, name: NAME, holder, duration: LEASE_DURATION });
    if shadow.is_none() {
        engine.start(&Runner::new(cluster.clone(), leadership.clone()));
    }
    server.loaded.get_or_init(|| Loaded { judge, routing, shadow: shadow.clone() });
    health.set_ready(true);
    tracing::info!("ready: every policy is loaded");
    let registrar = Registrar { cluster, engine, shadow, options, health: health.clone() };
    tokio::spawn(registrar.run(leadership.clone(), routes, bundle));
    leadership
}
