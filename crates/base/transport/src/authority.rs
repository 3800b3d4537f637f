//! Makes keys and certificates. All keys are ECDSA P-256, which take microseconds to generate.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};

use crate::{Error, pem};

const HOUR: Duration = Duration::from_secs(60 * 60);
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A certificate and its private key, as they are written to files.
#[derive(Clone)]
pub struct KeyPairPem {
    pub certificate: String,
    pub key: String,
}

/// rcgen's own choice is P-384, whose signatures cost many times as much.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// A private key in PKCS #8 and PEM.
pub fn generate_key() -> Result<String, Error> {
    Ok(new_key()?.serialize_pem())
}

/// A certificate authority whose key we hold.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: KeyPairPem,
}

impl Authority {
    pub fn generate(name: &str) -> Result<Authority, Error> {
        let mut params = params(name, Vec::new(), 10 * YEAR)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let key = new_key()?;
        let pem = KeyPairPem { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() };
        Ok(Authority { issuer: Issuer::new(params, key), pem })
    }

    /// The key must be in PKCS #8.
    pub fn from_pem(pem: KeyPairPem) -> Result<Authority, Error> {
        let certificate = pem::certificates(pem.certificate.as_bytes())?.swap_remove(0);
        let key = KeyPair::try_from(&pem::private_key(pem.key.as_bytes())?).map_err(|_| Error::UnsupportedKey)?;
        if pem::parse(&certificate)?.public_key().raw != key.subject_public_key_info() {
            return Err(Error::Mismatch);
        }
        Ok(Authority { issuer: Issuer::from_ca_cert_der(&certificate, key)?, pem })
    }

    pub fn pem(&self) -> &KeyPairPem {
        &self.pem
    }

    /// A certificate for a server with these host names and IP addresses, good for a year.
    pub fn issue_server(&self, name: &str, hosts: Vec<String>) -> Result<KeyPairPem, Error> {
        self.issue(params(name, hosts, YEAR)?, ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// A certificate for a user in one group, good for a year.
    pub fn issue_client(&self, user: &str, group: &str) -> Result<KeyPairPem, Error> {
        let mut params = params(user, Vec::new(), YEAR)?;
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose) -> Result<KeyPairPem, Error> {
        params.is_ca = IsCa::ExplicitNoCa;
        params.extended_key_usages.push(purpose);
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        Ok(KeyPairPem { certificate: params.signed_by(&key, &self.issuer)?.pem(), key: key.serialize_pem() })
    }
}

fn params(name: &str, hosts: Vec<String>, lifetime: Duration) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    // Backdated, for clients whose clock runs late.
    params.not_before = (SystemTime::now() - HOUR).into();
    params.not_after = (SystemTime::now() + lifetime).into();
    Ok(params)
}
