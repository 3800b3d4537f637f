//! What is learnt about a request on its way, from which its events are made.

use std::sync::Arc;

use parking_lot::Mutex;
use wherry_auth::{Attributes, User};
use wherry_object::time::{self, Timestamp};
use wherry_object::{Map, Str, Value, format_str, value};

use crate::policy::Treatment;
use crate::sink::Receipt;
use crate::{Auditor, Level, Stage};

const MOST_AGENT_LETTERS: usize = 1024;

/// Where a request came from.
pub struct Origin {
    pub id: Str,
    pub uri: String,
    pub source_addresses: Vec<String>,
    pub user_agent: String,
    pub received: Timestamp,
}

pub struct Record {
    auditor: Arc<Auditor>,
    treatment: Treatment,
    event: Mutex<Value>,
}

fn without_zeros(mut value: Value) -> Value {
    value.make_map().retain(|_, member| !member.is_zero());
    value
}

impl Record {
    pub(crate) fn new(
        auditor: Arc<Auditor>,
        treatment: Treatment,
        request: &Attributes<'_>,
        mut origin: Origin,
    ) -> Record {
        if let Some((end, _)) = origin.user_agent.char_indices().nth(MOST_AGENT_LETTERS) {
            origin.user_agent.replace_range(end.., "...TRUNCATED");
        }
        let target = value!({
            "resource": request.resource,
            "namespace": request.namespace,
            "name": request.name,
            "apiGroup": request.group,
            "apiVersion": request.version,
            "subresource": request.subresource,
        });
        let mut event = without_zeros(value!({
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": format_str!("{:?}", treatment.level),
            "auditID": origin.id,
            "requestURI": origin.uri,
            "sourceIPs": origin.source_addresses,
            "userAgent": origin.user_agent,
            "objectRef": request.is_resource.then(|| without_zeros(target)),
            "requestReceivedTimestamp": time::format_micros(origin.received),
        }));
        event.set("verb", request.verb);
        event.set("user", request.user.to_value());
        Record { auditor, treatment, event: Mutex::new(event) }
    }

    pub fn impersonates(&self, user: &User) {
        self.event.lock().set("impersonatedUser", user.to_value());
    }

    /// The first value of a key stays.
    pub fn annotate(&self, annotations: impl IntoIterator<Item = (Str, String)>) {
        let mut event = self.event.lock();
        for (key, text) in annotations {
            if event["annotations"].get(&key).is_none() {
                event.entry("annotations").set(key, text);
            }
        }
    }

    /// A decoded body, which also names the object of a create.
    pub fn request_object(&self, object: &Value) {
        let mut event = self.event.lock();
        for field in ["namespace", "name", "uid", "resourceVersion"] {
            if event["objectRef"][field].is_null() && !object.metadata()[field].is_zero() {
                event.entry("objectRef").copy_from(object.metadata(), field);
            }
        }
        if self.treatment.level >= Level::Request {
            event.set("requestObject", self.trimmed(object.clone()));
        }
    }

    /// A body that is no object, such as a patch. It is read only if the level asks for it.
    pub fn request_body(&self, read: impl FnOnce() -> Value) {
        if self.treatment.level >= Level::Request {
            let body = read();
            self.event.lock().set("requestObject", body);
        }
    }

    pub fn response_object(&self, read: impl FnOnce() -> Value) {
        if self.wants_response() {
            let object = self.trimmed(read());
            self.event.lock().set("responseObject", object);
        }
    }

    pub fn wants_response(&self) -> bool {
        self.treatment.level == Level::RequestResponse
    }

    /// An answer that is a `Status`.
    pub fn response_status(&self, status: &Value) {
        self.response_object(|| status.clone());
        let kept = status.entries().iter().filter(|(key, _)| !matches!(key.as_str(), "kind" | "apiVersion"));
        self.event.lock().set("responseStatus", Map::from_iter(kept.map(|(key, member)| (key.clone(), member))));
    }

    pub fn response_code(&self, code: u16) {
        let mut event = self.event.lock();
        let status = event.entry("responseStatus");
        status.set("metadata", Value::empty_map());
        status.set("code", i64::from(code));
    }

    /// Hands the event of this stage to the sinks, unless the policy leaves the stage out.
    pub fn emit(&self, stage: Stage) -> Vec<Receipt> {
        if self.treatment.omits[stage as usize] {
            return Vec::new();
        }
        let mut event = self.event.lock().clone();
        event.set("stage", format_str!("{stage:?}"));
        match stage {
            Stage::RequestReceived => event.set("stageTimestamp", event["requestReceivedTimestamp"].clone()),
            _ => event.set("stageTimestamp", time::format_micros(Timestamp::now())),
        }
        crate::sink::EVENTS.with([]).inc();
        self.auditor.sinks.iter().filter_map(|sink| sink.submit(&event, stage == Stage::RequestReceived)).collect()
    }

    /// Like [`Record::emit`], and waits for the sinks that block. False if the request must not go on.
    pub async fn emit_and_wait(&self, stage: Stage) -> bool {
        let mut may_go_on = true;
        for receipt in self.emit(stage) {
            may_go_on &= receipt.wait().await;
        }
        may_go_on
    }

    fn trimmed(&self, mut object: Value) -> Value {
        if self.treatment.omits_managed_fields {
            drop_managed_fields(&mut object);
        }
        object
    }
}

fn drop_managed_fields(object: &mut Value) {
    object.get_mut("metadata").and_then(|metadata| metadata.remove("managedFields"));
    for key in ["items", "rows"] {
        if let Some(members) = object.get_mut(key).and_then(Value::as_list_mut) {
            members.make_mut().iter_mut().for_each(drop_managed_fields);
        }
    }
    object.get_mut("object").into_iter().for_each(drop_managed_fields);
}
