use crate::Key;

/// How every encrypted record starts, here as in kube-apiserver's etcd.
pub const SEALED_PREFIX: &[u8] = b"k8s:enc:";

/// Encryption at rest, in front of a backend. Memory always holds objects in the clear.
pub trait Sealer: Send + Sync {
    /// Whether this collection's records are written encrypted.
    fn covers(&self, collection: &str) -> bool;

    /// The result starts with [`SEALED_PREFIX`].
    fn seal(&self, collection: &str, key: &Key, plain: &[u8]) -> Result<Vec<u8>, String>;

    /// Takes any stored record. A plain one comes back as it is, if the configuration allows it.
    fn open(&self, collection: &str, key: &Key, stored: &[u8]) -> Result<Vec<u8>, String>;

    /// Whether [`Sealer::seal`] would now protect this record otherwise, so that it should be written again.
    fn is_stale(&self, collection: &str, stored: &[u8]) -> bool;

    /// Changes whenever records may have become stale.
    fn epoch(&self) -> u64;
}
