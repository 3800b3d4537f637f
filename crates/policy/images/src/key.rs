//! Public keys, and the schemes in which cosign and Notary sign with them.

use ring::signature::{self as jws, UnparsedPublicKey, VerificationAlgorithm};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use sigstore_verify::crypto::{KeyAlgorithm, SigningScheme, VerificationKey};
use sigstore_verify::types::{DerCertificate, DerPublicKey, HashAlgorithm};

use crate::Checked;

/// However the text is indented.
fn pem_blocks<T: PemObject>(text: &str) -> Vec<T> {
    let unindented: String = text.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    T::pem_slice_iter(unindented.as_bytes()).map_while(Result::ok).collect()
}

pub fn certificates_in(pem: &str) -> Vec<DerCertificate> {
    pem_blocks::<CertificateDer<'_>>(pem).iter().map(|der| DerCertificate::from_bytes(der)).collect()
}

/// For a field of a policy, which may be empty.
pub fn certificates_of(field: &str, pem: &str) -> Checked<Vec<DerCertificate>> {
    let found = certificates_in(pem);
    if found.is_empty() && !pem.is_empty() {
        return Err(format!("{field} holds no PEM-encoded certificate").into());
    }
    Ok(found)
}

pub fn keys_in(pem: &str) -> Checked<Vec<DerPublicKey>> {
    let blocks = pem_blocks::<SubjectPublicKeyInfoDer<'_>>(pem);
    if blocks.is_empty() {
        return Err("no PEM-encoded public key was found".into());
    }
    Ok(blocks.iter().map(|der| DerPublicKey::from_bytes(der)).collect())
}

/// The key in each scheme that cosign may have used. Its releases differ in the default hash for the larger curves.
pub fn verifiers(key: &DerPublicKey, hash: &str) -> Checked<Vec<VerificationKey>> {
    let algorithm = KeyAlgorithm::from_spki(key)?;
    let schemes = match (algorithm, hash) {
        (KeyAlgorithm::EcdsaP384, "") => vec![SigningScheme::EcdsaP384Sha256, SigningScheme::EcdsaP384Sha384],
        (KeyAlgorithm::Ed25519, _) => vec![SigningScheme::Ed25519, SigningScheme::Ed25519Ph],
        (_, "") => vec![algorithm.default_signing_scheme()],
        (_, "sha384") => vec![algorithm.resolve_signing_scheme(HashAlgorithm::Sha2384)?],
        (_, "sha512") => vec![algorithm.resolve_signing_scheme(HashAlgorithm::Sha2512)?],
        _ => return Err(format!("the signature algorithm {hash} is not supported").into()),
    };
    schemes.into_iter().map(|scheme| Ok(VerificationKey::from_spki_with_scheme(key, scheme)?)).collect()
}

/// JWS writes ECDSA signatures at a fixed width, which the Sigstore crates do not read.
pub fn verify_jws(key: &DerPublicKey, algorithm: &str, message: &[u8], signature: &[u8]) -> Checked<()> {
    let key = VerificationKey::from_spki(key)?;
    let scheme: &'static dyn VerificationAlgorithm = match (key.scheme().key_algorithm(), algorithm) {
        (KeyAlgorithm::EcdsaP256, "ES256") => &jws::ECDSA_P256_SHA256_FIXED,
        (KeyAlgorithm::EcdsaP384, "ES384") => &jws::ECDSA_P384_SHA384_FIXED,
        (KeyAlgorithm::Rsa, "PS256") => &jws::RSA_PSS_2048_8192_SHA256,
        (KeyAlgorithm::Rsa, "PS384") => &jws::RSA_PSS_2048_8192_SHA384,
        (KeyAlgorithm::Rsa, "PS512") => &jws::RSA_PSS_2048_8192_SHA512,
        (family, _) => return Err(format!("{algorithm:?} is not supported with a key of type {family:?}").into()),
    };
    Ok(UnparsedPublicKey::new(scheme, key.as_bytes()).verify(message, signature).map_err(|_| "invalid signature")?)
}
