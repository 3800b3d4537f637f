//! JSON with fields in the order of Go's structs.

use wherry_object::json::{write as write_plain, write_str};
use wherry_object::{Map, Value};

use crate::builtin::JSON_SCHEMA;
use crate::{Field, Schema, Shape};

pub fn to_vec(schema: &Schema, value: &Value) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.value(schema, value);
    writer.out
}

/// Encodes an object with an empty `metadata.resourceVersion`, and returns the offset between its quotes,
/// so that the store can fill it in without encoding again.
pub fn to_vec_for_storage(schema: &Schema, object: &mut Value) -> (Vec<u8>, usize) {
    object.metadata_mut().insert("resourceVersion", "");
    let (mut writer, mut revision_at) = (Writer::new(), 0);
    writer.members(schema, object.entries(), |writer, key, schema, member| match key {
        "metadata" => writer.members(schema, member.entries(), |writer, key, schema, member| {
            if key == "resourceVersion" {
                revision_at = writer.out.len() + 1;
            }
            writer.value(schema, member);
        }),
        _ => writer.value(schema, member),
    });
    (writer.out, revision_at)
}

static ANY: Schema = Schema::of(Shape::Any);

struct Writer<'a> {
    out: Vec<u8>,
    /// The members of the objects still open, each object's in the order in which they are written.
    queue: Vec<(&'a Field, &'a Value)>,
}

impl<'a> Writer<'a> {
    fn new() -> Self {
        Writer { out: Vec::with_capacity(8192), queue: Vec::with_capacity(64) }
    }

    #[inline]
    fn value(&mut self, schema: &'a Schema, value: &'a Value) {
        match value {
            Value::String(text) => write_str(&mut self.out, text),
            _ => self.other_value(schema, value),
        }
    }

    fn other_value(&mut self, schema: &'a Schema, value: &'a Value) {
        match (&schema.shape, value) {
            (Shape::Object(_) | Shape::Map(_), Value::Map(map)) => {
                self.members(schema, map, |writer, _, schema, member| writer.value(schema, member));
            }
            (Shape::SchemaOrArray | Shape::SchemaOrBool | Shape::SchemaOrStrings, Value::Map(_)) => {
                self.value(JSON_SCHEMA, value);
            }
            (Shape::List(list), Value::List(items)) => self.items(&list.items, items),
            (Shape::SchemaOrArray, Value::List(items)) => self.items(JSON_SCHEMA, items),
            _ => write_plain(&mut self.out, value),
        }
    }

    fn items(&mut self, schema: &'a Schema, items: &'a [Value]) {
        self.out.push(b'[');
        for item in items {
            self.value(schema, item);
            self.out.push(b',');
        }
        self.close(b']');
    }

    fn members(
        &mut self,
        schema: &'a Schema,
        map: &'a Map,
        mut write: impl FnMut(&mut Self, &str, &'a Schema, &'a Value),
    ) {
        self.out.push(b'{');
        let first = self.queue.len();
        if self.enqueue(schema, map) {
            for index in first..self.queue.len() {
                let (field, value) = self.queue[index];
                write_str(&mut self.out, &field.name);
                self.out.push(b':');
                write(self, &field.name, &field.schema, value);
                self.out.push(b',');
            }
        } else {
            let values = if let Shape::Map(values) = &schema.shape { values } else { &ANY };
            for (key, value) in map.as_slice() {
                write_str(&mut self.out, key);
                self.out.push(b':');
                write(self, key, values, value);
                self.out.push(b',');
            }
        }
        self.queue.truncate(first);
        self.close(b'}');
    }

    /// Queues the members in Go's order. False if they have none: the schema is no Go struct, or lacks one of them.
    fn enqueue(&mut self, schema: &'a Schema, map: &'a Map) -> bool {
        let Some(object) = schema.as_object().filter(|object| !object.wire.is_empty()) else { return false };
        let (first, mut fields) = (self.queue.len(), object.fields.iter());
        for (key, value) in map.as_slice() {
            let Some(field) = fields.find(|field| field.name == *key) else { return false };
            self.queue.push((field, value));
        }
        self.queue[first..].sort_unstable_by_key(|(field, _)| field.position);
        true
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}
