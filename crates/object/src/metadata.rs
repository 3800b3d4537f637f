//! Short cuts to the fields that every object has.

use crate::{Map, Value};

impl Value {
    pub fn api_version(&self) -> &str {
        self["apiVersion"].text()
    }

    pub fn kind(&self) -> &str {
        self["kind"].text()
    }

    pub fn metadata(&self) -> &Value {
        &self["metadata"]
    }

    pub fn metadata_mut(&mut self) -> &mut Map {
        self.entry("metadata").make_map()
    }

    pub fn name(&self) -> &str {
        self.metadata()["name"].text()
    }

    pub fn namespace(&self) -> &str {
        self.metadata()["namespace"].text()
    }

    pub fn uid(&self) -> &str {
        self.metadata()["uid"].text()
    }

    pub fn resource_version(&self) -> &str {
        self.metadata()["resourceVersion"].text()
    }

    pub fn generation(&self) -> i64 {
        self.metadata()["generation"].as_int().unwrap_or(0)
    }

    pub fn labels(&self) -> &Map {
        self.metadata()["labels"].entries()
    }

    pub fn annotations(&self) -> &Map {
        self.metadata()["annotations"].entries()
    }

    pub fn finalizers(&self) -> &[Value] {
        self.metadata()["finalizers"].items()
    }

    /// Whether the object has a deletion timestamp.
    pub fn is_deleting(&self) -> bool {
        !self.metadata()["deletionTimestamp"].is_null()
    }
}
