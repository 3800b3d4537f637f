//! Kubernetes' protobuf encoding: `k8s\0`, then an envelope that holds the kind and the message.

mod decode;
mod encode;
mod later;
pub mod wire;

use wherry_object::Value;

pub use decode::decode_message;
pub use encode::encode_message;
pub use later::first_later_field;

use self::wire::{Payload, Reader};
use crate::{DecodeError, Schema};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

const MAGIC: &[u8] = b"k8s\0";

/// What follows the message: an empty content encoding and content type.
pub const ENVELOPE_TAIL: &[u8] = b"\x1a\x00\x22\x00";

/// Appends all that precedes a message of `length` bytes.
pub fn write_envelope_head(out: &mut Vec<u8>, api_version: &str, kind: &str, length: usize) {
    out.extend_from_slice(MAGIC);
    wire::write_nested(out, 1, |out| {
        wire::write_bytes(out, 1, api_version.as_bytes());
        wire::write_bytes(out, 2, kind.as_bytes());
    });
    wire::write_length(out, 2, length);
}

pub fn wrap(api_version: &str, kind: &str, message: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(message.len() + 96);
    write_envelope_head(&mut out, api_version, kind, message.len());
    out.extend_from_slice(message);
    out.extend_from_slice(ENVELOPE_TAIL);
    out
}

pub fn encode(schema: &Schema, object: &Value) -> Vec<u8> {
    wrap(object.api_version(), object.kind(), &encode_message(schema, object))
}

#[derive(Default)]
pub struct Envelope<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub message: &'a [u8],
}

impl<'a> Envelope<'a> {
    pub fn open(data: &'a [u8]) -> Result<Envelope<'a>, DecodeError> {
        let body = match data.strip_prefix(MAGIC) {
            _ if data.is_empty() => return Err(DecodeError("empty data".into())),
            Some([]) => return Err(DecodeError("empty body".into())),
            Some(body) => body,
            None => {
                let message = "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]";
                return Err(DecodeError(message.into()));
            }
        };
        let mut envelope = Envelope::default();
        let text =
            |payload: Payload<'a>| str::from_utf8(payload.bytes()?).map_err(|error| DecodeError(error.to_string()));
        for entry in Reader(body) {
            match entry? {
                (1, types) => {
                    for entry in Reader(types.bytes()?) {
                        match entry? {
                            (1, version) => envelope.api_version = text(version)?,
                            (2, kind) => envelope.kind = text(kind)?,
                            _ => {}
                        }
                    }
                }
                (2, message) => envelope.message = message.bytes()?,
                _ => {}
            }
        }
        Ok(envelope)
    }

    /// The object, which is not normalized yet.
    pub fn decode(&self, schema: &Schema) -> Result<Value, DecodeError> {
        let mut object = decode_message(schema, self.message)?;
        object.set("apiVersion", self.api_version);
        object.set("kind", self.kind);
        Ok(object)
    }
}
