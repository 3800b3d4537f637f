//! Wires the parts that answer requests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use wherry_auth::{Authenticator, Authorizer};
use wherry_registry::Registry;
use wherry_server::{Config, Operations, Previewer, Server};
use wherry_store::Store;

use super::authentication;
use super::credentials::ServiceAccountKeys;
use super::pipeline::{Pipeline, Surroundings};
use super::presence::Presence;
use crate::options::Options;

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
    let Parts {
        options,
        address,
        store,
        authenticator,
        authorizer,
        service_account_keys: keys,
        mut operations,
        presence,
    } = parts;
    let advertised = options.cluster.advertise_address.unwrap_or(address.ip());
    let advertised_address = SocketAddr::new(advertised, address.port());
    let authenticator = Arc::new(authentication::complete(authenticator, &options, &keys, &store, advertised_address)?);
    let seeds = &|registry: &Registry| presence.seeds(registry);
    let surroundings = Surroundings { address: advertised_address, seeds, root_ca: super::housekeeping::root_ca };
    let Pipeline { registry, settings, policy, lease, .. } =
        Pipeline::start(&options, store, &authenticator, authorizer, surroundings).await?;
    presence.keep_up(&registry, &settings);
    if registry.release.has(wherry_release::Gate::CoordinatedLeaderElection) {
        tokio::spawn(wherry_kinds::hold_elections(registry.clone()));
    }
    operations.aggregator.start(&registry);
    operations.surroundings =
        wherry_insight::Surroundings { certificate_files: super::certificates::files(&options), lease };
    operations.children = Some(|workload, version| wherry_check::children_of(workload, version, 1));
    operations.previewer = policy.map(|engine| -> Previewer {
        Arc::new(move |user, policy| {
            let engine = Arc::clone(&engine);
            Box::pin(async move { engine.preview(user, policy).await })
        })
    });
    Ok(Server::new(Config {
        registry,
        authenticator,
        address: advertised_address,
        operations,
        request_timeout: options.serving.request_timeout,
        min_watch_timeout: Duration::from_secs(options.serving.min_watch_seconds.into()),
    }))
}
