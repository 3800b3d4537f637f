//! Certificates with their keys, and the choice among them.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;

use crate::tls::signing_key;
use crate::{Error, pem};

/// A certificate chain and the key that belongs to it.
#[derive(Clone, Debug)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Identity, Error> {
        let chain = pem::certificates(certificates)?;
        let key = signing_key(&pem::private_key(key)?)?;
        if key.public_key().as_deref() != Some(pem::parse(&chain[0])?.public_key().raw) {
            return Err(Error::Mismatch);
        }
        Ok(Identity(Arc::new(CertifiedKey::new(chain, key))))
    }

    /// The host names that the certificate is for: its alternative names, and its common name unless that is an address.
    pub fn names(&self) -> Vec<String> {
        let Ok(leaf) = pem::parse(&self.0.cert[0]) else { return Vec::new() };
        let alternatives = leaf.subject_alternative_name().ok().flatten();
        let alternatives = alternatives.iter().flat_map(|it| &it.value.general_names).filter_map(|name| match name {
            GeneralName::DNSName(name) => Some(*name),
            _ => None,
        });
        let common = leaf.subject().iter_common_name().filter_map(|name| name.as_str().ok());
        common.filter(|name| name.parse::<IpAddr>().is_err()).chain(alternatives).map(String::from).collect()
    }
}

impl From<Arc<CertifiedKey>> for Identity {
    fn from(key: Arc<CertifiedKey>) -> Identity {
        Identity(key)
    }
}

/// Picks a serving certificate by the name that the client asks for.
#[derive(Debug)]
pub(crate) struct ByServerName {
    pub named: Arc<HashMap<String, Identity>>,
    /// For a client that sends no name, as one that dials an address does.
    pub unnamed: Identity,
    pub fallback: Identity,
}

impl ResolvesServerCert for ByServerName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let Some(name) = hello.server_name() else { return Some(self.unnamed.0.clone()) };
        let by_wildcard = || self.named.get(&format!("*.{}", name.split_once('.')?.1));
        Some(self.named.get(name).or_else(by_wildcard).unwrap_or(&self.fallback).0.clone())
    }
}

/// What wherry presents to other servers. Clones share it, so a replacement reaches every new connection.
#[derive(Clone, Debug)]
pub struct ClientIdentity(Arc<ArcSwap<CertifiedKey>>);

impl ClientIdentity {
    pub fn new(identity: Identity) -> ClientIdentity {
        ClientIdentity(Arc::new(ArcSwap::new(identity.0)))
    }

    pub fn replace(&self, identity: Identity) {
        self.0.store(identity.0);
    }
}

impl ResolvesClientCert for ClientIdentity {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }

    fn has_certs(&self) -> bool {
        true
    }
}
