#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use wherry_object::{Value, json, value};
use wherry_remote::{LoadError, Remote, SendError};
use wherry_transport::{
    Authority, CallError, ClientCertificate, Identity, Incoming, Peer, ServerTls, Settings, TlsOptions,
    TrustedAuthorities, serve,
};

/// A server that answers with what it has seen of a request, and a folder for kubeconfigs that lead to it.
struct Fixture {
    folder: TempDir,
    authority: Authority,
    url: String,
}

async fn echo(request: Request<Incoming>, peer: Arc<Peer>) -> Response<Full<Bytes>> {
    let mut seen = value!({"path": request.uri().to_string()});
    for (name, text) in request.headers() {
        seen.set(name.as_str(), text.to_str().unwrap());
    }
    if let ClientCertificate::Verified(subject) = peer.certificate() {
        seen.set("subject", &*subject.common_name);
    }
    let status = if seen["authorization"] == "Bearer revoked" { 401 } else { 200 };
    Response::builder().status(status).body(Full::from(seen.to_string())).unwrap()
}

impl Fixture {
    async fn start() -> Fixture {
        let authority = Authority::generate("test").unwrap();
        let served = authority.issue_server("server", vec!["127.0.0.1".into()]).unwrap();
        let identity = Identity::from_pem(served.certificate.as_bytes(), served.key.as_bytes()).unwrap();
        let mut client_authorities = TrustedAuthorities::default();
        client_authorities.add_pem(authority.pem().certificate.as_bytes()).unwrap();
        let tls = ServerTls::new(identity, TlsOptions { client_authorities, ..TlsOptions::default() }).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        tokio::spawn(serve(listener, Settings::new(tls), std::future::pending(), echo));
        let fixture = Fixture { folder: tempfile::tempdir().unwrap(), authority, url };
        fixture.write("ca.crt", &fixture.authority.pem().certificate);
        fixture
    }

    fn write(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    /// `overrides` go on top of a cluster that works.
    async fn load(&self, overrides: Value, user: Value) -> Result<Remote, LoadError> {
        let mut cluster = value!({"server": &*self.url, "certificate-authority": "ca.crt"});
        for (field, setting) in overrides.entries().iter() {
            cluster.set(field.clone(), setting);
        }
        let kubeconfig = value!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": ""}}],
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
        });
        Remote::load(Some(&self.write("kubeconfig", &kubeconfig.to_string())), None).await
    }

    async fn load_user(&self, user: Value) -> Result<Remote, LoadError> {
        self.load(Value::empty_map(), user).await
    }

    /// A user whose plugin prints this `status`, until the next call.
    fn plugin(&self, status: Value) -> Value {
        let credential = value!({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status});
        let path = self.write("credential", &credential.to_string());
        exec("cat", &[path.to_str().unwrap()])
    }
}

const EXEC_VERSION: &str = "client.authentication.k8s.io/v1";

fn exec(command: &str, args: &[&str]) -> Value {
    value!({"exec": {"apiVersion": EXEC_VERSION, "command": command, "args": args.to_vec(), "interactiveMode": "Never"}})
}

async fn try_get(remote: &Remote) -> Result<Value, SendError> {
    let answer = remote.send(Request::get("/api?limit=1").body(Bytes::new()).unwrap()).await?;
    Ok(json::parse(&answer.into_body().collect().await.unwrap().to_bytes()).unwrap())
}

async fn get(remote: &Remote) -> Value {
    try_get(remote).await.unwrap()
}

#[tokio::test]
async fn a_path_goes_below_the_servers_own() {
    let fixture = Fixture::start().await;
    let cluster = value!({"server": format!("{}/clusters/a/", fixture.url)});
    let remote = fixture.load(cluster, value!({"token": "one", "as": "eve"})).await.unwrap();
    let seen = get(&remote).await;
    assert_eq!(seen["path"], "/clusters/a/api?limit=1");
    assert_eq!(seen["authorization"], "Bearer one");
    assert_eq!(seen["impersonate-user"], "eve");
    assert_eq!(remote.namespace(), "default");
}

#[tokio::test]
async fn the_forms_that_kubectl_takes_are_taken() {
    let fixture = Fixture::start().await;
    let mut wrapped = BASE64_STANDARD.encode(&fixture.authority.pem().certificate);
    wrapped.insert(64, '\n');
    for cluster in [
        value!({"certificate-authority": "", "certificate-authority-data": wrapped}),
        value!({"tls-server-name": "", "proxy-url": "", "certificate-authority-data": ""}),
        value!({"certificate-authority": "", "insecure-skip-tls-verify": true}),
    ] {
        let remote = fixture.load(cluster.clone(), value!({"token": "one", "tokenFile": ""})).await.unwrap();
        assert_eq!(get(&remote).await["authorization"], "Bearer one", "{cluster}");
    }
}

#[tokio::test]
async fn a_server_is_asked_over_http_or_https() {
    let fixture = Fixture::start().await;
    let cluster = value!({"server": fixture.url.replace("https://", "ftp://")});
    let error = fixture.load(cluster, Value::Null).await.err().unwrap();
    assert!(error.to_string().ends_with("needs an http or https URL"), "{error}");
}

