use std::any::Any;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::SystemTime;

use tokio::sync::Notify;

use crate::{Subject, Untrusted};

/// The other end of a connection.
pub struct Peer {
    address: SocketAddr,
    certificate: Option<Result<Subject, Untrusted>>,
    /// The subject of the same certificate, if a front proxy's authority vouches for it.
    pub(crate) proxy: Option<Subject>,
    pub(crate) dismissed: Notify,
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
        Peer { address, certificate, proxy: None, dismissed: Notify::new(), memo: OnceLock::new() }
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

    pub fn front_proxy(&self) -> Option<&Subject> {
        self.proxy.as_ref().filter(|subject| SystemTime::now() <= subject.valid_until)
    }

    /// Asks the client to send further requests over a new connection. Those under way go on.
    pub fn dismiss(&self) {
        self.dismissed.notify_one();
    }

    /// A value that is made once for the connection. There is room for one type.
    pub fn memoized<T: Any + Clone + Send + Sync>(&self, make: impl Fn() -> T) -> T {
        self.memo.get_or_init(|| Box::new(make())).downcast_ref().cloned().unwrap_or_else(make)
    }
}
