//! Certificates, TLS, the HTTP listener and the clients for outgoing calls. Knows nothing of the API.
//!
//! Invariant: a [`Subject`] exists only for a certificate whose key signed the handshake and whose chain
//! leads to a trusted authority, and it is withheld once that chain expires (`tests/main.rs`).
//! Invariant: no error or log line holds key material.

mod authority;
mod client;
mod cork;
pub mod grpc;
mod identity;
mod incoming;
mod kubeconfig_webhook;
mod listener;
mod peer;
pub mod pem;
mod proxies;
mod retry;
mod tls;
mod trust;
mod tunnel;
mod verifier;
mod wakes;
mod webhook;

pub use authority::{Authority, KeyPairPem, generate_key};
pub use client::{CallError, Client, ClientBody, ClientTls, Trust, whole_body};
pub use identity::{ClientIdentity, Identity};
pub use incoming::Incoming;
pub use kubeconfig_webhook::KubeconfigWebhook;
pub use listener::{Settings, serve};
pub use peer::{ClientCertificate, Peer};
pub use proxies::Proxies;
pub use retry::retry_after;
pub use tls::{ServerTls, TlsOptions, crypto, is_supported_curve, is_supported_suite};
pub use trust::{Subject, TrustedAuthorities, Untrusted};
pub use verifier::Verifier;
pub use wakes::WhenWoken;
pub use webhook::Webhook;

/// What is wrong with a certificate or key. The caller knows which file it came from.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no PEM-encoded {0} was found")]
    Missing(&'static str),
    #[error("the PEM encoding is broken")]
    Pem,
    #[error("a certificate cannot be parsed")]
    Certificate,
    #[error("the key is not usable; RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, and Ed25519 are")]
    UnsupportedKey,
    #[error("the private key does not belong to the certificate")]
    Mismatch,
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}
