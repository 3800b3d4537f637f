use ring::signature::{self as schemes, UnparsedPublicKey, VerificationAlgorithm};
use x509_parser::prelude::{FromDer, Pem, SubjectPublicKeyInfo};

use crate::Checked;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    P256,
    P384,
    Rsa,
    Ed25519,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PublicKey {
    family: Family,
    bits: Vec<u8>,
    /// The whole SubjectPublicKeyInfo.
    pub der: Vec<u8>,
}

/// The contents of the blocks with this label, however the text is indented.
pub fn pem_blocks(text: &str, label: &str) -> Vec<Vec<u8>> {
    let unindented: String = text.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    Pem::iter_from_buffer(unindented.as_bytes())
        .map_while(Result::ok)
        .filter(|block| block.label == label)
        .map(|block| block.contents)
        .collect()
}

impl PublicKey {
    pub fn from_der(der: &[u8]) -> Checked<PublicKey> {
        let (_, info) = SubjectPublicKeyInfo::from_der(der).map_err(|_| "malformed public key")?;
        let curve = info.algorithm.parameters.as_ref().and_then(|it| it.as_oid().ok()).map(|oid| oid.to_id_string());
        let family = match (info.algorithm.algorithm.to_id_string().as_str(), curve.as_deref()) {
            ("1.2.840.10045.2.1", Some("1.2.840.10045.3.1.7")) => Family::P256,
            ("1.2.840.10045.2.1", Some("1.3.132.0.34")) => Family::P384,
            ("1.2.840.113549.1.1.1", _) => Family::Rsa,
            ("1.3.101.112", _) => Family::Ed25519,
            _ => return Err("the key is not supported: RSA, P-256, P-384 and Ed25519 are".into()),
        };
        Ok(PublicKey { family, bits: info.subject_public_key.data.to_vec(), der: der.to_vec() })
    }

    pub fn all_from_pem(text: &str) -> Checked<Vec<PublicKey>> {
        let keys =
            pem_blocks(text, "PUBLIC KEY").iter().map(|der| PublicKey::from_der(der)).collect::<Checked<Vec<_>>>()?;
        if keys.is_empty() { Err("no PEM-encoded public key was found".into()) } else { Ok(keys) }
    }

    fn holds(&self, scheme: &'static dyn VerificationAlgorithm, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(scheme, &self.bits).verify(message, signature).is_ok()
    }

    /// As cosign signs: ECDSA in ASN.1, and RSA with PKCS #1. A P-384 key may have used SHA-384 whatever `hash` says.
    pub fn verify(&self, hash: &str, message: &[u8], signature: &[u8]) -> Checked<()> {
        let candidates: &[&'static dyn VerificationAlgorithm] = match (self.family, hash) {
            (Family::P256, "" | "sha256") => &[&schemes::ECDSA_P256_SHA256_ASN1],
            (Family::P256, "sha384") => &[&schemes::ECDSA_P256_SHA384_ASN1],
            (Family::P384, "" | "sha256" | "sha384") => {
                &[&schemes::ECDSA_P384_SHA256_ASN1, &schemes::ECDSA_P384_SHA384_ASN1]
            }
            (Family::Rsa, "" | "sha256") => &[&schemes::RSA_PKCS1_2048_8192_SHA256],
            (Family::Rsa, "sha384") => &[&schemes::RSA_PKCS1_2048_8192_SHA384],
            (Family::Rsa, "sha512") => &[&schemes::RSA_PKCS1_2048_8192_SHA512],
            (Family::Ed25519, _) => &[&schemes::ED25519],
            (family, _) => return Err(format!("{hash} is not supported with a {family:?} key").into()),
        };
        if candidates.iter().any(|scheme| self.holds(*scheme, message, signature)) {
            Ok(())
        } else {
            Err("invalid signature".into())
        }
    }

    /// By the name of a JWS algorithm.
    pub fn verify_jws(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> Checked<()> {
        let scheme: &'static dyn VerificationAlgorithm = match (self.family, algorithm) {
            (Family::P256, "ES256") => &schemes::ECDSA_P256_SHA256_FIXED,
            (Family::P384, "ES384") => &schemes::ECDSA_P384_SHA384_FIXED,
            (Family::Rsa, "PS256") => &schemes::RSA_PSS_2048_8192_SHA256,
            (Family::Rsa, "PS384") => &schemes::RSA_PSS_2048_8192_SHA384,
            (Family::Rsa, "PS512") => &schemes::RSA_PSS_2048_8192_SHA512,
            (family, _) => return Err(format!("{algorithm:?} is not supported with a {family:?} key").into()),
        };
        if self.holds(scheme, message, signature) { Ok(()) } else { Err("invalid signature".into()) }
    }
}
