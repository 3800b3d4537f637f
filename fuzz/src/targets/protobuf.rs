//! An object in its envelope, or two bytes that pick any built-in type and then a bare message.

use wherry_object::Value;
use wherry_schema::protobuf::{self, Envelope, decode_message, encode_message};
use wherry_schema::{Schema, builtin, json, settle};

use crate::Target;
use crate::trees::{are_alike, base_objects};

pub const TARGET: Target =
    Target { name: "protobuf", check, examples, words: r#"{"a":[1.5]} {"f:a":{}} null true 1Ki 1e9 1h2m"# };

fn examples() -> Vec<Vec<u8>> {
    let encode = |mut object: Value| {
        let schema = builtin::by_kind(object.api_version(), object.kind())?;
        settle(schema, &mut object).ok().map(|()| protobuf::encode(schema, &object))
    };
    let bare = (0..builtin::any().all.len() as u16).map(|index| index.to_le_bytes().to_vec());
    base_objects().into_iter().filter_map(encode).chain(bare).collect()
}

fn check(input: &[u8]) {
    if let Ok(envelope) = Envelope::open(input) {
        let schema = builtin::by_kind(envelope.api_version, envelope.kind);
        schema.into_iter().for_each(|schema| check_message(schema, envelope.message));
    } else if let Some((index, message)) = input.split_first_chunk()
        && let Some(schema) = builtin::any().all.get(usize::from(u16::from_le_bytes(*index)))
        && schema.as_object().is_some()
    {
        check_message(schema, message);
    }
}

/// What is accepted can be stored and sent in both encodings, and comes back the same.
fn check_message(schema: &Schema, message: &[u8]) {
    let settled = |mut object: Value| settle(schema, &mut object).map(|()| object);
    let Ok(object) = decode_message(schema, message).and_then(settled) else { return };
    let from_protobuf = decode_message(schema, &encode_message(schema, &object)).and_then(settled);
    let from_json = settled(wherry_object::json::parse_stored(&json::to_vec(schema, &object)).unwrap());
    for read in [from_protobuf, from_json] {
        assert!(
            read.as_ref().is_ok_and(|it| are_alike(it, &object)),
            "{}: {object} came back as {read:?}",
            schema.name
        );
    }
}
