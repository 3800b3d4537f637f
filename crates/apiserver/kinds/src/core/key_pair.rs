//! Whether a TLS Secret would load, with the words of Go's `crypto/tls` for why not.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::prelude::gofmt;

pub(super) fn check(certificate: &[u8], key: &[u8]) -> Result<(), String> {
    let (certificate_blocks, key_blocks) = (block_types(certificate), block_types(key));
    let is_key = |block: &String| block == "PRIVATE KEY" || block.ends_with(" PRIVATE KEY");
    match &certificate_blocks[..] {
        blocks if blocks.iter().any(|block| block == "CERTIFICATE") => {}
        [] => return Err("tls: failed to find any PEM data in certificate input".into()),
        [only] if is_key(only) => {
            return Err("tls: failed to find certificate PEM data in certificate input, but did find a private key; PEM inputs may have been switched".into());
        }
        others => {
            return Err(format!(
                "tls: failed to find \"CERTIFICATE\" PEM block in certificate input after skipping PEM blocks of the following types: {}",
                gofmt::slice(others)
            ));
        }
    }
    match &key_blocks[..] {
        blocks if blocks.iter().any(is_key) => {}
        [] => return Err("tls: failed to find any PEM data in key input".into()),
        [only] if only == "CERTIFICATE" => {
            return Err("tls: found a certificate rather than a key in the PEM for the private key".into());
        }
        others => {
            return Err(format!(
                "tls: failed to find PEM block with type ending in \"PRIVATE KEY\" in key input after skipping PEM blocks of the following types: {}",
                gofmt::slice(others)
            ));
        }
    }
    let certificate =
        CertificateDer::from_pem_slice(certificate).ok().filter(|der| x509_parser::parse_x509_certificate(der).is_ok());
    let certificate = certificate.ok_or("x509: malformed certificate")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "tls: failed to parse private key")?;
    // A key that our library cannot load, such as one on P-521, may still be good.
    let Ok(key) = rustls::crypto::ring::sign::any_supported_type(&key) else { return Ok(()) };
    match CertifiedKey::new(vec![certificate], key).keys_match() {
        Err(rustls::Error::InconsistentKeys(_)) => Err("tls: private key does not match public key".into()),
        _ => Ok(()),
    }
}

fn block_types(pem: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(pem);
    text.lines()
        .filter_map(|line| line.trim_end().strip_prefix("-----END ")?.strip_suffix("-----"))
        .map(String::from)
        .collect()
}
