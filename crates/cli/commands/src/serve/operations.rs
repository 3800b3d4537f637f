//! Builds what surrounds the API: limits, traces, and the ways out to nodes and aggregated servers.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use wherry_aggregation::Aggregator;
use wherry_config::{Document, Problem};
use wherry_fairness::{Fairness, InFlight};
use wherry_proxy::locate::Nodes;
use wherry_server::{Browsers, Operations, Throttle, Tracer};
use wherry_store::Store;
use wherry_transport::grpc::Endpoint;
use wherry_transport::{ClientTls, Trust};

use super::certificates::{bundle, client_identity};
use super::files::load;
use super::reload::Reloads;
use crate::options::{Options, Outgoing, Serving};

/// All that needs no store and writes nothing.
pub fn read(options: &Options, reloads: &mut Reloads) -> Result<Operations> {
    let Options { serving, outgoing, observability, storage, .. } = options;
    let proxy_files = [&outgoing.proxy_cert_file, &outgoing.proxy_key_file];
    let proxy_identity = client_identity(["proxy-client-cert-file", "proxy-client-key-file"], proxy_files, reloads)?;
    Ok(Operations {
        browsers: Browsers::new(&serving.cors_origins, &serving.strict_transport).map_err(|cause| anyhow!(cause))?,
        goaway_chance: serving.goaway_chance,
        flags: options.flag_values.clone(),
        started: wherry_object::time::Timestamp::now(),
        never_compresses: !options.release.has(wherry_release::Gate::APIResponseCompression),
        nodes: Some(nodes(outgoing, reloads)?),
        aggregator: Aggregator::new(proxy_identity, outgoing.routes_to_endpoints),
        rejects_aggregated_redirects: outgoing.rejects_redirects,
        shutdown: serving.shutdown,
        tracer: observability
            .tracing_file
            .as_ref()
            .map(|path| load("tracing-config-file", path, tracer))
            .transpose()?,
        disabled_metrics: observability.disabled_metrics.clone(),
        data_folder: storage.is_in_folder().then(|| storage.folder().into()),
        ..Operations::default()
    })
}

pub fn throttle(serving: &Serving, store: &Store) -> Throttle {
    match serving.is_fair {
        true => Throttle::Fairness(Fairness::new(store, serving.most_reads as usize + serving.most_writes as usize)),
        false => Throttle::InFlight(InFlight::new(serving.most_reads, serving.most_writes)),
    }
}

fn nodes(outgoing: &Outgoing, reloads: &mut Reloads) -> Result<Nodes> {
    let authorities =
        outgoing.kubelet_ca_file.as_ref().map(|path| bundle("kubelet-certificate-authority", path)).transpose()?;
    let files = [&outgoing.kubelet_cert_file, &outgoing.kubelet_key_file];
    let identity = client_identity(["kubelet-client-certificate", "kubelet-client-key"], files, reloads)?;
    let tls = ClientTls { trust: authorities.map_or(Trust::Anyone, Trust::Bundle), identity, server_name: None };
    Ok(Nodes::new(tls, outgoing.kubelet_timeout, outgoing.kubelet_address_types.clone(), outgoing.kubelet_port))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct TracingConfiguration {
    endpoint: Option<String>,
    sampling_rate_per_million: u32,
}

impl Document for TracingConfiguration {
    const KIND: &'static str = "TracingConfiguration";
    const API_VERSIONS: &'static [&'static str] =
        &["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];
}

fn tracer(contents: &[u8]) -> Result<Tracer, Problem> {
    let TracingConfiguration { endpoint, sampling_rate_per_million } = wherry_config::parse(contents)?;
    let collector = Endpoint::parse(endpoint.as_deref().unwrap_or("localhost:4317"))
        .map_err(|cause| Problem::at("endpoint", cause))?;
    if sampling_rate_per_million > 1_000_000 {
        return Err(Problem::at("samplingRatePerMillion", "must not be above one million"));
    }
    Ok(Tracer::start(collector, sampling_rate_per_million))
}
