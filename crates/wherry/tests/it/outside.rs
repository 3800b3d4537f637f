//! What the servers that wherry calls, and the clients that call it, expect of HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use wherry_object::{Value, json, value};
use wherry_schema::encode_bytes;
use wherry_transport::{Authority, Identity, Incoming, ServerTls, Settings, TlsOptions};

use crate::api::{Cluster, Connection, TOKENS};
use crate::support::{self, Client};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PATIENCE: Duration = Duration::from_secs(120);

struct Mock {
    address: SocketAddr,
    authority: String,
    _runtime: Runtime,
}

impl Mock {
    fn start(answer: impl Fn(Parts, Value) -> Response<Full<Bytes>> + Send + Sync + 'static) -> Mock {
        let authority = Authority::generate("mock").unwrap();
        let own = authority.issue_server("mock", vec!["127.0.0.1".into(), "mock.test".into()]).unwrap();
        let identity = Identity::from_pem(own.certificate.as_bytes(), own.key.as_bytes()).unwrap();
        let settings = Settings::new(ServerTls::new(identity, TlsOptions::default()).unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let answer = Arc::new(answer);
        let handler = move |request: Request<Incoming>, _| {
            let answer = answer.clone();
            async move {
                let (head, body) = request.into_parts();
                answer(head, json::parse(&body.collect().await.unwrap().to_bytes()).unwrap_or_default())
            }
        };
        runtime.spawn(wherry_transport::serve(listener, settings, std::future::pending(), handler));
        Mock { address, authority: authority.pem().certificate.clone(), _runtime: runtime }
    }

    fn client_config(&self, host: impl std::fmt::Display) -> Value {
        value!({"url": format!("https://{host}/"), "caBundle": encode_bytes(self.authority.as_bytes())})
    }
}

fn reply(document: &Value) -> Response<Full<Bytes>> {
    Response::new(json::to_vec(document).into())
}

fn reviewed(review: &Value, mut response: Value) -> Response<Full<Bytes>> {
    response.set("uid", &review["request"]["uid"]);
    reply(&value!({"apiVersion": review.api_version(), "kind": review.kind(), "response": response}))
}

fn busy(code: u16, seconds: &str) -> Response<Full<Bytes>> {
    Response::builder().status(code).header("retry-after", seconds).body(Full::default()).unwrap()
}

fn guard(api: &mut Connection, resource: &str, client_config: Value) {
    let rule = value!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]});
    let hook = value!({
        "name": "mock.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": client_config, "rules": [rule],
    });
    let configuration = value!({"metadata": {"name": resource}, "webhooks": [hook]});
    api.must("POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &configuration);
}

#[test]
fn an_admission_webhook_is_asked_again_as_it_says() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let mock = Mock::start(move |_, review| {
        let name = review["request"]["name"].text().to_owned();
        let is_first = !seen.lock().unwrap().contains(&name);
        seen.lock().unwrap().push(name.clone());
        match name.as_str() {
            "throttled" if is_first => busy(429, "1"),
            "restarting" if is_first => busy(503, "0"),
            "endless" => busy(503, "0"),
            "too-late" => busy(429, "3600"),
            "refused" => busy(400, "0"),
            "dated" => busy(503, "Fri, 31 Dec 1999 23:59:59 GMT"),
            _ => reviewed(&review, value!({"allowed": true})),
        }
    });
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut api = cluster.connect();
    guard(&mut api, "configmaps", mock.client_config(mock.address));
    for (name, code, count) in [
        ("throttled", 201, 2),
        ("restarting", 201, 2),
        ("endless", 500, 11),
        ("too-late", 500, 1),
        ("refused", 500, 1),
        ("dated", 500, 1),
    ] {
        let (answered, _) = api.call(&format!("POST {MAPS}"), &value!({"metadata": {"name": name}})).unwrap();
        let called = calls.lock().unwrap().iter().filter(|it| *it == name).count();
        assert_eq!((answered, called), (code, count), "{name}");
    }
}

#[test]
fn a_token_webhook_is_asked_again_as_it_says() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let mock = Mock::start(move |_, review| {
        let mut seen = seen.lock().unwrap();
        seen.push(review["spec"]["token"].text().to_owned());
        match review["spec"]["token"].text() {
            "too-late" => busy(429, "3600"),
            // More often than the server tries by itself.
            _ if seen.len() < 8 => busy(429, "0"),
            _ => reply(&value!({"status": {"authenticated": true, "user": {"username": "carol"}}})),
        }
    });
    let folder = TempDir::new().unwrap();
    let server = value!({"server": format!("https://{}", mock.address), "insecure-skip-tls-verify": true});
    let kubeconfig = value!({"clusters": [{"cluster": server}], "contexts": [{"context": {}}]});
    std::fs::write(folder.path().join("hook.json"), kubeconfig.to_string()).unwrap();
    let cluster =
        Cluster::wherry_in(folder.path(), &["--in-memory", "--authentication-token-webhook-config-file=hook.json"]);
    let status_with = |token| Client { token: Some(token), ..cluster.client.clone() }.status_of("/api");
    assert_eq!([status_with("patient"), status_with("too-late")], [200, 401]);
    assert_eq!(calls.lock().unwrap().len(), 9);
}

