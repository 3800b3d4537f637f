//! What each verb takes and answers.

use wherry_object::{Str, Value, value};
use wherry_schema::builtin::tables::{META_V1_DELETEOPTIONS, META_V1_STATUS};

use super::parameters::{self, Parameter, Parameters};
use crate::definitions::{PATCH, WATCH_EVENT};
use crate::{Dialect, KIND_EXTENSION};

pub(super) type MediaTypes = &'static [&'static str];

const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
pub(super) const ANYTHING: MediaTypes = &["*/*"];
pub(super) const OBJECTS: MediaTypes = &[JSON, YAML, PROTOBUF];
pub(super) const LOGS: MediaTypes = &["text/plain", JSON, YAML, PROTOBUF];
const CUSTOM_OBJECTS: MediaTypes = &[JSON, YAML];
const STREAMS: MediaTypes =
    &[JSON, YAML, PROTOBUF, "application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];

const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";
const PATCHES: MediaTypes = &[JSON_PATCH, MERGE_PATCH, "application/strategic-merge-patch+json", APPLY_PATCH];
const CUSTOM_PATCHES: MediaTypes = &[JSON_PATCH, MERGE_PATCH, APPLY_PATCH];

/// A delete of these answers with the object, and of any other kind with a Status.
const ANSWER_WHEN_DELETED: &[&str] = &[
    "CSIDriver",
    "CSINode",
    "DeviceClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodTemplate",
    "ResourceClaim",
    "ResourceClaimTemplate",
    "ResourceQuota",
    "ResourceSlice",
    "Service",
    "ServiceAccount",
    "StorageClass",
    "VolumeAttachment",
    "VolumeAttributesClass",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Get,
    List,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
    Watch,
    WatchList,
}

impl Verb {
    /// Its name in discovery, its HTTP method, its `x-kubernetes-action`, and the word that starts its operation id.
    pub fn names(self) -> [&'static str; 4] {
        match self {
            Verb::Get => ["get", "get", "get", "read"],
            Verb::List => ["list", "get", "list", "list"],
            Verb::Create => ["create", "post", "post", "create"],
            Verb::Update => ["update", "put", "put", "replace"],
            Verb::Patch => ["patch"; 4],
            Verb::Delete => ["delete"; 4],
            Verb::DeleteCollection => ["deletecollection", "delete", "deletecollection", "delete"],
            Verb::Watch => ["watch", "get", "watch", "watch"],
            Verb::WatchList => ["watch", "get", "watchlist", "watch"],
        }
    }

    fn parameters(self, is_custom: bool) -> &'static [Parameters] {
        use parameters::{DELETE, FORCE, GET, PRETTY, SELECT, WATCH, WRITE};
        match self {
            Verb::Get if is_custom => &[PRETTY, GET],
            Verb::Get => &[PRETTY],
            Verb::Create | Verb::Update => &[PRETTY, WRITE],
            Verb::Patch => &[PRETTY, WRITE, FORCE],
            Verb::Delete => &[PRETTY, DELETE],
            Verb::DeleteCollection if !is_custom => &[PRETTY, SELECT, DELETE],
            Verb::DeleteCollection | Verb::List | Verb::Watch | Verb::WatchList => &[PRETTY, SELECT, WATCH],
        }
    }

    fn status_codes(self, is_custom: bool) -> &'static [&'static str] {
        match self {
            Verb::Create => &["200", "201", "202"],
            Verb::Patch if is_custom => &["200"],
            Verb::Update | Verb::Patch => &["200", "201"],
            Verb::Delete => &["200", "202"],
            _ => &["200"],
        }
    }
}

/// What the operations on one resource or subresource deal in.
pub(super) struct Subject {
    pub is_custom: bool,
    pub group_version_kind: Value,
    /// Definition names.
    pub object: Str,
    pub list: Str,
}

pub struct Body {
    pub definition: Str,
    pub is_required: bool,
}

pub struct Operation {
    pub method: &'static str,
    /// The members that both dialects write alike, such as `operationId`.
    pub common: Value,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    pub consumes: MediaTypes,
    pub produces: MediaTypes,
    pub(super) status_codes: &'static [&'static str],
    /// A definition name, or None for text.
    pub(super) answer: Option<Str>,
}

impl Operation {
    pub(super) fn new(verb: Verb, subject: &Subject, mut common: Value) -> Operation {
        let ([_, method, action, _], is_custom) = (verb.names(), subject.is_custom);
        common.set("x-kubernetes-action", action);
        common.set(KIND_EXTENSION, &subject.group_version_kind);
        let options = Body { definition: Str::new_static(META_V1_DELETEOPTIONS.name), is_required: false };
        let body = match verb {
            Verb::Create | Verb::Update => Some(Body { definition: subject.object.clone(), is_required: true }),
            Verb::Patch => Some(Body { definition: Str::new_static(PATCH), is_required: true }),
            Verb::Delete => Some(options),
            Verb::DeleteCollection if !is_custom => Some(options),
            _ => None,
        };
        let answers_when_deleted = !is_custom && ANSWER_WHEN_DELETED.contains(&subject.group_version_kind.kind());
        let answer = match verb {
            Verb::List => subject.list.clone(),
            Verb::Watch | Verb::WatchList => Str::new_static(WATCH_EVENT),
            Verb::Delete if answers_when_deleted => subject.object.clone(),
            Verb::Delete | Verb::DeleteCollection => Str::new_static(META_V1_STATUS.name),
            _ => subject.object.clone(),
        };
        let (consumes, produces) = match verb {
            Verb::Patch if is_custom => (CUSTOM_PATCHES, CUSTOM_OBJECTS),
            _ if is_custom => (CUSTOM_OBJECTS, CUSTOM_OBJECTS),
            Verb::Patch => (PATCHES, OBJECTS),
            Verb::List | Verb::Watch | Verb::WatchList => (ANYTHING, STREAMS),
            _ => (ANYTHING, OBJECTS),
        };
        let (parameters, status_codes) = (verb.parameters(is_custom).concat(), verb.status_codes(is_custom));
        Operation { method, common, parameters, body, consumes, produces, status_codes, answer: Some(answer) }
    }

    /// The `responses` member. `carry` makes a response that carries a schema.
    pub(crate) fn responses(&self, dialect: Dialect, carry: impl FnOnce(Value) -> Value) -> Value {
        let success = carry(self.answer.as_ref().map_or(value!({"type": "string"}), |name| dialect.reference(name)));
        let mut responses = value!({"401": {"description": "Unauthorized"}});
        for (code, meaning) in [("200", "OK"), ("201", "Created"), ("202", "Accepted")] {
            if self.status_codes.contains(&code) {
                let mut response = success.clone();
                response.set("description", meaning);
                responses.set(code, response);
            }
        }
        responses
    }
}
