//! The `AdmissionReview` that goes to a webhook, and the one that comes back.

use wherry_object::gofmt::Quoted;
use wherry_object::new_uid;
use wherry_object::{Map, Status, Value, value};
use wherry_schema::decode_bytes;

use crate::dynamic::target::Objects;

const KIND: &str = "AdmissionReview";
const V1: &str = "admission.k8s.io/v1";
const V1BETA1: &str = "admission.k8s.io/v1beta1";
pub(super) const JSON_PATCH: &str = "JSONPatch";

pub(super) struct Review(Value);

/// A well-formed answer.
pub(super) struct Verdict {
    response: Value,
    pub patch: Vec<u8>,
    pub patch_type: String,
}

impl Review {
    /// Uses the first of the webhook's `versions` that is known.
    pub fn new(versions: &Value, mut request: Value, objects: &Objects) -> Result<Review, String> {
        let known = versions.items().iter().find_map(|version| match version.text() {
            "v1" => Some(V1),
            "v1beta1" => Some(V1BETA1),
            _ => None,
        });
        let api_version = known.ok_or("webhook does not accept known AdmissionReview versions (v1, v1beta1)")?;
        request.set("uid", new_uid());
        request.set("object", &objects.new);
        request.set("oldObject", &objects.old);
        Ok(Review(value!({"apiVersion": api_version, "kind": KIND, "request": request})))
    }

    pub fn body(&self) -> &Value {
        &self.0
    }

    pub fn read(&self, answer: &Value, may_patch: bool) -> Result<Verdict, String> {
        let response = answer["response"].clone();
        if response.is_null() {
            return Err("webhook response was absent".into());
        }
        let patch = decode_bytes(response["patch"].text())?;
        // The older version is taken at its word.
        if self.0.api_version() == V1BETA1 {
            return Ok(Verdict { response, patch, patch_type: JSON_PATCH.into() });
        }
        let (sent, echoed) = (self.0["request"]["uid"].text(), response["uid"].text());
        if sent != echoed {
            return Err(format!("expected response.uid={}, got {}", Quoted(sent), Quoted(echoed)));
        }
        let (api_version, kind) = (answer.api_version(), answer.kind());
        if (api_version, kind) != (V1, KIND) {
            let no_group = if api_version.contains('/') { "" } else { "/" };
            return Err(format!(
                "expected webhook response of {V1}, Kind={KIND}, got {no_group}{api_version}, Kind={kind}"
            ));
        }
        let patch_type = response["patchType"].as_str();
        let fault = match (may_patch, !patch.is_empty(), patch_type) {
            (false, true, _) => "validating webhook may not return response.patch",
            (false, _, Some(_)) => "validating webhook may not return response.patchType",
            (_, true, None) => "webhook returned response.patch but not response.patchType",
            (_, false, Some(_)) => "webhook returned response.patchType but not response.patch",
            (_, _, Some("")) => "webhook returned invalid response.patchType of \"\"",
            _ => return Ok(Verdict { patch, patch_type: patch_type.unwrap_or_default().into(), response }),
        };
        Err(fault.into())
    }
}

/// A member of the wrong type makes the answer a failed call, not a denial.
pub(super) fn check_types(answer: Value) -> Result<Value, String> {
    let (response, text) = (&answer["response"], Value::literal(""));
    let status = &response["status"];
    let members = [
        ("response", response, &Value::empty_map()),
        ("response.uid", &response["uid"], &text),
        ("response.allowed", &response["allowed"], &Value::from(true)),
        ("response.patch", &response["patch"], &text),
        ("response.patchType", &response["patchType"], &text),
        ("response.warnings", &response["warnings"], &Value::empty_list()),
        ("response.auditAnnotations", &response["auditAnnotations"], &Value::empty_map()),
        ("response.status", status, &Value::empty_map()),
        ("response.status.code", &status["code"], &Value::from(0_i64)),
        ("response.status.message", &status["message"], &text),
        ("response.status.reason", &status["reason"], &text),
    ];
    let warnings = response["warnings"].items().iter().map(|it| ("response.warnings", it, &text));
    let notes = response["auditAnnotations"].entries().values().map(|it| ("response.auditAnnotations", it, &text));
    for (path, member, example) in members.into_iter().chain(warnings).chain(notes) {
        let (actual, wanted) = (member.type_name(), example.type_name());
        if !member.is_null() && actual != wanted {
            return Err(format!("json: cannot unmarshal {actual} into field {KIND}.{path} of type {wanted}"));
        }
    }
    Ok(answer)
}

impl Verdict {
    pub fn annotations(&self) -> &Map {
        self.response["auditAnnotations"].entries()
    }

    /// Leaves out those that a header cannot carry.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.response["warnings"].items().iter().map(Value::text).filter(|text| !text.contains(char::is_control))
    }

    pub fn refusal(&self, webhook: &str) -> Option<Status> {
        if self.response["allowed"].as_bool() == Some(true) {
            return None;
        }
        let mut status = Status::from_value(&self.response["status"]);
        let denied = format!("admission webhook {} denied the request", Quoted(webhook));
        status.message = match (status.message.as_str(), status.reason.as_str()) {
            ("", "") => format!("{denied} without explanation"),
            ("", explanation) | (explanation, _) => format!("{denied}: {explanation}"),
        };
        // A denial must never read as a success.
        status.code = if (400..1000).contains(&status.code) { status.code } else { 400 };
        Some(status)
    }
}
