//! Short cuts to the fields that every object has.

use crate::{Map, Str, Value};

macro_rules! key {
    ($name:literal) => {{
        static KEY: Str = Str::new_static($name);
        &KEY
    }};
}

impl Value {
    pub fn api_version(&self) -> &str {
        self.member(key!("apiVersion")).text()
    }

    pub fn kind(&self) -> &str {
        self.member(key!("kind")).text()
    }

    pub fn metadata(&self) -> &Value {
        self.member(key!("metadata"))
    }

    pub fn metadata_mut(&mut self) -> &mut Map {
        self.entry("metadata").make_map()
    }

    pub fn name(&self) -> &str {
        self.metadata().member(key!("name")).text()
    }

    pub fn namespace(&self) -> &str {
        self.metadata().member(key!("namespace")).text()
    }

    pub fn uid(&self) -> &str {
        self.metadata().member(key!("uid")).text()
    }

    pub fn resource_version(&self) -> &str {
        self.metadata().member(key!("resourceVersion")).text()
    }

    pub fn generation(&self) -> i64 {
        self.metadata().member(key!("generation")).as_int().unwrap_or(0)
    }

    pub fn labels(&self) -> &Map {
        self.metadata().member(key!("labels")).entries()
    }

    pub fn annotations(&self) -> &Map {
        self.metadata().member(key!("annotations")).entries()
    }

    pub fn finalizers(&self) -> &[Value] {
        self.metadata().member(key!("finalizers")).items()
    }

    /// Whether the object has a deletion timestamp.
    pub fn is_deleting(&self) -> bool {
        !self.metadata().member(key!("deletionTimestamp")).is_null()
    }
}
