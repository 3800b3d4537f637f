use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use wherry_etcd::{Codec, Settings, connect};
use wherry_object::{Str, json};
use wherry_store::*;

use crate::support::placed;

pub type Open = fn(Limits) -> Fixture;

pub struct Fixture {
    pub store: Store,
    etcd: Child,
    _folder: TempDir,
}

impl Drop for Fixture {
    fn drop(&mut self) {
        self.etcd.kill().and_then(|()| self.etcd.wait()).unwrap();
    }
}

struct Verbatim;

impl Codec for Verbatim {
    fn prefix(&self) -> &str {
        "/"
    }

    fn path(&self, collection: &str, key: &Key) -> String {
        format!("/{collection}/{key}")
    }

    fn place(&self, path: &str) -> Option<(Str, Key)> {
        let [_, collection, namespace, name] = Vec::from_iter(path.split('/'))[..] else { return None };
        (collection != "wherry-journal").then(|| (collection.into(), Key::new(namespace, name)))
    }

    fn encode(&self, _: &str, Write { draft, .. }: &Write) -> Result<Vec<u8>, String> {
        Ok(draft.json.clone())
    }

    fn decode(&self, _: &str, _: &str, value: &[u8]) -> Result<Draft, String> {
        let object = json::parse(value).unwrap();
        Ok(placed(object["app"].text(), object["node"].text(), object["data"].text()))
    }
}

pub fn on_etcd(limits: Limits) -> Fixture {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ([clients, peers], folder) =
        (listeners.map(|it| format!("http://{}", it.local_addr().unwrap())), TempDir::new().unwrap());
    let urls = [("listen-client", &clients), ("advertise-client", &clients), ("listen-peer", &peers)];
    let mut command = Command::new(std::env::var_os("ETCD").unwrap());
    command.args(urls.map(|(name, url)| format!("--{name}-urls={url}"))).current_dir(&folder).stderr(Stdio::null());
    let mut fixture = Fixture { store: Store::in_memory(), etcd: command.spawn().unwrap(), _folder: folder };
    let (never, health_timeout) = (Duration::ZERO, Duration::from_secs(60));
    let settings = Settings {
        servers: vec![clients],
        tls: Default::default(),
        compaction_interval: never,
        lease_reuse: never,
        health_timeout,
        limits,
    };
    let connecting = connect(settings, Arc::new(Verbatim));
    fixture.store = tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(connecting)).unwrap();
    fixture
}

macro_rules! on_each_backend {
    ($($test:ident),* $(,)?) => {
        mod on_etcd {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs etcd; `cargo xtask interop` runs it"]
            async fn $test() {
                super::$test($crate::backends::on_etcd).await;
            })*
        }
    };
}
pub(crate) use on_each_backend;
