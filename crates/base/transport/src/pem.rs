//! Certificates and keys out of PEM text. Other sections in it are skipped.

use rustls::pki_types::pem::{Error as PemError, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use x509_parser::certificate::X509Certificate;

use crate::Error;

/// Every certificate, and at least one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().map_err(|_| Error::Pem)?;
    found.iter().try_for_each(|der| parse(der).map(drop))?;
    if found.is_empty() { Err(Error::Missing("certificate")) } else { Ok(found) }
}

/// The first private key, in PKCS #8, SEC1 or PKCS #1.
pub fn private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_slice(pem).map_err(|error| match error {
        PemError::NoItemsFound => Error::Missing("unencrypted private key"),
        _ => Error::Pem,
    })
}

/// The public half of every certificate, public key and private key, and at least one.
pub fn public_keys(pem: &[u8]) -> Result<Vec<SubjectPublicKeyInfoDer<'static>>, Error> {
    // Some installers put this label on the same encoding, and Go does not mind.
    let relabelled = String::from_utf8_lossy(pem).replace(" RSA PUBLIC KEY-", " PUBLIC KEY-");
    let mut keys = SubjectPublicKeyInfoDer::pem_slice_iter(relabelled.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .map_err(|_| Error::Pem)?;
    for certificate in CertificateDer::pem_slice_iter(pem) {
        keys.push(parse(&certificate.map_err(|_| Error::Pem)?)?.public_key().raw.to_vec().into());
    }
    for key in PrivateKeyDer::pem_slice_iter(pem) {
        let key = crate::tls::signing_key(&key.map_err(|_| Error::Pem)?)?;
        keys.extend(key.public_key().map(|public| public.into_owned()));
    }
    if keys.is_empty() { Err(Error::Missing("key or certificate")) } else { Ok(keys) }
}

/// The subject of each certificate, and the last second in which it is valid, counted from 1970.
pub fn expiries(pem: &[u8]) -> Vec<(String, i64)> {
    let describe = |der: &CertificateDer<'_>| {
        parse(der).ok().map(|it| (it.subject().to_string(), it.validity().not_after.timestamp()))
    };
    certificates(pem).unwrap_or_default().iter().filter_map(describe).collect()
}

pub(crate) fn parse(der: &[u8]) -> Result<X509Certificate<'_>, Error> {
    match x509_parser::parse_x509_certificate(der) {
        // The outer copy of the algorithm is not signed.
        Ok(([], certificate)) if certificate.signature_algorithm == certificate.signature => Ok(certificate),
        _ => Err(Error::Certificate),
    }
}
