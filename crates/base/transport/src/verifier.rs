//! Verifies the servers that wherry calls.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::{crypto, pem};

/// The usual checks, and as in Go also a server whose own certificate is one of the authorities.
#[derive(Debug)]
pub struct Verifier {
    accepts_anyone: bool,
    usual: Option<Arc<WebPkiServerVerifier>>,
    roots: Vec<CertificateDer<'static>>,
}

impl Verifier {
    /// Checks only that the server holds the key of the certificate that it presents.
    pub fn accepting_anyone() -> Arc<Verifier> {
        Arc::new(Verifier { accepts_anyone: true, usual: None, roots: Vec::new() })
    }

    pub fn accepting_nobody() -> Arc<Verifier> {
        Arc::new(Verifier { accepts_anyone: false, usual: None, roots: Vec::new() })
    }

    pub fn new(roots: Vec<CertificateDer<'static>>) -> Result<Arc<Verifier>, String> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.clone());
        let usual = WebPkiServerVerifier::builder_with_provider(Arc::new(store), crypto()).build();
        Ok(Arc::new(Verifier {
            accepts_anyone: false,
            usual: Some(usual.map_err(|error| format!("unable to load root certificates: {error}"))?),
            roots,
        }))
    }
}

/// What the usual checks would ask of the certificate, but for its issuer.
fn may_serve(der: &[u8], now: UnixTime) -> bool {
    pem::parse(der).is_ok_and(|certificate| {
        let validity = certificate.validity();
        let is_current =
            (validity.not_before.timestamp()..=validity.not_after.timestamp()).contains(&(now.as_secs() as i64));
        let purposes = certificate.extended_key_usage();
        is_current && purposes.is_ok_and(|listed| listed.is_none_or(|it| it.value.any || it.value.server_auth))
    })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.accepts_anyone {
            return Ok(ServerCertVerified::assertion());
        }
        let usual = self.usual.as_ref().ok_or(rustls::CertificateError::UnknownIssuer)?;
        if self.roots.iter().any(|root| root == own) && may_serve(own, now) {
            return verify_server_name(&ParsedCertificate::try_from(own)?, name)
                .map(|()| ServerCertVerified::assertion());
        }
        usual.verify_server_cert(own, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, own, signed, &crypto().signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, own, signed, &crypto().signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        crypto().signature_verification_algorithms.supported_schemes()
    }
}
