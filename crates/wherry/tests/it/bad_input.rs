//! Requests that would cost a careless server its memory or its stack, and clients that would hold it up.

use std::io::{Read, Write};

use wherry_object::{Value, json, value};

use crate::api::Cluster;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn runaway_bodies_are_refused_and_the_server_goes_on() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    cluster
        .connect()
        .must(&format!("POST {MAPS}"), &value!({"metadata": {"name": "a"}, "data": {"a": "x".repeat(1000)}}));
    let aliases: String =
        (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1)).collect();
    let copies: Value =
        (0..100).map(|index| value!({"op": "copy", "from": "/data", "path": format!("/data/c{index}")})).collect();
    for (method, content_type, body, code, cause) in [
        ("POST", "application/json", " ".repeat(3 * 1024 * 1024 + 1), 413, "limit is 3145728"),
        ("POST", "application/json", "[".repeat(1_000_000), 400, "depth"),
        ("POST", "application/yaml", "[".repeat(1_000_000), 400, ""),
        ("POST", "application/yaml", format!("l0: &l0 x\n{aliases}"), 400, "alias"),
        ("POST", "application/vnd.kubernetes.protobuf", "k8s\0\x12\x7f".into(), 400, "unexpected EOF"),
        ("PATCH", "application/json-patch+json", copies.to_string(), 422, ""),
        ("PATCH", "application/merge-patch+json", r#"{"a":"#.repeat(100_000), 400, "depth"),
    ] {
        let line = format!("{method} {MAPS}{}", if method == "PATCH" { "/a" } else { "" });
        let response = cluster.connect().send(&line, &[("content-type", content_type)], body.into_bytes()).unwrap();
        let status = json::parse(response.body()).unwrap();
        assert!(
            status["code"] == Value::Int(code) && status["message"].text().contains(cause),
            "{content_type}: {status}"
        );
    }
    assert_eq!(cluster.connect().must(&format!("GET {MAPS}/a"), Value::null())["data"].entries().len(), 1);
}

#[test]
fn large_lists_arrive_whole_in_every_format() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut connection = cluster.connect();
    for index in 0..12 {
        connection.must(
            &format!("POST {MAPS}"),
            &value!({"metadata": {"name": format!("m{index}")}, "data": {"a": "x".repeat(60_000)}}),
        );
    }
    let plain = connection.must(&format!("GET {MAPS}"), Value::null());
    assert_eq!(plain["items"].items().len(), 12);
    for (query, accept) in
        [("?pretty=true", "application/json"), ("", "application/yaml"), ("", "application/vnd.kubernetes.protobuf")]
    {
        let headers = [("accept", accept), ("accept-encoding", "gzip")];
        let (head, packed) = connection.send(&format!("GET {MAPS}{query}"), &headers, Vec::new()).unwrap().into_parts();
        let mut body = Vec::new();
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
        assert!(
            crate::scenarios::answer::read(http::Response::from_parts(head, body.into()))["body"] == plain,
            "{accept}"
        );
    }
}

#[test]
fn a_watcher_that_does_not_read_holds_up_neither_writes_nor_the_exit() {
    let mut cluster = Cluster::wherry(&["--in-memory"]);
    let mut stalled = cluster.client.connect();
    write!(stalled, "GET {MAPS}?watch=1 HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer admin-token\r\n\r\n").unwrap();
    stalled.read_exact(&mut [0; 12]).unwrap();
    let mut connection = cluster.connect();
    for _ in 0..24 {
        connection.must(
            &format!("POST {MAPS}"),
            &value!({"metadata": {"generateName": "m"}, "data": {"a": "x".repeat(500_000)}}),
        );
    }
    assert!(cluster.process.terminate().success());
}
