//! Both implementations of the `Cluster` interface.

mod outages;
mod relay;
mod suite;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use tokio::runtime::Runtime;
use wherry_auth::{Authorizer, Mode};
use wherry_cluster::Cluster;
use wherry_commands::flags::{self, Invocation, Request};
use wherry_commands::{Pipeline, Surroundings};
use wherry_object::value;
use wherry_registry::InProcess;
use wherry_release::Release;
use wherry_remote::Remote;
use wherry_remote_cluster::RemoteCluster;
use wherry_store::Store;

use crate::api;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    InProcess,
    /// Another wherry, over HTTPS.
    Remote,
    /// kube-apiserver.
    Reference,
}

/// Makes a test for each [`Place`] of functions that take one.
macro_rules! on_each_cluster {
    ($($name:ident),* $(,)?) => {
        mod in_process {
            $(#[test] fn $name() { super::$name($crate::cluster::Place::InProcess) })*
        }
        $crate::cluster::on_each_server!($($name),*);
    };
}

macro_rules! on_each_server {
    ($($name:ident),* $(,)?) => {
        mod remote {
            $(#[test] fn $name() { super::$name($crate::cluster::Place::Remote) })*
        }
        mod on_reference {
            $(#[test] #[ignore = "`cargo xtask interop` runs it"] fn $name() { super::$name($crate::cluster::Place::Reference) })*
        }
    };
}

pub(crate) use {on_each_cluster, on_each_server};

/// A server without controllers.
pub fn bare_server(place: Place) -> api::Cluster {
    if place == Place::Reference { api::Cluster::reference(&[]) } else { api::Cluster::wherry(&[]) }
}

pub async fn remote(server: &str, authority: &str) -> Remote {
    let cluster = value!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(authority)});
    let kubeconfig = value!({
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": {"token": "admin-token"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    Remote::load(Some(file.path()), None).await.unwrap()
}

pub async fn connect(address: SocketAddr, authority: &str) -> Arc<dyn Cluster> {
    Arc::new(RemoteCluster::connect(remote(&format!("https://{address}"), authority).await).await.unwrap())
}

/// The cluster serves for as long as the pipeline is held.
async fn in_process() -> (Arc<dyn Cluster>, Pipeline) {
    let Request::Serve { options, .. } =
        flags::parse(Invocation::Serve, &["--profile=bare".into()], &|_| None).unwrap()
    else {
        panic!("the flags start no server");
    };
    let store = Store::in_memory();
    let authorizer = Authorizer::new(&store, Release::default(), &[Mode::Rbac]);
    let address = (Ipv4Addr::LOCALHOST, 6443).into();
    let surroundings = Surroundings { address, seeds: &|_| Vec::new(), root_ca: |_| Ok(String::new()) };
    let pipeline = Pipeline::start(&options, store, &Arc::default(), authorizer, surroundings).await.unwrap();
    let cluster = InProcess::new(&pipeline.registry.store, &pipeline.registry.authorizer);
    cluster.attach(&pipeline.registry);
    (Arc::new(cluster), pipeline)
}

fn with_cluster(place: Place, test: impl AsyncFnOnce(Arc<dyn Cluster>)) {
    let server = (place != Place::InProcess).then(|| bare_server(place));
    Runtime::new().unwrap().block_on(async {
        match &server {
            Some(server) => test(connect(server.client.address, &server.client.authority).await).await,
            None => {
                let (cluster, _pipeline) = in_process().await;
                test(cluster).await;
            }
        }
    });
}

/// Fails a test that would otherwise hang.
async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), work).await.unwrap()
}

async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    soon(async {
        loop {
            match attempt().await {
                Some(outcome) => return outcome,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    })
    .await
}
