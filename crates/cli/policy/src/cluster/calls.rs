//! A test's `apiCallResponses`.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use wherry_manifests::Document;
use wherry_object::Value;
use wherry_policy_engine::{HttpCall, Method};

use crate::inputs;

/// How many calls without a mock are named.
const MAX_UNANSWERED: usize = 20;

#[derive(Default)]
pub struct CallMocks {
    mocks: Vec<CallMock>,
    unanswered: Mutex<BTreeSet<String>>,
}

pub struct CallMock {
    place: String,
    /// None answers both.
    method: Option<Method>,
    /// A URL, or a path of the API.
    address: String,
    status_code: u16,
    body: Value,
    is_used: AtomicBool,
}

fn described(method: Option<Method>, address: &str) -> String {
    match method {
        Some(Method::Get) => format!("GET {address}"),
        Some(Method::Post) => format!("POST {address}"),
        None => address.into(),
    }
}

impl CallMock {
    /// CEL gets what a real answer would give it, and the body once more under `body`, as from Kyverno's mocks.
    pub fn answer(&self, call: &HttpCall) -> Result<Value, String> {
        let mut answer = call.answer(self.status_code, Some(self.body.clone()))?;
        if call.takes_any_status {
            answer.set("body", &self.body);
        }
        Ok(answer)
    }

    fn read(entry: &Document) -> Result<CallMock> {
        let source = inputs::checked(entry, &["url", "urlPath", "method", "response.statusCode", "response.body"])?;
        let has_host = |url: &str| {
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
            rest.is_some_and(|rest| rest.starts_with(|first| !"/:?#".contains(first)))
        };
        let address = match (source["url"].text().trim(), source["urlPath"].text().trim()) {
            ("", "") => return Err(entry.error("", "either url or urlPath is required")),
            (url, "") if has_host(url) => url,
            (url, "") => {
                return Err(entry.error("url", format_args!("url {url:?} must be an http or https URL with a host")));
            }
            ("", path) if path.starts_with('/') => path,
            ("", path) => return Err(entry.error("urlPath", format_args!("urlPath {path:?} must start with /"))),
            _ => return Err(entry.error("urlPath", "url and urlPath are mutually exclusive")),
        };
        let method = match source["method"].text().trim().to_uppercase().as_str() {
            "" if source["method"].is_zero() => None,
            "GET" => Some(Method::Get),
            "POST" => Some(Method::Post),
            _ => return Err(entry.error("method", "method must be GET or POST")),
        };
        let status_code = match source["response"]["statusCode"] {
            Value::Null | Value::Int(0) => 200,
            Value::Int(code @ 100..=599) => code as u16,
            _ => return Err(entry.error("response.statusCode", "statusCode must be a number from 100 to 599")),
        };
        let body = source["response"]["body"].clone();
        if body.as_map().is_none() {
            return Err(entry.error("response.body", "response.body must be an object"));
        }
        let place = entry.place().to_string();
        Ok(CallMock { place, method, address: address.into(), status_code, body, is_used: AtomicBool::new(false) })
    }
}

impl CallMocks {
    pub fn read(entries: &[Document]) -> Result<CallMocks> {
        let mut mocks = Vec::<CallMock>::new();
        for entry in entries {
            let mock = CallMock::read(entry)?;
            if let Some(first) = mocks.iter().find(|it| it.method == mock.method && it.address == mock.address) {
                let call = described(mock.method, &mock.address);
                return Err(entry.error("", format_args!("{call} already has a response, at {}", first.place)));
            }
            mocks.push(mock);
        }
        Ok(CallMocks { mocks, ..CallMocks::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.mocks.is_empty()
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Value> {
        self.mocks.iter().map(|mock| &mock.body)
    }

    /// One that names the method wins over one that names none.
    pub fn find(&self, method: Method, address: &str) -> Option<&CallMock> {
        let with = |method| self.mocks.iter().find(|it| it.method == method && it.address == address);
        with(Some(method)).or_else(|| with(None)).inspect(|mock| mock.is_used.store(true, Ordering::Relaxed))
    }

    pub fn note_unanswered(&self, method: Method, address: &str) {
        if let Ok(mut unanswered) = self.unanswered.lock()
            && unanswered.len() < MAX_UNANSWERED
        {
            unanswered.insert(described(Some(method), address));
        }
    }

    /// The mocks that no call has matched, and the calls that no mock has.
    pub fn notes(&self) -> Vec<String> {
        let unused = self.mocks.iter().filter(|mock| !mock.is_used.load(Ordering::Relaxed));
        let note =
            |it: &CallMock| format!("{}: no call matches the mock for {}", it.place, described(it.method, &it.address));
        let unanswered = self.unanswered.lock().map(|calls| calls.clone()).unwrap_or_default();
        let unanswered = unanswered.iter().map(|call| format!("no mock answers {call}, and the call was not made"));
        unused.map(note).chain(unanswered).collect()
    }
}
