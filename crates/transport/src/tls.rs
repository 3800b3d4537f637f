//! The server's side of TLS. The choice of crypto library is made here.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring as provider};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::NoClientAuth;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::{Error, TrustedAuthorities, pem};

/// A certificate chain and the key that belongs to it.
#[derive(Debug)]
pub struct Identity(CertifiedKey);

impl Identity {
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Identity, Error> {
        let chain = pem::certificates(certificates)?;
        let key = signing_key(&pem::private_key(key)?)?;
        if key.public_key().as_deref() != Some(pem::parse(&chain[0])?.public_key().raw) {
            return Err(Error::Mismatch);
        }
        Ok(Identity(CertifiedKey::new(chain, key)))
    }
}

/// The algorithms for every TLS connection, from `ring`.
// rustls deprecates it for its lack of post-quantum key exchange, but aws-lc takes far longer to build.
#[allow(deprecated)]
pub fn crypto() -> Arc<CryptoProvider> {
    // The provider puts P-384 first, which makes a handshake several times as costly.
    let kx_groups = vec![provider::kx_group::X25519, provider::kx_group::SECP256R1, provider::kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..provider::default_provider() })
}

pub(crate) fn signing_key(key: &PrivateKeyDer<'_>) -> Result<Arc<dyn SigningKey>, Error> {
    provider::sign::any_supported_type(key).map_err(|_| Error::UnsupportedKey)
}

#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    /// With none, clients are not asked for a certificate.
    pub client_authorities: TrustedAuthorities,
    pub tls13_only: bool,
    pub http1_only: bool,
}

pub struct ServerTls {
    pub(crate) acceptor: TlsAcceptor,
    pub(crate) client_authorities: TrustedAuthorities,
}

impl ServerTls {
    pub fn new(identity: Identity, options: TlsOptions) -> Result<ServerTls, Error> {
        let TlsOptions { client_authorities, tls13_only, http1_only } = options;
        let provider = crypto();
        let verifier: Arc<dyn ClientCertVerifier> = if client_authorities.is_empty() {
            Arc::new(NoClientAuth)
        } else {
            let algorithms = provider.signature_verification_algorithms;
            Arc::new(ProofOfKey { authorities: client_authorities.names(), algorithms })
        };
        let versions: &[_] = if tls13_only { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.0)));
        config.alpn_protocols = (!http1_only).then(|| b"h2".into()).into_iter().chain([b"http/1.1".into()]).collect();
        // Kubernetes clients keep their connections and do not resume sessions.
        config.send_tls13_tickets = 0;
        Ok(ServerTls { acceptor: Arc::new(config).into(), client_authorities })
    }
}

/// Checks only that a client holds the key of the certificate that it presents. Whether that certificate
/// is trusted is settled after the handshake, so that a bad one gets a 401 and not a broken connection.
#[derive(Debug)]
struct ProofOfKey {
    authorities: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Proof = Result<HandshakeSignatureValid, rustls::Error>;

impl ClientCertVerifier for ProofOfKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.authorities
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Proof {
        let certificate = pem::parse(der).map_err(|_| CertificateError::BadEncoding)?;
        let key = &certificate.public_key().subject_public_key.data;
        // In TLS 1.2 a scheme does not fix the curve, so there may be several to try.
        (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .find_map(|algorithm| algorithm.verify_signature(key, message, signed.signature()).ok())
            .map(|()| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Proof {
        let certificate = pem::parse(der).map_err(|_| CertificateError::BadEncoding)?;
        let key = certificate.public_key().raw;
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
