//! Webhooks on loopback that answer as a scenario tells them to, and remember what they were asked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use tokio::runtime::Runtime;
use wherry_object::{Value, json, value};
use wherry_schema::encode_bytes;
use wherry_transport::{Authority, Identity, ServerTls, Settings, TlsOptions, serve};

pub struct Webhooks {
    /// What steps read as `${webhooks.url}`, `${webhooks.port}` and `${webhooks.ca}`.
    pub address: Value,
    reviews: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl Webhooks {
    pub fn start(behaviours: &Value) -> Webhooks {
        let authority = Authority::generate("webhooks").unwrap();
        let own = authority.issue_server("hook", vec!["127.0.0.1".into(), "hook.default.svc".into()]).unwrap();
        let identity = Identity::from_pem(own.certificate.as_bytes(), own.key.as_bytes()).unwrap();
        let settings = Settings::new(ServerTls::new(identity, TlsOptions::default()).unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let socket = listener.local_addr().unwrap();
        let address = value!({
            "url": format!("https://{socket}"),
            "port": i64::from(socket.port()),
            "ca": encode_bytes(authority.pem().certificate.as_bytes()),
        });
        let (reviews, behaviours) = (Arc::<Mutex<_>>::default(), behaviours.clone());
        let log = reviews.clone();
        let handler = move |request, _| respond(request, behaviours.clone(), log.clone());
        runtime.spawn(serve(listener, settings, std::future::pending(), handler));
        Webhooks { address, reviews, _runtime: runtime }
    }

    /// The reviews since the last call, each with the name of its webhook.
    pub fn take_reviews(&self) -> Value {
        std::mem::take(&mut *self.reviews.lock().unwrap()).into()
    }
}

async fn respond(
    request: http::Request<Incoming>,
    behaviours: Value,
    log: Arc<Mutex<Vec<Value>>>,
) -> http::Response<Full<Bytes>> {
    let name = request.uri().path()[1..].to_owned();
    let mut review = json::parse(&request.into_body().collect().await.unwrap().to_bytes()).unwrap();
    let behaviour = &behaviours[&*name];
    let answer = answer(behaviour, &review);
    review.set("webhook", name);
    log.lock().unwrap().push(review);
    if let Some(seconds) = behaviour["delay"].as_int() {
        tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())).await;
    }
    let mut body = behaviour["body"].as_str().map_or_else(|| json::to_vec(&answer), Vec::from);
    body.resize(body.len() + usize::try_from(behaviour["padding"].as_int().unwrap_or(0)).unwrap(), b' ');
    let code = u16::try_from(behaviour["code"].as_int().unwrap_or(200)).unwrap();
    http::Response::builder().status(code).header("content-type", "application/json").body(body.into()).unwrap()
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

/// The reference has no such limit, so no scenario can hold this.
#[test]
fn an_oversized_answer_is_a_failed_call() {
    let script = r#"
webhooks: {flood: {padding: 20000000}}
steps:
- request: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  body:
    metadata: {name: flood}
    webhooks:
    - name: flood.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      timeoutSeconds: 30
      clientConfig: {url: '${webhooks.url}/flood', caBundle: '${webhooks.ca}'}
      rules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
- request: POST /api/v1/namespaces/default/secrets
  body: {metadata: {name: a}}
"#;
    let scenario = wherry_object::yaml::parse(script.as_bytes()).unwrap().value;
    let answers =
        super::steps::run(&crate::api::Cluster::wherry(&["--in-memory"]), &scenario, super::Stage::set(&scenario));
    let message = answers[1]["body"]["message"].text();
    assert!(message.contains("failed calling webhook") && message.ends_with("length limit exceeded"), "{message}");
}
