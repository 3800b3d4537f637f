//! A data folder without room. A limit on the size of files stands in for the disk, since that needs no privilege.

use std::path::Path;
use std::process::Command;

use wherry_object::{Value, value};

use crate::api::{Connection, TOKENS};
use crate::observed::eventually;
use crate::support::{self, Client, Running, failure, serve, wherry};

const MAPS: &str = "/api/v1/namespaces/full/configmaps";

/// `blocks` is what `ulimit -f` takes.
fn start(folder: &Path, blocks: &str) -> (Running, Connection) {
    std::fs::write(folder.join("tokens.csv"), TOKENS).unwrap();
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", r#"ulimit -f "$0" && exec "$@""#, blocks, env!("CARGO_BIN_EXE_wherry")]);
    command.args(["serve", "--secure-port=0", "--profile=standard", "--token-auth-file=tokens.csv"]);
    let (process, _) = support::start(&mut command);
    let client = Client { certificate: None, ..Client::from_kubeconfig(&folder.join(".wherry/kubeconfig")) };
    (process, Connection::open(&client).unwrap())
}

fn code(api: &mut Connection, line: &str) -> u16 {
    api.send(line, &[], Vec::new()).unwrap().status().as_u16()
}

fn create(api: &mut Connection, path: &str, number: usize) -> (u16, Value) {
    let map = value!({"metadata": {"name": format!("m{number}")}, "data": {"text": "x".repeat(200_000)}});
    api.call(&format!("POST {path}"), &map).unwrap()
}

#[test]
fn a_full_disk_is_not_ready_starts_and_lets_a_namespace_be_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (server, mut api) = start(folder.path(), "8192");
    api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": "full"}}));
    let stored = (0..100).take_while(|number| create(&mut api, MAPS, *number).0 == 201).count();
    let (status, refusal) = create(&mut api, MAPS, stored);
    assert!(stored > 8 && status == 500 && refusal["message"].text().contains("is full"), "{stored}: {refusal}");
    assert_eq!([code(&mut api, "GET /readyz"), code(&mut api, "GET /livez")], [500, 200]);
    drop(server);

    let (_server, mut api) = start(folder.path(), "8192");
    assert_eq!(code(&mut api, &format!("GET {MAPS}/m{}", stored - 1)), 200);
    assert_eq!(create(&mut api, MAPS, stored).0, 500);
    api.must("DELETE /api/v1/namespaces/full", Value::null());
    eventually(|| (code(&mut api, "GET /api/v1/namespaces/full") == 404).then_some(()));
    eventually(|| (code(&mut api, "GET /readyz") == 200).then_some(()));
    assert_eq!(create(&mut api, "/api/v1/namespaces/default/configmaps", 0).0, 201);
}

#[test]
fn a_lost_log_stops_the_start_until_the_named_command_is_run() {
    let folder = tempfile::tempdir().unwrap();
    let (server, mut api) = start(folder.path(), "unlimited");
    let revision = |api: &mut Connection| {
        create(api, "/api/v1/namespaces/default/configmaps", 0).1.resource_version().parse::<u64>().unwrap()
    };
    let lost = revision(&mut api);
    drop(server);
    std::fs::remove_file(folder.path().join(".wherry/store.db-wal")).unwrap();
    let message = failure(&mut serve(folder.path()));
    let command = message.split('`').nth(1).unwrap().strip_prefix("wherry ").unwrap();
    assert!(wherry(folder.path()).args(command.split(' ')).output().unwrap().status.success(), "{message}");
    let (_server, mut api) = start(folder.path(), "unlimited");
    assert!(revision(&mut api) > lost);
}
