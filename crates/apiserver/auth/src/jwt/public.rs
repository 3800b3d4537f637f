use base64::Engine;
use ring::digest::{SHA256, digest};
use ring::signature::RsaPublicKeyComponents;
use wherry_object::{Value, value};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::PublicKey as Parsed;

use super::BASE64;

/// The signatures that can be verified.
pub const ALGORITHMS: [&str; 8] = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384"];
const UNCOMPRESSED: u8 = 4;
const P256_POINT_BYTES: usize = 65;
const P384_POINT_BYTES: usize = 97;

pub struct PublicKey {
    pub id: String,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    /// Uncompressed, on P-256 or P-384.
    Point(Vec<u8>),
}

impl Material {
    fn rsa(modulus: &[u8], exponent: &[u8]) -> Material {
        let trimmed = |number: &[u8]| number.iter().copied().skip_while(|byte| *byte == 0).collect();
        Material::Rsa(RsaPublicKeyComponents { n: trimmed(modulus), e: trimmed(exponent) })
    }

    fn point(point: Vec<u8>) -> Option<Material> {
        matches!(point.len(), P256_POINT_BYTES | P384_POINT_BYTES).then_some(Material::Point(point))
    }
}

impl PublicKey {
    /// From a `SubjectPublicKeyInfo`, whose hash becomes its id.
    pub fn from_der(der: &[u8]) -> Option<PublicKey> {
        let (_, info) = SubjectPublicKeyInfo::from_der(der).ok()?;
        let material = match info.parsed().ok()? {
            Parsed::RSA(key) => Material::rsa(key.modulus, key.exponent),
            Parsed::EC(point) => Material::point(point.data().into())?,
            _ => return None,
        };
        Some(PublicKey { id: BASE64.encode(digest(&SHA256, der)), material })
    }

    /// Nothing for a key of another sort, or one that is not for signatures.
    pub fn from_jwk(jwk: &Value) -> Option<PublicKey> {
        let number = |name: &str| BASE64.decode(jwk[name].as_str()?.trim_end_matches('=')).ok();
        let material = match (jwk["kty"].text(), jwk["use"].text()) {
            ("RSA", "" | "sig") => Material::rsa(&number("n")?, &number("e")?),
            ("EC", "" | "sig") => Material::point([vec![UNCOMPRESSED], number("x")?, number("y")?].concat())?,
            _ => return None,
        };
        Some(PublicKey { id: jwk["kid"].text().into(), material })
    }

    pub fn to_jwk(&self) -> Value {
        let mut jwk = match &self.material {
            Material::Rsa(key) => value!({"kty": "RSA", "n": BASE64.encode(&key.n), "e": BASE64.encode(&key.e)}),
            Material::Point(point) => {
                let (x, y) = point[1..].split_at(point.len() / 2);
                value!({"kty": "EC", "crv": format!("P-{}", 8 * x.len()), "x": BASE64.encode(x), "y": BASE64.encode(y)})
            }
        };
        for (name, text) in [("use", "sig"), ("kid", &self.id), ("alg", self.algorithm())] {
            jwk.set(name, text);
        }
        jwk
    }

    /// The one that service account tokens are signed with.
    pub fn algorithm(&self) -> &'static str {
        match &self.material {
            Material::Rsa(_) => "RS256",
            Material::Point(point) if point.len() == P256_POINT_BYTES => "ES256",
            Material::Point(_) => "ES384",
        }
    }

    pub(super) fn verifies(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> bool {
        use ring::signature::*;
        match &self.material {
            Material::Rsa(key) => {
                let padding = match algorithm {
                    "RS256" => &RSA_PKCS1_2048_8192_SHA256,
                    "RS384" => &RSA_PKCS1_2048_8192_SHA384,
                    "RS512" => &RSA_PKCS1_2048_8192_SHA512,
                    "PS256" => &RSA_PSS_2048_8192_SHA256,
                    "PS384" => &RSA_PSS_2048_8192_SHA384,
                    "PS512" => &RSA_PSS_2048_8192_SHA512,
                    _ => return false,
                };
                key.verify(padding, message, signature).is_ok()
            }
            Material::Point(point) => {
                let curve = if algorithm == "ES256" { &ECDSA_P256_SHA256_FIXED } else { &ECDSA_P384_SHA384_FIXED };
                algorithm == self.algorithm() && UnparsedPublicKey::new(curve, point).verify(message, signature).is_ok()
            }
        }
    }
}
