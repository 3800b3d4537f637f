//! Signed JSON web tokens, with RSA and ECDSA keys.
//!
//! Invariant: [`Token::is_signed_by`] alone verifies a signature, for service accounts and OpenID Connect alike.

mod private;
mod public;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
pub use private::Keys;
pub use public::{ALGORITHMS, PublicKey};
use wherry_object::{Value, json};

/// A token that has been taken apart. Its claims prove nothing before [`Token::is_signed_by`] holds.
pub struct Token<'a> {
    pub header: Value,
    pub claims: Value,
    message: &'a str,
    signature: Vec<u8>,
}

impl Token<'_> {
    pub fn parse(text: &str) -> Option<Token<'_>> {
        let (message, signature) = text.rsplit_once('.')?;
        let (header, claims) = message.split_once('.')?;
        let decode = |part| json::parse(&BASE64.decode(part).ok()?).ok();
        Some(Token {
            header: decode(header)?,
            claims: decode(claims)?,
            message,
            signature: BASE64.decode(signature).ok()?,
        })
    }

    pub fn algorithm(&self) -> &str {
        self.header["alg"].text()
    }

    /// A token that names its key is tried against that one alone.
    pub fn is_signed_by(&self, keys: &[PublicKey]) -> bool {
        let id = self.header["kid"].text();
        let mut candidates = keys.iter().filter(|key| id.is_empty() || key.id == id);
        // An extension that must be understood is not.
        self.header["crit"].is_null()
            && candidates.any(|key| key.verifies(self.algorithm(), self.message.as_bytes(), &self.signature))
    }
}

/// A claim that may be one string or a list of them.
pub fn texts(claim: &Value) -> Option<Vec<&str>> {
    match claim {
        Value::Null => Some(Vec::new()),
        Value::String(one) => Some(vec![one]),
        _ => claim.as_list()?.iter().map(Value::as_str).collect(),
    }
}

/// A claim that is a time, in seconds from 1970.
pub fn seconds(claim: &Value) -> Option<i64> {
    claim.as_int().or_else(|| claim.as_float().map(|seconds| seconds as i64))
}
