//! RFC 3161 timestamps.
//!
//! `sigstore-tsa` checks those of a trusted root's authorities. It knows only ECDSA, and must be given the signer's
//! certificate. The public authorities that policies name sign with RSA and publish only a root, so their tokens are
//! read with `cms`.

use cms::cert::CertificateChoices;
use cms::content_info::ContentInfo;
use cms::signed_data::{SignedData, SignerInfo};
use der::asn1::OctetString;
use der::oid::ObjectIdentifier;
use der::oid::db::rfc5280::ID_KP_TIME_STAMPING;
use der::oid::db::rfc5912::{ID_SHA_256, ID_SHA_384, ID_SHA_512};
use der::oid::db::rfc6268::ID_MESSAGE_DIGEST;
use der::{Any, Decode, Encode, Sequence};
use sigstore_verify::crypto::{ArtifactHasher, KeyAlgorithm, verify_signature};
use sigstore_verify::tsa::{TsaAuthority, verify_timestamp_for_authority};
use sigstore_verify::types::{DerCertificate, HashAlgorithm, SignatureBytes, TimestampToken};
use wherry_object::time::Timestamp;
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::{Checked, Failure, certificate, key};

const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");
const MAX_CERTIFICATES: usize = 12;

/// When one of `authorities` saw the signature, if one did.
pub fn by_authorities(
    token: &TimestampToken,
    signature: &SignatureBytes,
    authorities: &[TsaAuthority],
) -> Option<Timestamp> {
    authorities.iter().find_map(|authority| verify_timestamp_for_authority(token, signature, authority).ok())
}

/// The certificates that a policy gives for a timestamp authority, in any order.
pub struct Certificates(Vec<DerCertificate>);

impl Certificates {
    /// None if the field is empty.
    pub fn read(pem: &str) -> Checked<Option<Certificates>> {
        let certificates = key::certificates_of("tsaCertChain", pem)?;
        if certificates.len() > MAX_CERTIFICATES {
            return Err(format!("tsaCertChain holds more than {MAX_CERTIFICATES} certificates").into());
        }
        Ok((!certificates.is_empty()).then_some(Certificates(certificates)))
    }

    /// As a trusted root has them: the signer first, and the root last.
    pub fn chain(&self) -> Vec<DerCertificate> {
        let mut chain = self.0.clone();
        chain.sort_by_cached_key(|der| {
            let parsed = certificate::parse(der).ok()?;
            let is_root = parsed.tbs_certificate.subject == parsed.tbs_certificate.issuer;
            Some((certificate::is_authority(&parsed), is_root))
        });
        chain
    }

    /// The time of the first of `tokens` that is about the signature and from this authority.
    pub fn verify(&self, tokens: &[TimestampToken], signature: &SignatureBytes) -> Checked<Timestamp> {
        let attempts = tokens.iter().map(|token| self.verify_token(token, signature));
        match attempts.reduce(Result::or) {
            Some(Err(Failure::Refused(reason))) => Err(format!("the timestamp is not trusted: {reason}").into()),
            Some(outcome) => outcome,
            None => Err("the signature has no RFC 3161 timestamp, which the attestor asks for".into()),
        }
    }

    fn verify_token(&self, token: &TimestampToken, signature: &SignatureBytes) -> Checked<Timestamp> {
        let signed = signed_data(token.as_bytes())?;
        let content = &signed.encap_content_info;
        let info = content.econtent.as_ref().filter(|_| content.econtent_type == TST_INFO);
        let info = info.ok_or("it holds no TSTInfo")?.value();
        let (imprint, time) = read_info(info)?;
        if digest(hash_of(&imprint.algorithm)?, signature.as_bytes())? != imprint.digest.as_bytes() {
            return Err("it is about another signature".into());
        }
        let mut carried = Vec::new();
        for choice in signed.certificates.iter().flat_map(|set| set.0.iter()).take(MAX_CERTIFICATES) {
            if let CertificateChoices::Certificate(certificate) = choice {
                carried.push(DerCertificate::new(certificate.to_der()?));
            }
        }
        let signer_info = signed.signer_infos.0.get(0).ok_or("it has no signer")?;
        let signer = self.0.iter().chain(&carried).find(|it| verify_signer(signer_info, info, it).is_ok());
        let usage = webpki::KeyUsage::required(ID_KP_TIME_STAMPING.as_bytes());
        certificate::verify_path(signer.ok_or("no known certificate has signed it")?, &carried, &self.0, time, usage)?;
        Ok(time)
    }
}

#[derive(Sequence)]
struct Response {
    status: Any,
    token: ContentInfo,
}

#[derive(Sequence)]
struct MessageImprint {
    algorithm: AlgorithmIdentifierOwned,
    digest: OctetString,
}

/// Cosign stores the authority's whole answer, and Notary only the token in it.
fn signed_data(bytes: &[u8]) -> der::Result<SignedData> {
    let token = Response::from_der(bytes).map(|it| it.token).or_else(|_| ContentInfo::from_der(bytes))?;
    token.content.decode_as()
}

/// The time is read as text, since `der` takes no fraction of a second.
fn read_info(info: &[u8]) -> Checked<(MessageImprint, Timestamp)> {
    let [_version, _policy, imprint, _serial, time, ..] = &Vec::<Any>::from_der(info)?[..] else {
        return Err("its TSTInfo is too short".into());
    };
    let time = String::from_utf8_lossy(time.value());
    let time = time.split_at_checked(8).and_then(|(date, clock)| format!("{date}T{clock}").parse().ok());
    Ok((imprint.decode_as()?, time.ok_or("its time is malformed")?))
}

fn verify_signer(signer_info: &SignerInfo, content: &[u8], candidate: &DerCertificate) -> Checked<()> {
    let hash = hash_of(&signer_info.digest_alg)?;
    let attributes = signer_info.signed_attrs.as_ref().ok_or("it has no signed attributes")?;
    let stated = attributes.iter().find(|it| it.oid == ID_MESSAGE_DIGEST).and_then(|it| it.values.get(0));
    if stated.map(Any::value) != Some(&digest(hash, content)?) {
        return Err("its content is not what was signed".into());
    }
    let key = certificate::key_of(candidate)?;
    let scheme = KeyAlgorithm::from_spki(&key)?.resolve_signing_scheme(hash)?;
    let signature = SignatureBytes::from_bytes(signer_info.signature.as_bytes());
    Ok(verify_signature(&key, &attributes.to_der()?, &signature, scheme)?)
}

fn hash_of(algorithm: &AlgorithmIdentifierOwned) -> Checked<HashAlgorithm> {
    match algorithm.oid {
        ID_SHA_256 => Ok(HashAlgorithm::Sha2256),
        ID_SHA_384 => Ok(HashAlgorithm::Sha2384),
        ID_SHA_512 => Ok(HashAlgorithm::Sha2512),
        other => Err(format!("the hash {other} is not supported").into()),
    }
}

fn digest(hash: HashAlgorithm, bytes: &[u8]) -> Checked<Vec<u8>> {
    let mut hasher = ArtifactHasher::new(hash)?;
    hasher.update(bytes);
    Ok(hasher.finalize().as_bytes().to_vec())
}
