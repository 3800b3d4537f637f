//! RangeAllocation, which is stored but not served, and so has no schema.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use wherry_object::{Value, value};
use wherry_schema::DecodeError;
use wherry_schema::protobuf::wire::{Reader, write_bytes};
use wherry_schema::protobuf::wrap;

pub const COLLECTION: &str = "ranges";
const KIND: &str = "RangeAllocation";

pub fn encode(allocation: &Value) -> Result<Vec<u8>, String> {
    let data = BASE64_STANDARD.decode(allocation["data"].text()).map_err(|error| error.to_string())?;
    let mut message = Vec::new();
    for (field, bytes) in [(1, &[][..]), (2, allocation["range"].text().as_bytes()), (3, &data)] {
        write_bytes(&mut message, field, bytes);
    }
    Ok(wrap("v1", KIND, &message))
}

pub fn decode(message: &[u8]) -> Result<Value, DecodeError> {
    let mut allocation = value!({"apiVersion": "v1", "kind": KIND});
    for entry in Reader(message) {
        match entry? {
            (2, range) => allocation.set("range", &*String::from_utf8_lossy(range.bytes()?)),
            (3, data) => allocation.set("data", BASE64_STANDARD.encode(data.bytes()?)),
            _ => {}
        }
    }
    Ok(allocation)
}