fn read_head(stream: &mut impl BufRead) -> String {
    let lines = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    Vec::from_iter(lines).join("\n").to_lowercase()
}

/// Tunnels to `target` whatever it is asked for, and answers other requests itself. Gives the head of each.
fn start_proxy(target: SocketAddr) -> (SocketAddr, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (heads, received) = mpsc::channel();
    std::thread::spawn(move || {
        for mut near in listener.incoming().map(Result::unwrap) {
            let head = read_head(&mut BufReader::new(&near));
            heads.send(head.clone()).unwrap();
            if !head.starts_with("connect") {
                near.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 4\r\n\r\ntrue").unwrap();
                continue;
            }
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let far = TcpStream::connect(target).unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (address, received)
}

#[test]
fn calls_go_through_the_environments_proxy() {
    let mock = Mock::start(|head, review| {
        assert!(!head.headers.contains_key("proxy-authorization"));
        reviewed(&review, value!({"allowed": true}))
    });
    let (proxy, heads) = start_proxy(mock.address);
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("tokens.csv"), TOKENS).unwrap();
    let mut command = support::serve(folder.path());
    command.args(["--in-memory", "--profile=standard", "--token-auth-file=tokens.csv"]);
    command.env("HTTPS_PROXY", format!("http://me:p%40ss@{proxy}")).env("http_proxy", format!("me:p%40ss@{proxy}"));
    let _server = support::start(&mut command);
    let mut api = Connection::open(&Client::from_kubeconfig(&folder.path().join(".wherry/kubeconfig"))).unwrap();
    let login = format!("proxy-authorization: basic {}", encode_bytes(b"me:p@ss").text().to_lowercase());
    let assert_asked = |start: &str| {
        let head = heads.try_recv().unwrap();
        assert!(head.starts_with(start) && head.contains(&login) && head.contains("user-agent: wherry/"), "{head}");
    };

    guard(&mut api, "secrets", mock.client_config(mock.address));
    api.must("POST /api/v1/namespaces/default/secrets", &value!({"metadata": {"name": "a"}}));
    assert!(heads.try_recv().is_err(), "loopback is never proxied");

    guard(&mut api, "podtemplates", mock.client_config("mock.test"));
    let template =
        value!({"metadata": {"name": "a"}, "template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}});
    api.must("POST /api/v1/namespaces/default/podtemplates", &template);
    assert_asked("connect mock.test:443 ");

    // No name server is asked about a name with a label of this length.
    let host = format!("{}.test", "a".repeat(64));
    let condition = value!({"key": "{{ answer }}", "operator": "Equals", "value": true});
    let rule = value!({
        "name": "ask", "match": {"resources": {"kinds": ["ConfigMap"], "names": ["asking"]}},
        "context": [{"name": "answer", "apiCall": {"service": {"url": format!("http://{host}/may")}}}],
        "validate": {"failureAction": "Enforce", "message": "it says so", "deny": {"conditions": {"all": [condition]}}},
    });
    let policy = value!({
        "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "ask"},
        "spec": {"background": false, "rules": [rule]},
    });
    api.must("POST /apis/kyverno.io/v1/clusterpolicies", &policy);
    let (_, refusal) = api.call(&format!("POST {MAPS}"), &value!({"metadata": {"name": "asking"}})).unwrap();
    assert!(refusal["message"].text().contains("it says so"), "{refusal}");
    assert_asked(&format!("get http://{host}/may "));
}

#[test]
fn a_connection_survives_a_refusal_or_says_that_it_will_not() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut stream = BufReader::new(cluster.client.connect());
    let mut ask = |line: &str, token: &str, headers: &str, body: &[u8]| {
        let head = format!("{line} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n{headers}\r\n\r\n");
        stream.get_mut().write_all(head.as_bytes()).unwrap();
        stream.get_mut().write_all(body).unwrap();
        let head = read_head(&mut stream);
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
        stream.read_exact(&mut vec![0; length]).unwrap();
        (head[9..12].parse::<u16>().unwrap(), head.contains("connection: close"))
    };
    // More than arrives together with the head.
    let body = vec![b' '; 200_000];
    for (line, token, code) in [
        (format!("POST {MAPS}"), "unknown", 401),
        (format!("POST {MAPS}"), "bob-token", 403),
        (format!("POST {MAPS}x"), "admin-token", 404),
        (format!("PUT {MAPS}"), "admin-token", 405),
        (format!("GET {MAPS}"), "admin-token", 200),
    ] {
        assert_eq!(ask(&line, token, "Content-Length: 200000", &body), (code, false), "{line}");
    }
    let unsent = "Content-Length: 200000\r\nExpect: 100-continue";
    assert_eq!(ask(&format!("POST {MAPS}"), "bob-token", unsent, &[]), (403, true));
}

#[test]
fn an_idle_command_pings_the_kubelet() {
    const PING: [u8; 4] = [0x80, 3, 0, 6];
    let (pings, pinged) = mpsc::channel();
    let kubelet = Mock::start(move |head, _| {
        let upgrade = hyper::upgrade::on(Request::from_parts(head, ()));
        let pings = pings.clone();
        tokio::spawn(async move {
            let mut stream = TokioIo::new(upgrade.await.unwrap());
            let mut head = [0; 8];
            while stream.read_exact(&mut head).await.is_ok() {
                let mut payload = vec![0; usize::from(u16::from_be_bytes([head[6], head[7]]))];
                stream.read_exact(&mut payload).await.unwrap();
                // A ping is echoed, and a new stream accepted.
                let sort = if head[..4] == PING { PING } else { [0x80, 3, 0, 2] };
                stream.write_all(&[&sort, &[0, 0, 0, 4], &payload[..4]].concat()).await.unwrap();
                stream.flush().await.unwrap();
                if sort == PING {
                    let _ = pings.send(payload[3]);
                }
            }
        });
        let switched = Response::builder().status(101).header("connection", "Upgrade").header("upgrade", "SPDY/3.1");
        switched.body(Full::default()).unwrap()
    });
    let cluster = Cluster::wherry(&["--in-memory", "--disable-admission-plugins=ServiceAccount"]);
    let mut api = cluster.connect();
    let status = value!({
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": i64::from(kubelet.address.port())}},
    });
    api.must("POST /api/v1/nodes", &value!({"metadata": {"name": "n"}, "status": status}));
    let spec = value!({"nodeName": "n", "containers": [{"name": "c", "image": "x"}]});
    api.must("POST /api/v1/namespaces/default/pods", &value!({"metadata": {"name": "p"}, "spec": spec}));
    let mut client = cluster.client.connect();
    let request = "GET /api/v1/namespaces/default/pods/p/exec?command=sleep&stdout=true HTTP/1.1\r\nHost: test\r\n\
        Authorization: Bearer admin-token\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: v5.channel.k8s.io\r\n\r\n";
    client.write_all(request.as_bytes()).unwrap();
    assert!(read_head(&mut BufReader::new(&mut client)).starts_with("http/1.1 101"));
    // The echo of the first is not echoed in turn.
    assert_eq!([(); 2].map(|()| pinged.recv_timeout(PATIENCE).unwrap()), [1, 3]);
}

#[test]
fn no_manager_is_lost_while_conversion_fails() {
    let is_down = Arc::new(AtomicBool::new(false));
    let fails = is_down.clone();
    let mock = Mock::start(move |_, review| {
        let relabelled = review["request"]["objects"].items().iter().cloned().map(|mut object| {
            object.set("apiVersion", &review["request"]["desiredAPIVersion"]);
            object
        });
        let status = if fails.load(SeqCst) { "Failure" } else { "Success" };
        reviewed(&review, value!({"result": {"status": status}, "convertedObjects": Value::from_iter(relabelled)}))
    });
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut api = cluster.connect();
    let version = |name: &str| {
        let schema = value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        value!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}})
    };
    let webhook = value!({"conversionReviewVersions": ["v1"], "clientConfig": mock.client_config(mock.address)});
    let spec = value!({
        "group": "example.com", "scope": "Cluster", "names": {"kind": "Disk", "plural": "disks"},
        "versions": [version("v1"), version("v2")], "conversion": {"strategy": "Webhook", "webhook": webhook},
    });
    let definition = value!({"metadata": {"name": "disks.example.com"}, "spec": spec});
    api.must("POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    let mut patch = |version: &str, query: &str, media_type: &str, field: &str| {
        let object = value!({
            "apiVersion": format!("example.com/{version}"), "kind": "Disk", "metadata": {"name": "a"}, (field): query,
        });
        let line = format!("PATCH /apis/example.com/{version}/disks/a?fieldManager={query}");
        let answer = api.send(&line, &[("content-type", media_type)], json::to_vec(&object)).unwrap();
        (answer.status().as_u16(), json::parse(answer.body()).unwrap())
    };
    let apply = "application/apply-patch+yaml";
    assert_eq!(patch("v2", "owner", apply, "tier").0, 201);

    is_down.store(true, SeqCst);
    for query in ["other", "other&force=true"] {
        let (code, refusal) = patch("v1", query, apply, "tier");
        assert!(code == 500 && refusal["message"].text().starts_with("conversion webhook for"), "{refusal}");
    }
    let (_, updated) = patch("v1", "updater", "application/merge-patch+json", "size");
    let managers = updated.metadata()["managedFields"].items().iter().map(|entry| entry["manager"].text());
    assert_eq!((Vec::from_iter(managers), updated["tier"].text()), (vec!["owner", "updater"], "owner"));

    is_down.store(false, SeqCst);
    assert_eq!(patch("v1", "other", apply, "tier").0, 409);
}
