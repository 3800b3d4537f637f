//! The server's side of TLS. The choice of crypto library is made here.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring as provider};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::NoClientAuth;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::SigningKey;
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme, SupportedCipherSuite,
};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use crate::identity::ByServerName;
use crate::{Error, Identity, TrustedAuthorities, pem};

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

/// Takes a name from IANA's registry, or Go's older one for a ChaCha20 suite.
pub fn is_supported_suite(name: &str) -> bool {
    crypto().cipher_suites.iter().any(|suite| is_named(suite, name))
}

pub fn is_supported_curve(number: u16) -> bool {
    crypto().kx_groups.iter().any(|group| u16::from(group.name()) == number)
}

fn is_named(suite: &SupportedCipherSuite, name: &str) -> bool {
    let own = suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_");
    own == name || name.ends_with("POLY1305") && own.strip_suffix("_SHA256") == Some(name)
}

#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    /// With neither these nor `proxy_authorities`, clients are not asked for a certificate.
    pub client_authorities: TrustedAuthorities,
    /// For the certificates of front proxies.
    pub proxy_authorities: TrustedAuthorities,
    /// Further certificates, each for a host name, a wildcard or an address of this server. The first of a name counts.
    pub named: Vec<(String, Identity)>,
    /// The suites for TLS 1.2, or none for all. As in Go, those of TLS 1.3 are always on.
    pub cipher_suites: Vec<String>,
    /// The key exchanges by IANA's numbers, or none for all.
    pub curves: Vec<u16>,
    pub tls13_only: bool,
    pub http1_only: bool,
}

/// Clones share their settings.
#[derive(Clone)]
pub struct ServerTls(pub(crate) watch::Sender<Arc<Accepting>>);

pub(crate) struct Accepting {
    usual: TlsAcceptor,
    by_address: HashMap<IpAddr, TlsAcceptor>,
    pub client_authorities: TrustedAuthorities,
    pub proxy_authorities: TrustedAuthorities,
}

impl ServerTls {
    pub fn new(identity: Identity, options: TlsOptions) -> Result<ServerTls, Error> {
        Ok(ServerTls(watch::Sender::new(Arc::new(Accepting::new(identity, options)?))))
    }

    /// Holds for new connections. If the authorities change, those with a client certificate are asked to reconnect.
    pub fn replace(&self, identity: Identity, options: TlsOptions) -> Result<(), Error> {
        let next = Arc::new(Accepting::new(identity, options)?);
        self.0.send_if_modified(|current| {
            let earlier = std::mem::replace(current, next);
            (&earlier.client_authorities, &earlier.proxy_authorities)
                != (&current.client_authorities, &current.proxy_authorities)
        });
        Ok(())
    }
}

impl Accepting {
    fn new(identity: Identity, options: TlsOptions) -> Result<Accepting, Error> {
        let named = options.named.iter().rev().map(|(name, identity)| (name.to_lowercase(), identity.clone()));
        let named = Arc::new(HashMap::from_iter(named));
        let acceptor = |unnamed: &Identity| {
            acceptor(
                &options,
                ByServerName { named: named.clone(), unnamed: unnamed.clone(), fallback: identity.clone() },
            )
        };
        let addressed = named.iter().filter_map(|(name, identity)| Some((name.parse().ok()?, identity)));
        Ok(Accepting {
            usual: acceptor(&identity)?,
            by_address: addressed.map(|(address, it)| Ok((address, acceptor(it)?))).collect::<Result<_, Error>>()?,
            client_authorities: options.client_authorities,
            proxy_authorities: options.proxy_authorities,
        })
    }

    pub fn acceptor(&self, local: IpAddr) -> &TlsAcceptor {
        self.by_address.get(&local.to_canonical()).unwrap_or(&self.usual)
    }
}

fn acceptor(options: &TlsOptions, certificates: ByServerName) -> Result<TlsAcceptor, Error> {
    let mut provider = Arc::unwrap_or_clone(crypto());
    let chosen = &options.cipher_suites;
    provider.cipher_suites.retain(|suite| {
        suite.tls13().is_some() || chosen.is_empty() || chosen.iter().any(|name| is_named(suite, name))
    });
    provider.kx_groups.retain(|group| options.curves.is_empty() || options.curves.contains(&group.name().into()));
    let authorities = [options.client_authorities.names(), options.proxy_authorities.names()].concat();
    let verifier: Arc<dyn ClientCertVerifier> = if authorities.is_empty() {
        Arc::new(NoClientAuth)
    } else {
        Arc::new(ProofOfKey { authorities, algorithms: provider.signature_verification_algorithms })
    };
    let versions: &[_] = if options.tls13_only { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
    let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(versions)?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(Arc::new(certificates));
    config.alpn_protocols =
        (!options.http1_only).then(|| b"h2".into()).into_iter().chain([b"http/1.1".into()]).collect();
    // Kubernetes clients keep their connections and do not resume sessions.
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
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
