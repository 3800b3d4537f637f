//! The Endpoints and EndpointSlices of Services.
//!
//! Invariant: a change to a pod reads only that pod. A Service's work grows with the pods that it selects.
//! Invariant: an endpoint stays in its slice, so one pod's change writes one slice.

mod backends;
mod endpoints;
mod groups;
mod mirroring;
mod selected;
mod slices;

use std::sync::Arc;

use backends::Backends;
use wherry_cluster::{ApiResource, Client, Runner, done};
use wherry_object::{Map, Value};
use wherry_views::View;
use wherry_views::core_v1::Service;

static ENDPOINTS: ApiResource = ApiResource::in_namespaces("endpoints", "v1", "Endpoints");
static ENDPOINT_SLICES: ApiResource =
    ApiResource::in_namespaces("endpointslices.discovery.k8s.io", "discovery.k8s.io/v1", "EndpointSlice");

const HEADLESS: &str = "service.kubernetes.io/headless";

/// Starts the three controllers in the background.
pub fn start(runner: &Runner) {
    let backends = Arc::new(Backends::new(&*runner.cluster));
    let slices = Arc::new(slices::Slices::new(&*runner.cluster));
    runner.start(Arc::new(endpoints::EndpointsController { backends: backends.clone() }));
    runner.start(Arc::new(selected::EndpointSliceController { backends, slices: slices.clone() }));
    runner.start(Arc::new(mirroring::MirroringController { slices }));
}

fn as_controller_manager<'a>(client: &Client<'a>) -> Client<'a> {
    Client::new(client.cluster, client.caller.user, "kube-controller-manager")
}

/// What the objects that list a Service's endpoints take from it.
fn labels_for(service: &Value) -> Map {
    let mut labels = service.labels().clone();
    match Service::of(service).spec().cluster_ip().get() {
        "" | "None" => labels.insert(HEADLESS, ""),
        _ => labels.remove(HEADLESS),
    };
    labels
}
