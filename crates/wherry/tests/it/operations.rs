//! Shutdown, limits, traces and audit backends, which no recorded answer shows.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;

use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::{Pid, Signal, kill_process};
use wherry_object::{Value, json, value};

use crate::observed::*;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const HOOKS: &str = r#"
webhooks: {slow: {delay: 1}, hang: {delay: 600}, events: {body: {}}}
files:
  policy: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Request, resources: [{resources: [configmaps]}]}]}
  events: {clusters: [{cluster: {server: "${webhooks.url}/events", certificate-authority-data: "${webhooks.ca}"}}]}
  hang: {clusters: [{cluster: {server: "${webhooks.url}/hang", certificate-authority-data: "${webhooks.ca}"}}]}
  refuses: {clusters: [{cluster: {server: "${webhooks.url}/events"}}]}
"#;

fn slow_down_config_maps(server: &Observed<'_>) {
    let configuration = server.stage.fill_in(&parse(
        "{metadata: {name: a}, webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None,
          clientConfig: {url: '${webhooks.url}/slow', caBundle: '${webhooks.ca}'},
          rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}]}",
    ));
    server.connect().must("POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &configuration);
}

/// A request whose body, `{}` or longer, is still to come.
fn unfinished(server: &Observed<'_>, token: &str, path: &str, length: usize) -> BufReader<impl Read + Write + use<>> {
    let mut stream = server.client.connect();
    write!(
        stream,
        "POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    )
    .unwrap();
    BufReader::new(stream)
}

fn status_line(stream: &mut impl BufRead) -> String {
    stream.lines().next().unwrap().unwrap()
}

fn await_metric(server: &Observed<'_>, line: &str) {
    eventually(|| server.text("/metrics").lines().any(|it| it == line).then_some(()));
}

#[test]
fn a_slow_request_is_traced_and_counted() {
    let stage = stage(HOOKS);
    let server =
        Observed::start(&stage, "--in-memory --logging-format=json --disabled-metrics=apiserver_response_sizes");
    slow_down_config_maps(&server);
    server.connect().must(&format!("POST {MAPS}"), &value!({"metadata": {"name": "a"}}));
    let trace = json::parse(server.logged(MAPS).as_bytes()).unwrap();
    assert_eq!([&trace["message"], &trace["verb"], &trace["user"]].map(Value::text), ["slow request", "POST", "admin"]);
    assert!(trace["steps"].text().contains("ValidatingAdmissionWebhook "), "{trace}");

    server.code("admin-token", "GET /apis/made.up/v1/things");
    let labels = r#"component="apiserver",dry_run="",group="",resource="configmaps",scope="resource",subresource="",verb="POST",version="v1""#;
    await_metric(&server, &format!(r#"apiserver_request_total{{code="201",{labels}}} 1"#));
    let metrics = server.text("/metrics");
    assert!(metrics.contains(
        r#"apiserver_admission_webhook_admission_duration_seconds_count{name="a.example.com",operation="CREATE""#
    ));
    assert!(!metrics.contains("made.up") && !metrics.contains("apiserver_response_sizes"));
}

#[test]
fn a_shutdown_fails_readiness_first_and_finishes_what_has_begun() {
    let stage = stage("{}");
    let mut server = Observed::start(&stage, "--in-memory --shutdown-delay-duration=1s --shutdown-send-retry-after");
    let body = r#"{"metadata":{"name":"a"}}"#;
    let mut begun = unfinished(&server, "admin-token", MAPS, body.len());
    await_metric(&server, r#"apiserver_current_inflight_requests{request_kind="mutating"} 1"#);
    kill_process(Pid::from_child(&server.process.0), Signal::TERM).unwrap();
    eventually(|| server.text("/readyz").contains("[-]shutdown failed").then_some(()));
    assert_eq!([server.code("admin-token", "GET /livez"), server.code("admin-token", "GET /readyz")], [200, 500]);
    eventually(|| (server.code("admin-token", "GET /api") == 429).then_some(()));

    begun.get_mut().write_all(body.as_bytes()).unwrap();
    assert_eq!(status_line(&mut begun), "HTTP/1.1 201 Created");
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(stage.read("log").matches("a health check fails").count(), 1);
}

#[test]
fn a_full_server_says_429_and_a_body_that_never_comes_times_out() {
    let (stage, review) = (stage("{}"), "/apis/authentication.k8s.io/v1/selfsubjectreviews");
    for limits in ["--max-requests-inflight=0", "--enable-priority-and-fairness=false"] {
        let server = Observed::start(&stage, &format!("--in-memory --max-mutating-requests-inflight=1 {limits}"));
        // Without a level to borrow from, its one seat is all that it has.
        for level in ["system", "node-high", "workload-high", "workload-low"] {
            let path = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations";
            server.connect().must(&format!("DELETE {path}/{level}"), Value::null());
        }
        let mut holder = unfinished(&server, "alice-token", review, 2);
        await_metric(&server, r#"apiserver_current_inflight_requests{request_kind="mutating"} 1"#);
        let ask = |token| {
            server
                .connect()
                .send(&format!("POST {review}?timeout=4s"), &[("authorization", token)], b"{}".into())
                .unwrap()
        };
        let refused = ask("Bearer bob-token");
        assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].as_bytes()), (429, &b"1"[..]));
        assert_eq!(ask("Bearer admin-token").status(), 201);
        holder.get_mut().write_all(b"{}").unwrap();
        assert_eq!(status_line(&mut holder), "HTTP/1.1 201 Created");

        let mut silent = unfinished(&server, "alice-token", &format!("{review}?timeout=100ms"), 2);
        assert_eq!(status_line(&mut silent), "HTTP/1.1 504 Gateway Timeout");
        eventually(|| (ask("Bearer bob-token").status() == 201).then_some(()));
    }
}

#[test]
fn the_audit_webhook_gets_batches_that_are_truncated_and_flushed() {
    let stage = stage(HOOKS);
    let mut server = Observed::start(
        &stage,
        "--in-memory --audit-policy-file=policy --audit-webhook-config-file=events --audit-webhook-batch-max-size=3 \
         --audit-webhook-batch-max-wait=1h --audit-webhook-truncate-enabled --audit-webhook-truncate-max-event-size=2000 \
         --audit-log-path=logs/audit.log --audit-log-format=legacy",
    );
    for (name, text) in [("small", "a".into()), ("large", "a".repeat(2000))] {
        server.connect().must(&format!("POST {MAPS}"), &value!({"metadata": {"name": name}, "data": {"text": text}}));
    }
    assert!(server.process.terminate().success());
    let batches = stage.webhooks.as_ref().unwrap().take_reviews();
    assert_eq!(
        Vec::from_iter(batches.items().iter().map(|batch| (batch.kind(), batch["items"].items().len()))),
        [("EventList", 3), ("EventList", 1)]
    );
    let (small, large) = (&batches[0]["items"][1], &batches[1]["items"][0]);
    assert_eq!(
        [&small["requestObject"]["data"]["text"], &large["annotations"]["audit.k8s.io/truncated"]].map(Value::text),
        ["a", "true"]
    );
    assert!(large["requestObject"].is_null());
    let last = r#"method="create" user="admin" groups="\"system:masters\",\"system:authenticated\"" as="<self>" asgroups="<lookup>""#;
    assert_eq!(stage.read("logs/audit.log").matches(last).count(), 4);
}

#[test]
fn a_dead_audit_sink_stops_requests_only_if_it_is_strict() {
    let stage = stage(HOOKS);
    for (sink, mode, expected) in
        [("hang", "batch", 200), ("hang", "blocking", 200), ("refuses", "blocking-strict", 500)]
    {
        let flags = format!(
            "--audit-webhook-config-file={sink} --audit-webhook-mode={mode} --audit-webhook-batch-buffer-size=1"
        );
        let server = Observed::start(
            &stage,
            &format!("--in-memory --audit-policy-file=policy --audit-webhook-batch-max-size=1 {flags}"),
        );
        assert_eq!([(); 5].map(|()| server.code("admin-token", &format!("GET {MAPS}"))), [expected; 5], "{mode}");
        assert_eq!(server.code("admin-token", "GET /api/v1/pods"), 200);
        server.logged("ERROR");
    }
}

#[test]
fn the_server_announces_itself_and_restores_its_endpoints() {
    let (stage, leases) = (stage("{}"), "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases");
    let server = Observed::start(&stage, "--in-memory --identity-lease-renew-interval-seconds=1");
    let own = parse(&server.text(leases))["items"][0].clone();
    assert!(own["spec"]["holderIdentity"].text().starts_with(&format!("{}_", own.name())));
    let gone = value!({"metadata": {"name": "gone", "labels": &own["metadata"]["labels"]}, "spec": {"leaseDurationSeconds": 1}});
    server.connect().must(&format!("POST {leases}"), &gone);
    let remaining =
        eventually(|| Some(parse(&server.text(leases))["items"].clone()).filter(|all| all.items().len() == 1));
    assert!(
        remaining[0].uid() == own.uid() && remaining[0]["spec"]["renewTime"].text() > own["spec"]["renewTime"].text()
    );

    let endpoints = "/api/v1/namespaces/default/endpoints/kubernetes";
    server.connect().must(&format!("DELETE {endpoints}"), Value::null());
    eventually(|| server.text(endpoints).contains("127.0.0.1").then_some(()));
}

#[tokio::test]
async fn now_and_then_an_http2_client_is_sent_away() {
    let stage = stage("{}");
    let server = Observed::start(&stage, "--in-memory --goaway-chance=0.02 -v9");
    let (mut tls, address) = (Arc::unwrap_or_clone(server.client.tls()), server.client.address);
    tls.alpn_protocols = vec![b"h2".into()];
    let socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let stream = tokio_rustls::TlsConnector::from(Arc::new(tls)).connect(address.ip().into(), socket).await.unwrap();
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
    let connection = tokio::spawn(connection);
    let request =
        || http::Request::get("https://a/livez/ping").header("authorization", "Bearer admin-token").body(String::new());
    let mut answered = 0;
    while let Ok(answer) = sender.send_request(request().unwrap()).await {
        answered += 1;
        assert!(answer.status() == 200 && answered < 5000);
    }
    assert!(answered > 0 && connection.await.unwrap().is_ok());
    assert!(server.logged("/livez/ping").contains("user=\"admin\"") && !stage.read("log").contains("admin-token"));
}

#[test]
fn watches_end_cleanly_within_their_grace() {
    let stage = stage("{}");
    let mut server = Observed::start(&stage, "--in-memory --shutdown-watch-termination-grace-period=2s");
    let watches = [(); 8].map(|()| {
        let mut stream = server.client.connect();
        write!(stream, "GET {MAPS}?watch=1 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer admin-token\r\n\r\n").unwrap();
        let mut stream = BufReader::new(stream);
        assert_eq!(status_line(&mut stream), "HTTP/1.1 200 OK");
        stream
    });
    assert!(server.process.terminate().success());
    for watch in watches {
        assert!(watch.lines().map_while(Result::ok).any(|line| line == "0"), "the last chunk is missing");
    }
}
