//! One aggregated server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HOST};
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wherry_auth::User;
use wherry_object::{Status, Value, json};
use wherry_proxy::locate;
use wherry_store::Store;
use wherry_transport::{Client, ClientIdentity, ClientTls, Trust};

use crate::Documents;

/// What the headers start with in which a backend learns who is asking.
pub const IDENTITY_PREFIX: &str = "x-remote-";
const NOT_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const TIMEOUT: Duration = Duration::from_secs(5);
const MOST_DOCUMENT_BYTES: usize = 32 << 20;

pub struct Backend {
    pub client: Client,
    /// The APIService as it was when its `spec` last changed.
    pub(crate) service: Value,
    routes_to_endpoints: bool,
    pub(crate) is_available: AtomicBool,
    pub(crate) documents: Mutex<Arc<Documents>>,
}

impl Backend {
    pub(crate) fn new(service: &Value, identity: Option<ClientIdentity>, routes_to_endpoints: bool) -> Backend {
        let spec = &service["spec"];
        let trust = match spec["insecureSkipTLSVerify"].as_bool() {
            Some(true) => Trust::Anyone,
            _ => Trust::of_bundle(wherry_schema::decode_bytes(spec["caBundle"].text()).unwrap_or_default()),
        };
        Backend {
            client: Client::new(ClientTls { trust, identity, server_name: Some(host_name(service)) }),
            service: service.clone(),
            routes_to_endpoints,
            is_available: AtomicBool::new(
                service["status"]["conditions"].items().iter().any(|it| it["reason"] == "Passed"),
            ),
            documents: Mutex::default(),
        }
    }

    pub(crate) fn is_for(&self, service: &Value) -> bool {
        self.service.uid() == service.uid() && self.service["spec"] == service["spec"]
    }

    pub fn group(&self) -> &str {
        self.service["spec"]["group"].text()
    }

    pub fn version(&self) -> &str {
        self.service["spec"]["version"].text()
    }

    /// Of its group among groups, and of its version in that group. The higher comes first.
    pub fn priority(&self) -> [i64; 2] {
        ["groupPriorityMinimum", "versionPriority"].map(|field| self.service["spec"][field].as_int().unwrap_or(0))
    }

    pub fn is_available(&self) -> bool {
        self.is_available.load(Relaxed)
    }

    pub fn documents(&self) -> Arc<Documents> {
        self.documents.lock().clone()
    }

    pub(crate) fn port(&self) -> i64 {
        self.service["spec"]["service"]["port"].as_int().unwrap_or(443)
    }

    pub(crate) fn target(&self, store: &Store) -> Result<Value, Status> {
        let reference = &self.service["spec"]["service"];
        locate::find(store, "services", reference["namespace"].text(), reference["name"].text())
    }

    /// `https://HOST:PORT`.
    pub fn origin(&self, store: &Store) -> Result<String, Status> {
        let (target, port) = (self.target(store)?, self.port());
        let address = if self.routes_to_endpoints {
            locate::endpoint(store, &target, port)
        } else {
            locate::cluster_address(store, &target, port)
        };
        Ok(format!("https://{}", address?))
    }

    /// Tells the backend, which trusts this server's certificate, who is asking. Fails on a name that no header can hold.
    pub fn introduce(&self, headers: &mut HeaderMap, user: &User) -> Result<(), http::Error> {
        let mut add = |name: &str, text: &str| {
            headers.append(
                HeaderName::try_from(format!("{IDENTITY_PREFIX}{name}"))?,
                HeaderValue::from_bytes(text.as_bytes())?,
            );
            Ok::<(), http::Error>(())
        };
        add("user", &user.name)?;
        Some(&user.uid).filter(|uid| !uid.is_empty()).map_or(Ok(()), |uid| add("uid", uid))?;
        user.groups.iter().try_for_each(|group| add("group", group))?;
        for (key, values) in &user.extra {
            let name = format!("extra-{}", utf8_percent_encode(key, NOT_IN_NAMES));
            values.iter().try_for_each(|value| add(&name, value))?;
        }
        headers.insert(HOST, format!("{}:{}", host_name(&self.service), self.port()).try_into()?);
        Ok(())
    }

    /// Gets a JSON document in this server's own name. An answer that is no JSON counts as an empty one.
    pub(crate) async fn fetch(&self, store: &Store, path: &str) -> Result<Value, String> {
        let url = self.origin(store).map_err(|status| status.message.clone())? + path;
        let exchange = async {
            let request = Request::get(&url).header(ACCEPT, "application/json").body(Bytes::new());
            let mut request = request.map_err(|error| error.to_string())?;
            self.introduce(request.headers_mut(), &User::system("system:kube-aggregator"))
                .map_err(|error| error.to_string())?;
            match self.client.fetch(request, MOST_DOCUMENT_BYTES, TIMEOUT).await? {
                answer if answer.status().is_success() => Ok(json::parse(answer.body()).unwrap_or_default()),
                answer => Err(format!("bad status from {url}: {}", answer.status().as_u16())),
            }
        };
        exchange.await.map_err(|cause: String| format!("failing or missing response from {url}: {cause}"))
    }
}

fn host_name(service: &Value) -> String {
    let reference = &service["spec"]["service"];
    format!("{}.{}.svc", reference["name"].text(), reference["namespace"].text())
}