#[tokio::test]
async fn a_server_of_another_authority_is_not_believed() {
    let fixture = Fixture::start().await;
    fixture.write("ca.crt", &Authority::generate("other").unwrap().pem().certificate);
    let remote = fixture.load_user(value!({"token": "one"})).await.unwrap();
    assert!(matches!(try_get(&remote).await, Err(SendError::Call(CallError::Certificate(_)))));
}

#[tokio::test]
async fn a_token_file_may_rotate() {
    let fixture = Fixture::start().await;
    let remote = fixture.load_user(value!({"tokenFile": "token", "token": "inline"})).await.unwrap();
    assert!(matches!(try_get(&remote).await, Err(SendError::Credentials(_))));
    for token in ["one", "two"] {
        fixture.write("token", &format!("{token}\n"));
        assert_eq!(get(&remote).await["authorization"].text(), format!("Bearer {token}"));
    }
}

#[tokio::test]
async fn a_plugin_runs_again_once_its_token_has_expired() {
    let fixture = Fixture::start().await;
    let user = fixture.plugin(value!({"token": "old", "expirationTimestamp": "2000-01-01T00:00:00Z"}));
    let remote = fixture.load_user(user).await.unwrap();
    fixture.plugin(value!({"token": "new", "expirationTimestamp": "3000-01-01T00:00:00Z"}));
    assert_eq!(get(&remote).await["authorization"], "Bearer new");
    fixture.plugin(value!({"token": "unasked"}));
    assert_eq!(get(&remote).await["authorization"], "Bearer new");
}

#[tokio::test]
async fn a_plugin_runs_again_once_its_token_is_refused() {
    let fixture = Fixture::start().await;
    let remote = fixture.load_user(fixture.plugin(value!({"token": "revoked"}))).await.unwrap();
    fixture.plugin(value!({"token": "new"}));
    assert_eq!(get(&remote).await["authorization"], "Bearer revoked");
    assert_eq!(get(&remote.clone()).await["authorization"], "Bearer new");
}

#[tokio::test]
async fn a_certificate_comes_from_files_or_from_a_plugin() {
    let fixture = Fixture::start().await;
    let pair = fixture.authority.issue_client("alice", "developers").unwrap();
    fixture.write("alice.crt", &pair.certificate);
    fixture.write("alice.key", &pair.key);
    for user in [
        value!({"client-certificate": "alice.crt", "client-key": "alice.key"}),
        fixture.plugin(value!({"clientCertificateData": &*pair.certificate, "clientKeyData": &*pair.key})),
    ] {
        assert_eq!(get(&fixture.load_user(user).await.unwrap()).await["subject"], "alice");
    }
}

#[tokio::test]
async fn proxy_url_counts_for_loopback_too() {
    let fixture = Fixture::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let cluster = value!({"proxy-url": format!("http://{}", listener.local_addr().unwrap())});
    let target = fixture.url.trim_start_matches("https://").to_owned();
    let proxy = tokio::spawn(async move {
        let mut client = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while client.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        let mut server = TcpStream::connect(target).await.unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        head
    });
    let remote = fixture.load(cluster, value!({"token": "one"})).await.unwrap();
    assert_eq!(get(&remote).await["authorization"], "Bearer one");
    assert!(proxy.is_finished());
    assert!(proxy.await.unwrap().starts_with("CONNECT 127.0.0.1:"));

    let error = fixture.load(value!({"proxy-url": "ftp://127.0.0.1:1"}), Value::Null).await.err().unwrap();
    assert!(error.to_string().contains("proxy-url: needs"), "{error}");
}

#[tokio::test]
async fn an_error_names_its_cause_and_no_secret() {
    let fixture = Fixture::start().await;
    for (user, cause) in [
        (exec("sh", &["-c", "echo hush; echo log in first >&2; exit 3"]), "log in first"),
        (exec("echo", &["hush: [hush"]), "did not print an ExecCredential"),
        (exec("./absent", &["hush"]), "No such file"),
        (value!({"token": "hush\n"}), "token: holds a character"),
        (value!({"token": "hush", "as-groups": "hush"}), "as-groups: expected a sequence"),
        (value!({"auth-provider": {"name": "other", "config": {"key": "hush"}}}), "provider other not supported"),
    ] {
        let error = fixture.load_user(user).await.err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("hush"), "{error}");
    }
}

#[tokio::test]
async fn a_missing_context_is_told_apart() {
    let fixture = Fixture::start().await;
    for text in ["", "# nothing", "clusters: null\ncurrent-context: ''"] {
        let path = fixture.write("empty", text);
        assert!(matches!(Remote::load(Some(&path), None).await, Err(LoadError::NoCurrentContext)), "{text}");
        assert!(matches!(Remote::load(Some(&path), Some("a")).await, Err(LoadError::NoSuchContext(_))), "{text}");
    }
}
