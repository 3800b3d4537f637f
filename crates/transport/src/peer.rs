use std::any::Any;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::SystemTime;

use crate::{Subject, Untrusted};

/// The other end of a connection.
pub struct Peer {
    address: SocketAddr,
    certificate: Option<Result<Subject, Untrusted>>,
    memo: OnceLock<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificate<'a> {
    Absent,
    Verified(&'a Subject),
    Rejected(Untrusted),
}

impl Peer {
    /// `certificate` is the result of verifying the one that the client presented, if any.
    pub fn new(address: SocketAddr, certificate: Option<Result<Subject, Untrusted>>) -> Peer {
        Peer { address, certificate, memo: OnceLock::new() }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The chain was verified once, for the connection. Only its expiry is checked on each call.
    pub fn certificate(&self) -> ClientCertificate<'_> {
        match &self.certificate {
            None => ClientCertificate::Absent,
            Some(Ok(subject)) if SystemTime::now() <= subject.valid_until => ClientCertificate::Verified(subject),
            Some(Ok(_)) => ClientCertificate::Rejected(Untrusted::OutOfDate),
            Some(Err(reason)) => ClientCertificate::Rejected(*reason),
        }
    }

    /// A value that is made once for the connection. There is room for one type.
    pub fn memoized<T: Any + Clone + Send + Sync>(&self, make: impl Fn() -> T) -> T {
        self.memo.get_or_init(|| Box::new(make())).downcast_ref().cloned().unwrap_or_else(make)
    }
}
