//! Writes for the objects that only the engine makes, and many of: UpdateRequests and reports. They pass no verb.

use std::sync::Arc;

use wherry_object::{Value, time};
use wherry_schema::{Schema, Shape};
use wherry_store::{Attributes, Collection, Draft, Expect, Key, Object, Write};

/// Stores `object` in place of `current`, whose identity it keeps.
pub(crate) fn put(collection: &Collection, mut object: Value, current: Option<&Arc<Object>>) -> Write {
    static ANY: Schema = Schema::of(Shape::Any);
    let earlier = current.map(|it| it.parse()).unwrap_or_default();
    let metadata = object.metadata_mut();
    metadata.insert("uid", earlier.metadata().get("uid").cloned().unwrap_or_else(|| wherry_registry::new_uid().into()));
    metadata.insert(
        "creationTimestamp",
        earlier.metadata().get("creationTimestamp").cloned().unwrap_or_else(|| time::now().into()),
    );
    metadata.insert("generation", earlier.generation() + 1);
    let (json, revision_at) = wherry_schema::json::to_vec_for_storage(&ANY, &mut object);
    let attributes =
        Attributes::new(object.labels().iter().map(|(key, value)| (key.as_str(), value.text())), [].into_iter());
    Write {
        collection: collection.clone(),
        key: Key::new(object.namespace(), object.name()),
        expect: current.map_or(Expect::Absent, |it| Expect::Revision(it.revision())),
        draft: Draft { json, revision_at, attributes, expires: None },
        delete: false,
    }
}

pub(crate) fn removal(collection: &Collection, current: &Object) -> Write {
    let (key, expect) = (current.key().clone(), Expect::Revision(current.revision()));
    Write { collection: collection.clone(), key, expect, draft: current.to_draft(), delete: true }
}
