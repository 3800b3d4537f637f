//! A remote cluster whose server is away, busy, or has forgotten.

use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use wherry_auth::User;
use wherry_cache::{EventKind, Filter, Key, Watch};
use wherry_cluster::resources::CONFIG_MAPS;
use wherry_cluster::{Client, Cluster};
use wherry_object::{Reason, Value, value};
use wherry_remote_cluster::RemoteCluster;

use super::relay::Relay;
use super::{Place, bare_server, connect, eventually, on_each_server, remote, soon};
use crate::api;

on_each_server!(a_broken_watch_resumes_without_a_gap, after_a_restart_an_expired_watch_is_made_up_for_by_a_list);

/// A cluster behind a relay, whose cache has the ConfigMaps `changed`, `gone`, `replaced` and `same`.
struct Followed {
    relay: Relay,
    cluster: Arc<dyn Cluster>,
    direct: Arc<dyn Cluster>,
    changes: Watch,
}

fn config_map(name: &str, state: &str) -> Value {
    value!({"metadata": {"namespace": "default", "name": name}, "data": {"state": state}})
}

impl Followed {
    async fn start(server: &api::Cluster) -> Followed {
        let relay = Relay::to(server.client.address).await;
        let direct = connect(server.client.address, &server.client.authority).await;
        let user = User::server();
        for name in ["changed", "gone", "replaced", "same"] {
            let client = Client::new(&*direct, &user, "test");
            eventually(async || client.create(&CONFIG_MAPS, config_map(name, "first")).await.ok()).await;
        }
        let cluster = connect(relay.address, &server.client.authority).await;
        let cache = cluster.cache(&CONFIG_MAPS);
        eventually(async || cache.get("default", "same")).await;
        let (_, changes) = cache.snapshot_and_watch(Filter::default());
        Followed { relay, cluster, direct, changes }
    }

    async fn write_unseen(&self) {
        self.relay.cut().await;
        let user = User::server();
        let client = Client::new(&*self.direct, &user, "test");
        for state in ["second", "third"] {
            client.update(&CONFIG_MAPS, config_map("changed", state)).await.unwrap();
        }
        for name in ["gone", "replaced"] {
            client.delete(&CONFIG_MAPS, Key::new("default", name), value!({})).await.unwrap();
        }
        client.create(&CONFIG_MAPS, config_map("replaced", "new")).await.unwrap();
        let failure =
            Client::new(&*self.cluster, &user, "test").get(&CONFIG_MAPS, "default", "same").await.unwrap_err();
        assert!(failure.is(Reason::ServiceUnavailable), "{failure}");
    }

    /// Up to the creation of `replaced`, each as its kind, name and state.
    async fn seen(&mut self) -> Vec<String> {
        let mut seen = Vec::new();
        loop {
            let event = soon(self.changes.next()).await.unwrap();
            let object = event.object.parse();
            if object.namespace() == "default" {
                seen.push(format!("{:?} {} {}", event.kind, object.name(), object["data"]["state"].text()));
                if event.kind == EventKind::Added {
                    return seen;
                }
            }
        }
    }
}

fn a_broken_watch_resumes_without_a_gap(place: Place) {
    let server = bare_server(place);
    Runtime::new().unwrap().block_on(async {
        let mut followed = Followed::start(&server).await;
        followed.write_unseen().await;
        followed.relay.open(server.client.address);
        let all = [
            "Modified changed second",
            "Modified changed third",
            "Deleted gone first",
            "Deleted replaced first",
            "Added replaced new",
        ];
        assert_eq!(followed.seen().await, all);
    });
}

fn after_a_restart_an_expired_watch_is_made_up_for_by_a_list(place: Place) {
    let mut server = bare_server(place);
    Runtime::new().unwrap().block_on(async {
        let mut followed = Followed::start(&server).await;
        followed.write_unseen().await;
        tokio::task::block_in_place(|| server.restart());
        followed.relay.open(server.client.address);
        // Only a list would miss the second state.
        let difference =
            ["Deleted gone first", "Deleted replaced first", "Modified changed third", "Added replaced new"];
        assert_eq!(followed.seen().await, difference);

        let user = User::server();
        let client = Client::new(&*followed.cluster, &user, "test");
        eventually(async || client.create(&CONFIG_MAPS, config_map("later", "first")).await.ok()).await;
        assert_eq!(followed.seen().await, ["Added later first"]);
    });
}

/// Connects to a server that gives these answers, and then empty discovery documents.
async fn connect_after(refusals: Vec<&'static str>) -> Result<RemoteCluster, wherry_object::Status> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        let mut refusals = refusals.into_iter();
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut head = BufReader::new(&mut socket).lines();
            while head.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
            let (status, body) =
                refusals.next().map_or(("200 OK", r#"{"kind":"APIGroupDiscoveryList"}"#), |it| (it, ""));
            let answer =
                format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            _ = socket.write_all(answer.as_bytes()).await;
        }
    });
    RemoteCluster::connect(remote(&format!("http://{address}"), "").await).await
}

#[tokio::test]
async fn a_request_is_sent_again_only_while_that_may_help() {
    const BUSY: &str = "429 Too Many Requests\r\nRetry-After: 0";
    const REFUSED: &str = "401 Unauthorized";
    for (refusals, failure) in [
        (vec![BUSY; 10], None),
        (vec![BUSY; 11], Some(429)),
        (vec![REFUSED], None),
        (vec![REFUSED; 2], Some(401)),
        (vec!["504 Gateway Timeout\r\nRetry-After: 0"], Some(504)),
    ] {
        assert_eq!(connect_after(refusals.clone()).await.err().map(|status| status.code), failure, "{refusals:?}");
    }
}
