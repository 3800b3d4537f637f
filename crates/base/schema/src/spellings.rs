//! Embedded JSON keeps its order of keys, its escapes and all its digits, which a tree cannot hold.
//!
//! Controllers compare the bytes of a ControllerRevision with those that they would write.

use std::collections::HashMap;

use wherry_object::json;

use crate::protobuf::wire::{Payload, Reader, write_bytes, write_int, write_nested};
use crate::{ObjectSchema, Schema, Shape, Wire};

const EMBEDDED: &str = "io.k8s.apimachinery.pkg.runtime.RawExtension";

/// How documents were written, under how their trees are.
#[derive(Clone, Default)]
pub struct Spellings(HashMap<Vec<u8>, Vec<u8>>);

impl Spellings {
    pub fn of_json(schema: &Schema, object: &[u8]) -> Spellings {
        let mut spellings = Spellings::default();
        spellings.learn_json(schema, object);
        spellings
    }

    /// What is known already stays.
    pub fn learn_json(&mut self, schema: &Schema, object: &[u8]) {
        if has_embedded(schema) {
            each_in_json(schema, object, &mut |document| self.learn(document));
        }
    }

    pub fn of_message(schema: &Schema, message: &[u8]) -> Spellings {
        let mut spellings = Spellings::default();
        if has_embedded(schema) {
            copy_message(schema, message, &mut Vec::new(), &mut |document, _| spellings.learn(document));
        }
        spellings
    }

    fn learn(&mut self, document: &[u8]) {
        let Some(tree) = json::parse_stored(document).ok().filter(|_| str::from_utf8(document).is_ok()) else { return };
        self.0.entry(json::to_vec(&tree)).or_insert_with(|| json::compact(document));
    }

    fn spell<'a>(&'a self, document: &'a [u8]) -> &'a [u8] {
        self.0.get(document).map_or(document, Vec::as_slice)
    }

    pub fn restore_json(&self, schema: &Schema, object: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return object;
        }
        let (mut out, mut copied) = (Vec::with_capacity(object.len()), 0);
        each_in_json(schema, &object, &mut |document| {
            let start = document.as_ptr().addr() - object.as_ptr().addr();
            out.extend_from_slice(&object[copied..start]);
            out.extend_from_slice(self.spell(document));
            copied = start + document.len();
        });
        out.extend_from_slice(&object[copied..]);
        out
    }

    pub fn restore_message(&self, schema: &Schema, message: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return message;
        }
        let mut out = Vec::with_capacity(message.len());
        copy_message(schema, &message, &mut out, &mut |document, out| write_bytes(out, 1, self.spell(document)));
        out
    }
}

fn has_embedded(kind: &Schema) -> bool {
    matches!(kind.short_name(), "ControllerRevision" | "DeviceClass" | "ResourceClaim" | "ResourceClaimTemplate")
        && kind.name.starts_with("io.k8s.api.")
}

fn each_in_json(schema: &Schema, text: &[u8], visit: &mut impl FnMut(&[u8])) {
    match &schema.shape {
        _ if schema.name == EMBEDDED => visit(text),
        Shape::Object(_) | Shape::List(_) => {
            for (key, child) in json::children(text) {
                match (&schema.shape, key.and_then(|key| schema.field(&key))) {
                    (Shape::List(list), _) => each_in_json(&list.items, child, visit),
                    (_, Some(field)) => each_in_json(&field.schema, child, visit),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

type WriteDocument<'a> = dyn FnMut(&[u8], &mut Vec<u8>) + 'a;

/// Leaves each document to `write`.
fn copy_message(schema: &Schema, message: &[u8], out: &mut Vec<u8>, write: &mut WriteDocument<'_>) {
    match &schema.shape {
        Shape::Object(object) => copy_fields(object, object.wire, message, out, write),
        Shape::List(list) => copy_message(&list.items, message, out, write),
        _ => match Reader(message).next() {
            Some(Ok((1, Payload::Bytes(document)))) if schema.name == EMBEDDED => write(document, out),
            _ => out.extend_from_slice(message),
        },
    }
}

/// These kinds have no floating-point field.
fn copy_fields(
    object: &ObjectSchema,
    layout: &[Wire],
    message: &[u8],
    out: &mut Vec<u8>,
    write: &mut WriteDocument<'_>,
) {
    for (number, payload) in Reader(message).map_while(Result::ok) {
        let entry = layout.iter().find(|(Wire::Field(own, _) | Wire::Inline(own, _))| *own == number);
        match (payload, entry) {
            (Payload::Bytes(inner), Some(Wire::Field(_, index))) => {
                write_nested(out, number, |out| copy_message(&object.fields[*index].schema, inner, out, write));
            }
            (Payload::Bytes(inner), Some(Wire::Inline(_, layout))) => {
                write_nested(out, number, |out| copy_fields(object, layout, inner, out, write));
            }
            (Payload::Varint(bits), _) => write_int(out, number, bits as i64),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin::tables::{APPS_V1_CONTROLLERREVISION, RESOURCE_V1_DEVICECLASS};
    use crate::protobuf::encode_message;

    const DOCUMENT: &str = r#"{"z":"a \u0026 b","id":18446744073709551557}"#;

    #[test]
    fn a_document_passes_through_both_encodings_as_it_was_written() {
        let revision = format!(r#"{{"data":{DOCUMENT},"revision":1}}"#);
        let class = format!(r#"{{"spec":{{"config":[{{"opaque":{{"driver":"d","parameters":{DOCUMENT}}}}}]}}}}"#);
        for (schema, text) in [(&APPS_V1_CONTROLLERREVISION, revision), (&RESOURCE_V1_DEVICECLASS, class)] {
            let tree = json::parse(text.as_bytes()).unwrap();
            let spellings = Spellings::of_json(schema, text.replace(':', ": ").as_bytes());
            let message = spellings.restore_message(schema, encode_message(schema, &tree));
            assert!(String::from_utf8_lossy(&message).contains(DOCUMENT));
            let restored =
                Spellings::of_message(schema, &message).restore_json(schema, crate::json::to_vec(schema, &tree));
            assert_eq!(String::from_utf8(restored).unwrap(), text);
        }
    }
}
