use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use wherry_object::{Str, Value, json};
use wherry_schema::{Schema, Shape};

use crate::encodings::Encodings;
use crate::{Attributes, Key, Packed, Revision};

/// The place of the revision in JSON that does not hold it.
const NOWHERE: usize = usize::MAX;

/// An encoded object that still lacks its revision.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub json: Vec<u8>,
    /// Where in `json` the revision's digits go: between the quotes of `"resourceVersion":""`.
    pub revision_at: usize,
    pub attributes: Attributes,
    /// When the store deletes the object by itself.
    pub expires: Option<SystemTime>,
}

impl Draft {
    /// With the selectable `fields`.
    pub fn encode(schema: &Schema, fields: &[(&str, Str)], object: &mut Value) -> Draft {
        let (json, revision_at) = wherry_schema::json::to_vec_for_storage(schema, object);
        let labels = object.labels().iter().map(|(key, value)| (key.as_str(), value.text()));
        let attributes = Attributes::new(labels, fields.iter().map(|(name, value)| (*name, value.as_str())));
        Draft { json, revision_at, attributes, expires: None }
    }

    /// For a custom object or a record of the server's own, which has no selectable field beside it.
    pub fn plain(mut object: Value) -> Draft {
        static ANY: Schema = Schema::of(Shape::Any);
        Draft::encode(&ANY, &[], &mut object)
    }
}

/// Everything that is stored about one version of an object.
pub struct Record {
    pub key: Key,
    pub revision: Revision,
    pub json: Packed,
    pub revision_at: usize,
    pub attributes: Attributes,
    pub expires: Option<SystemTime>,
}

impl Record {
    pub fn from_draft(key: Key, draft: &Draft, revision: Revision) -> Record {
        let (before, after) = draft.json.split_at(draft.revision_at.min(draft.json.len()));
        let json = [before, itoa::Buffer::new().format(revision).as_bytes(), after].concat();
        let json = Packed::of_json(&key.namespace, &json);
        let attributes = draft.attributes.clone();
        Record { key, revision, json, revision_at: before.len(), attributes, expires: draft.expires }
    }

    /// For an object of another server. Its JSON keeps that server's `resourceVersion`.
    pub fn received(key: Key, revision: Revision, json: &[u8], attributes: Attributes) -> Record {
        let json = Packed::of_json(&key.namespace, json);
        Record { key, revision, json, revision_at: NOWHERE, attributes, expires: None }
    }

    pub fn to_draft(&self) -> Draft {
        let whole = self.json.bytes();
        let (before, after) = self.around_revision(&whole);
        let (json, attributes) = ([before, after].concat(), self.attributes.clone());
        Draft { json, revision_at: before.len(), attributes, expires: self.expires }
    }

    fn around_revision<'a>(&self, json: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let digits = self.revision.checked_ilog10().unwrap_or(0) as usize + 1;
        let after = json.get(self.revision_at.saturating_add(digits)..);
        (json.get(..self.revision_at).unwrap_or_default(), after.unwrap_or_default())
    }
}

/// One version of an object. It never changes.
pub struct Object {
    pub record: Record,
    tree: OnceLock<Value>,
    alternate: OnceLock<Packed>,
    encodings: Arc<Encodings>,
}

impl Object {
    pub fn new(record: Record, encodings: &Arc<Encodings>) -> Arc<Object> {
        Arc::new(Object { record, tree: OnceLock::new(), alternate: OnceLock::new(), encodings: encodings.clone() })
    }

    pub fn key(&self) -> &Key {
        &self.record.key
    }

    pub fn revision(&self) -> Revision {
        self.record.revision
    }

    pub fn json(&self) -> &Packed {
        &self.record.json
    }

    pub fn attributes(&self) -> &Attributes {
        &self.record.attributes
    }

    pub fn expires(&self) -> Option<SystemTime> {
        self.record.expires
    }

    /// A selectable field: the name or namespace, or one of the attributes.
    pub fn field(&self, name: &str) -> Option<&str> {
        match name {
            "metadata.name" => Some(&self.key().name),
            "metadata.namespace" => Some(&self.key().namespace),
            _ => self.attributes().field(name),
        }
    }

    /// Whether the JSON holds this text, such as a key in its quotes. That rules objects out without decoding them.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.json().bytes(), text.as_bytes()).is_some()
    }

    /// Whether writing `draft` would change nothing but the revision.
    pub fn equals_draft(&self, draft: &Draft) -> bool {
        draft.json.split_at_checked(draft.revision_at) == Some(self.record.around_revision(&self.json().bytes()))
    }

    pub fn to_draft(&self) -> Draft {
        self.record.to_draft()
    }

    /// Builds a fresh tree. It is null if the draft was not JSON.
    pub fn parse(&self) -> Value {
        wherry_budget::expect_bytes(self.json().len());
        json::parse_stored(&self.json().bytes()).unwrap_or_else(|error| {
            tracing::error!("the stored object {:?} is not JSON: {error}", self.key().to_string());
            Value::Null
        })
    }

    /// Like [`Object::parse`], but the tree stays in memory for as long as this version does.
    pub fn tree(&self) -> Value {
        self.tree.get_or_init(|| self.parse()).clone()
    }

    /// The object's one other encoding, made by `encode` and cached while the store's budget lasts.
    pub fn alternate(&self, encode: impl FnOnce() -> Vec<u8>) -> Cow<'_, Packed> {
        if let Some(cached) = self.alternate.get() {
            return Cow::Borrowed(cached);
        }
        let identity = (self.revision(), std::ptr::from_ref(self).addr());
        if let Some(recent) = self.encodings.recent(identity) {
            return Cow::Owned(recent);
        }
        let encoding = self.json().beside(&encode());
        if !self.encodings.reserve(encoding.own_bytes()) {
            self.encodings.offer(identity, &encoding);
            return Cow::Owned(encoding);
        }
        if self.alternate.set(encoding.clone()).is_err() {
            self.encodings.release(encoding.own_bytes());
        }
        Cow::Owned(encoding)
    }

    /// This state under a later revision, as a watcher is shown it once it no longer matches.
    pub fn at_revision(&self, revision: Revision) -> Arc<Object> {
        let key = self.key().clone();
        let record = match self.record.revision_at {
            NOWHERE => Record::received(key, revision, &self.json().bytes(), self.attributes().clone()),
            _ => Record::from_draft(key, &self.to_draft(), revision),
        };
        Object::new(record, &self.encodings)
    }

    /// Roughly the memory that this version would hold on to if it shared none.
    pub fn weight(&self) -> usize {
        size_of::<Object>() + self.json().len() + self.attributes().packed().len()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Some(encoding) = self.alternate.get() {
            self.encodings.release(encoding.own_bytes());
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}@{}", self.key(), self.revision())
    }
}
