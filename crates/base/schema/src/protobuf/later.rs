//! Finds what a release newer than all of wherry's has written.

use super::wire::{Payload, Reader};
use crate::{ObjectSchema, Schema, Shape, Wire};

/// Names the first field of `message` that holds something, under a number above all that `schema` knows.
/// A lower unknown number is that of a field which Kubernetes has removed.
pub fn first_later_field(schema: &Schema, message: &[u8]) -> Option<String> {
    let object = schema.as_object().filter(|_| schema.name != crate::builtin::JSON_SCHEMA.name)?;
    among(schema, object, object.wire, message)
}

fn among(schema: &Schema, object: &ObjectSchema, layout: &[Wire], message: &[u8]) -> Option<String> {
    let number_of = |(Wire::Field(number, _) | Wire::Inline(number, _)): &Wire| *number;
    Reader(message).map_while(Result::ok).find_map(|(number, payload)| {
        let is_zero = matches!(payload, Payload::Varint(0) | Payload::Bytes([]));
        match layout.binary_search_by_key(&number, number_of).map(|at| &layout[at]) {
            Ok(Wire::Inline(_, inner)) => among(schema, object, inner, payload.bytes().ok()?),
            Ok(Wire::Field(_, index)) => {
                let field = &*object.fields[*index].schema;
                let member = if let Shape::List(list) = &field.shape { &list.items } else { field };
                first_later_field(member, payload.bytes().ok().filter(|_| member.as_object().is_some())?)
            }
            Err(at) => (at == layout.len() && !is_zero).then(|| format!("field {number} of {}", schema.short_name())),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::super::wire::{write_bytes, write_nested};
    use super::*;
    use crate::builtin::tables::CORE_V1_POD;

    #[test]
    fn only_a_filled_field_beyond_the_last_counts() {
        let with = |owner, number, text: &[u8]| {
            let mut message = Vec::new();
            write_nested(&mut message, owner, |out| write_bytes(out, number, text));
            first_later_field(&CORE_V1_POD, &message)
        };
        assert_eq!(with(2, 99, b"x").unwrap(), "field 99 of PodSpec");
        assert_eq!(with(2, 99, b""), None);
        // `metadata.clusterName`, which 1.25 removed.
        assert_eq!(with(1, 15, b"x"), None);
    }
}
