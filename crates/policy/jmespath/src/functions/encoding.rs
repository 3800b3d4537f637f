//! Encodings and hashes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use data_encoding::HEXLOWER;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use wherry_object::{Value, json, yaml};

use super::{Answer, Call, Function, decode_certificate, function};

pub const FUNCTIONS: &[Function] = &[
    function("base64_decode", &["s"], |call| {
        let decoded = BASE64_STANDARD.decode(call.text(0).replace(['\r', '\n'], ""));
        Ok(Value::from(&*String::from_utf8_lossy(&decoded.map_err(|_| call.error("illegal base64 data"))?)))
    }),
    function("base64_encode", &["s"], |call| Ok(BASE64_STANDARD.encode(call.text(0)).into())),
    function("md5", &["s"], |call| hex(&md5::compute(call.text(0)).0)),
    function("parse_json", &["s"], |call| parsed(call, json::parse(call.text(0).as_bytes()))),
    function("parse_yaml", &["s"], |call| parsed(call, yaml::parse(call.text(0).as_bytes()).map(|read| read.value))),
    function("sha1", &["s"], |call| hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, call.text(0).as_bytes()).as_ref())),
    function("sha256", &["s"], |call| hex(digest(&SHA256, call.text(0).as_bytes()).as_ref())),
    function("x509_decode", &["s"], |call| parsed(call, decode_certificate(call.text(0)))),
];

fn hex(bytes: &[u8]) -> Answer {
    Ok(HEXLOWER.encode(bytes).into())
}

fn parsed(call: &Call<'_>, result: Result<Value, impl std::fmt::Display>) -> Answer {
    let value = result.map_err(|cause| call.error(cause))?;
    call.surroundings.budget.spend_on(&value).map(|()| value)
}
