//! Webhooks on loopback that answer as a scenario tells them to, and remember what they were asked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use tokio::runtime::Runtime;
use wherry_object::{Value, json, value};
use wherry_schema::encode_bytes;
use wherry_transport::{
    Authority, ClientCertificate, Identity, Incoming, Peer, ServerTls, Settings, TlsOptions, TrustedAuthorities, serve,
};

use super::answer::at;

pub struct Webhooks {
    reviews: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl Webhooks {
    /// `describe` gives the behaviours, which may mention the address.
    pub fn start(client_authorities: TrustedAuthorities, describe: impl FnOnce(&Value) -> Value) -> Webhooks {
        let authority = Authority::generate("webhooks").unwrap();
        let own = authority.issue_server("hook", vec!["127.0.0.1".into(), "hook.default.svc".into()]).unwrap();
        let identity = Identity::from_pem(own.certificate.as_bytes(), own.key.as_bytes()).unwrap();
        let settings = Settings::new(
            ServerTls::new(identity, TlsOptions { client_authorities, ..TlsOptions::default() }).unwrap(),
        );
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let socket = listener.local_addr().unwrap();
        let address = value!({
            "url": format!("https://{socket}"),
            "port": i64::from(socket.port()),
            "ca": encode_bytes(authority.pem().certificate.as_bytes()),
            "pem": &authority.pem().certificate,
        });
        let reviews = Arc::<Mutex<_>>::default();
        let behaviours = describe(&address);
        let log = reviews.clone();
        let handler = move |request, peer| respond(request, peer, behaviours.clone(), log.clone());
        runtime.spawn(serve(listener, settings, std::future::pending(), handler));
        Webhooks { reviews, _runtime: runtime }
    }

    /// The reviews since the last call, each with the name of its webhook.
    pub fn take_reviews(&self) -> Value {
        std::mem::take(&mut *self.reviews.lock().unwrap()).into()
    }
}

async fn respond(
    request: http::Request<Incoming>,
    peer: Arc<Peer>,
    behaviours: Value,
    log: Arc<Mutex<Vec<Value>>>,
) -> http::Response<Full<Bytes>> {
    let (name, (head, body)) = (request.uri().path()[1..].to_owned(), request.into_parts());
    let Ok(body) = body.collect().await.map(|body| body.to_bytes()) else { return http::Response::default() };
    let mut review = json::parse(&body).unwrap_or_default();
    let fits = |case: &&Value| case["when"].entries().iter().all(|(path, wanted)| at(&review, path) == *wanted);
    let behaviour = behaviours[&*name]["cases"].items().iter().find(fits).unwrap_or(&behaviours[&*name]);
    let answer = match behaviour.get("body") {
        _ if behaviour.get("echo").is_some() => echo(&head, &peer, &body),
        Some(given) => given.clone(),
        None if review.is_null() => return http::Response::builder().status(404).body(Full::default()).unwrap(),
        None if behaviour.get("renames").is_some() => converted(&behaviour["renames"], &review),
        None => answer(behaviour, &review),
    };
    if !review.is_null() {
        review.set("webhook", name);
        log.lock().unwrap().push(review);
    }
    if let Some(seconds) = behaviour["delay"].as_int() {
        tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())).await;
    }
    let mut body = answer.as_str().map_or_else(|| json::to_vec(&answer), Vec::from);
    body.resize(body.len() + usize::try_from(behaviour["padding"].as_int().unwrap_or(0)).unwrap(), b' ');
    let code = u16::try_from(behaviour["code"].as_int().unwrap_or(200)).unwrap();
    let response = http::Response::builder().status(code).header("content-type", "application/json");
    let headers = behaviour["headers"].entries().iter();
    headers
        .fold(response, |response, (name, text)| response.header(name.as_str(), text.text()))
        .body(body.into())
        .unwrap()
}

/// What a backend can tell about a request and who sent it.
fn echo(head: &http::request::Parts, peer: &Peer, body: &[u8]) -> Value {
    let is_telling =
        |name: &str| name.starts_with("x-remote-") || name.starts_with("impersonate-") || name == "authorization";
    let texts = |name| Value::from_iter(head.headers.get_all(name).iter().map(|text| text.to_str().unwrap()));
    let headers = head.headers.keys().filter(|name| is_telling(name.as_str())).map(|name| (name.as_str(), texts(name)));
    let client =
        if let ClientCertificate::Verified(subject) = peer.certificate() { subject.common_name.as_str() } else { "" };
    let request = format!("{} {}", head.method, head.uri.path_and_query().unwrap());
    value!({"request": request, "headers": Value::Map(headers.collect()), "client": client, "body": &*String::from_utf8_lossy(body)})
}

fn answer(behaviour: &Value, review: &Value) -> Value {
    let mut response = value!({"uid": &review["request"]["uid"], "allowed": true});
    if let Some(patch) = behaviour.get("patch") {
        response.set("patch", encode_bytes(&json::to_vec(patch)));
        response.set("patchType", "JSONPatch");
    }
    let answer = value!({"apiVersion": review.api_version(), "kind": review.kind(), "response": response});
    let changes = behaviour["answer"].entries().iter();
    changes.fold(answer, |mut answer, (path, value)| {
        *path.split('.').fold(&mut answer, Value::entry) = value.clone();
        answer
    })
}

/// Converts between versions that differ in the name of one field.
fn converted(names: &Value, review: &Value) -> Value {
    let wanted = review["request"]["desiredAPIVersion"].text();
    let convert = |object: &Value| {
        let mut converted = object.clone();
        let field = converted.make_map().remove(names[object.api_version()].text());
        converted.set(names[wanted].text(), field.unwrap_or_default());
        converted.set("apiVersion", wanted);
        converted
    };
    let objects = Value::from_iter(review["request"]["objects"].items().iter().map(convert));
    let response =
        value!({"uid": &review["request"]["uid"], "result": {"status": "Success"}, "convertedObjects": objects});
    value!({"apiVersion": review.api_version(), "kind": review.kind(), "response": response})
}
