//! No cluster IP or node port is given out twice, or lost to a refusal, a dry run or a crash.

use std::collections::BTreeSet;
use std::sync::mpsc;

use tempfile::TempDir;
use wherry_object::{Value, value};

use crate::api::{Cluster, Connection};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ADDRESSES: &str = "/apis/networking.k8s.io/v1/ipaddresses";
/// Room for this many Services besides `kubernetes`, in addresses as in ports.
const ROOM: usize = 29;
const SMALL_RANGES: &[&str] = &["--service-cluster-ip-range=10.96.0.0/27", "--service-node-port-range=30000-30028"];

fn service(name: &str, port: i64) -> Value {
    value!({"metadata": {"name": name}, "spec": {"type": "NodePort", "ports": [{"port": port}]}})
}

fn list(connection: &mut Connection, path: &str) -> Vec<Value> {
    connection.must(&format!("GET {path}"), Value::null())["items"].items().to_vec()
}

/// Checks that what is held is held once and recorded, and that all the rest can still be had. Returns what was held.
fn audit_and_clear(connection: &mut Connection) -> usize {
    let held = list(connection, SERVICES).len() - 1;
    for spare in held..ROOM {
        connection.must(&format!("POST {SERVICES}"), &service(&format!("spare-{spare}"), 80));
    }
    let (code, answer) = connection.call(&format!("POST {SERVICES}"), &service("one-too-many", 80)).unwrap();
    assert!(code == 500 && answer["message"].text().ends_with("range is full"), "{answer}");

    let services = list(connection, SERVICES);
    let ports: BTreeSet<_> = services.iter().filter_map(|it| it["spec"]["ports"][0]["nodePort"].as_int()).collect();
    assert_eq!(ports, (30000..).take(ROOM).collect());
    let records = list(connection, ADDRESSES);
    assert_eq!(
        BTreeSet::from_iter(records.iter().map(|it| (it.name(), it["spec"]["parentRef"]["name"].text()))),
        BTreeSet::from_iter(services.iter().map(|it| (it["spec"]["clusterIP"].text(), it.name()))),
    );
    connection.must(&format!("DELETE {SERVICES}?labelSelector=!component"), Value::null());
    held
}

/// Makes random requests, many of them doomed, about names that the other clients use too.
fn churn(mut connection: Connection, seed: u64, requests: usize, progress: &mpsc::Sender<()>) -> Option<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..requests {
        let name = format!("s{}", random.usize(..ROOM + 5));
        let (line, body) = match random.u8(..8) {
            0 => (format!("POST {SERVICES}?dryRun=All"), service(&name, 80)),
            1 => (format!("POST {SERVICES}"), service(&name, -1)),
            2 => (format!("DELETE {SERVICES}/{name}"), Value::Null),
            3 => (format!("PUT {SERVICES}/{name}"), service(&name, -1)),
            4 => {
                let mut moved = service(&name, 80);
                moved.entry("spec").set("ports", value!([{"port": 80, "nodePort": random.i64(30000..30029)}]));
                (format!("PUT {SERVICES}/{name}"), moved)
            }
            _ => (format!("POST {SERVICES}"), service(&name, 80)),
        };
        connection.call(&line, &body).ok()?;
        progress.send(()).ok();
    }
    Some(())
}

#[test]
fn racing_and_refused_requests_neither_share_nor_leak() {
    let (cluster, (progress, _)) = (Cluster::wherry(SMALL_RANGES), mpsc::channel());
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (connection, progress) = (cluster.connect(), &progress);
            scope.spawn(move || churn(connection, seed, 100, progress).unwrap());
        }
    });
    assert!(audit_and_clear(&mut cluster.connect()) > 0);
}

#[test]
fn a_restart_frees_what_a_crash_left_claimed() {
    let folder = TempDir::new().unwrap();
    for round in 0..6 {
        let mut cluster = Cluster::wherry_in(folder.path(), SMALL_RANGES);
        let mut connection = cluster.connect();
        assert_eq!(audit_and_clear(&mut connection) > 0, round > 0);
        connection.must(&format!("POST {SERVICES}"), &service("survivor", 80));
        // Whatever the kill happens to interrupt, this one has no Service.
        let labels = value!({"ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io"});
        let parent = value!({"resource": "services", "namespace": "default", "name": "lost"});
        let orphan = value!({"metadata": {"name": "10.96.0.2", "labels": labels}, "spec": {"parentRef": parent}});
        connection.must(&format!("POST {ADDRESSES}"), &orphan);

        let (progress, answered) = mpsc::channel();
        std::thread::scope(|scope| {
            for client in 0..8 {
                let (connection, progress) = (cluster.connect(), progress.clone());
                scope.spawn(move || churn(connection, round * 8 + client, usize::MAX, &progress));
            }
            drop(progress);
            answered.iter().nth(60);
            cluster.process.0.kill().unwrap();
        });
    }
}

#[test]
fn a_restart_on_a_healthy_store_writes_nothing_but_its_lease() {
    let folder = TempDir::new().unwrap();
    let state = |cluster: &Cluster| cluster.connect().must(&format!("GET {ADDRESSES}"), Value::null());

    let cluster = Cluster::wherry_in(folder.path(), SMALL_RANGES);
    cluster.connect().must(&format!("POST {SERVICES}"), &service("web", 80));
    // The `kubernetes` Service would follow a new port.
    let (before, port) = (state(&cluster), format!("--secure-port={}", cluster.client.address.port()));
    drop(cluster);
    assert_eq!(
        state(&Cluster::wherry_in(
            folder.path(),
            &[SMALL_RANGES, &[&port, "--feature-gates=APIServerIdentity=false"]].concat()
        )),
        before
    );
}

#[test]
fn the_kubernetes_service_and_held_addresses_come_back_when_deleted() {
    let cluster = Cluster::wherry(&["--endpoint-reconciler-type=lease", "--advertise-address=192.0.2.7"]);
    let mut connection = cluster.connect();
    let web = connection.must(&format!("POST {SERVICES}"), &service("web", 80));
    for path in [format!("{SERVICES}/kubernetes"), format!("{ADDRESSES}/{}", web["spec"]["clusterIP"].text())] {
        let before = connection.must(&format!("GET {path}"), Value::null());
        connection.must(&format!("DELETE {path}"), Value::null());
        let after = connection.must(&format!("GET {path}"), Value::null());
        assert_eq!((&after["spec"], after.uid() == before.uid()), (&before["spec"], false));
    }
    assert_eq!(list(&mut connection, ADDRESSES).len(), 2);
    let endpoints = list(&mut connection, "/api/v1/endpoints");
    assert_eq!(endpoints[0]["subsets"][0]["addresses"], value!([{"ip": "192.0.2.7"}]));
    let slices = list(&mut connection, "/apis/discovery.k8s.io/v1/endpointslices");
    assert_eq!(slices[0]["ports"][0]["port"].as_int(), Some(cluster.client.address.port().into()));
}
