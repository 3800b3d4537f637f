//! Encryption at rest, in the format that kube-apiserver keeps in etcd. Knows nothing of objects or backends.
//!
//! Invariant: what the reference encrypted can be read here (`tests/main.rs`).
//! Invariant: a key that was configured stays usable for reading until the server stops, so a reload loses nothing.
//! Invariant: no error holds a key or a record's contents.

mod ciphers;
mod config;
mod kms;
mod provider;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use config::EncryptionConfiguration;
use parking_lot::RwLock;
use provider::Provider;
use wherry_config::Problem;
use wherry_store::{Key, SEALED_PREFIX, Sealer};

/// The first provider writes, and all of them read.
struct Rule {
    resources: Vec<String>,
    providers: Vec<Provider>,
}

#[derive(Default)]
pub struct Encryption {
    /// The current configuration first, then the earlier ones.
    configurations: RwLock<Vec<Arc<[Rule]>>>,
    epoch: AtomicU64,
}

/// `pattern` is a resource such as `deployments.apps`, `*.apps`, `*.` for the core group, or `*.*`.
fn matches(pattern: &str, resource: &str) -> bool {
    let group = resource.split_once('.').map_or("", |(_, group)| group);
    pattern
        .strip_prefix("*.")
        .map_or(pattern.trim_end_matches('.') == resource, |wanted| wanted == "*" || wanted == group)
}

fn providers<'a>(rules: &'a [Rule], resource: &'a str) -> impl Iterator<Item = &'a Provider> {
    let resource = resource.strip_suffix(wherry_cache::HELD_SUFFIX).unwrap_or(resource);
    let applying = rules.iter().filter(|rule| rule.resources.iter().any(|pattern| matches(pattern, resource)));
    applying.flat_map(|rule| &rule.providers)
}

impl Encryption {
    /// Puts a configuration in force, unless it is wrong. Blocks while it talks to any KMS plugin.
    pub fn configure(&self, configuration: &EncryptionConfiguration) -> Result<(), Problem> {
        let rules = configuration.build()?;
        self.configurations.write().insert(0, rules.into());
        self.epoch.fetch_add(1, Relaxed);
        Ok(())
    }

    /// `path` is the record's key in etcd, to which the authenticated ciphers bind it.
    pub fn encrypt(&self, resource: &str, path: &str, plain: &[u8]) -> Result<Vec<u8>, String> {
        providers(&self.current(), resource).next().unwrap_or(&Provider::Identity).encrypt(path, plain)
    }

    pub fn decrypt(&self, resource: &str, path: &str, stored: &[u8]) -> Result<Vec<u8>, String> {
        let mut failure = None;
        for rules in self.configurations.read().clone() {
            let mut candidates = providers(&rules, resource).peekable();
            let unlisted = candidates.peek().is_none().then_some(&Provider::Identity);
            for provider in candidates.chain(unlisted) {
                match provider.decrypt(path, stored) {
                    Some(Ok(plain)) => return Ok(plain),
                    Some(Err(cause)) => failure = Some(cause),
                    None => {}
                }
            }
        }
        Err(failure.unwrap_or_else(|| match stored.strip_prefix(SEALED_PREFIX) {
            None => "it is not encrypted, and its providers do not include identity".into(),
            Some(rest) => {
                let label = Vec::from_iter(rest.split(|byte| *byte == b':').take(3).map(String::from_utf8_lossy));
                format!("its providers do not include the key {:?}", label.join(":"))
            }
        }))
    }

    /// Whether the configuration has a rule for the resource.
    pub fn names(&self, resource: &str) -> bool {
        providers(&self.current(), resource).next().is_some()
    }

    pub fn uses_kms(&self) -> bool {
        self.current().iter().flat_map(|rule| &rule.providers).any(|provider| provider.plugin().is_some())
    }

    /// Until this call, a failing KMS plugin of the current configuration is waited for far longer than its timeout.
    pub fn end_start(&self) {
        for plugin in self.current().iter().flat_map(|rule| &rule.providers).filter_map(Provider::plugin) {
            plugin.end_start();
        }
    }

    /// Asks each KMS plugin how it is, and follows its key if that has been rotated. Blocks meanwhile.
    pub fn poll_plugins(&self) -> Result<(), String> {
        for plugin in self.current().iter().flat_map(|rule| &rule.providers).filter_map(Provider::plugin) {
            self.epoch.fetch_add(plugin.follow_key()?.into(), Relaxed);
        }
        Ok(())
    }

    fn current(&self) -> Arc<[Rule]> {
        self.configurations.read().first().cloned().unwrap_or_default()
    }
}

fn path(collection: &str, key: &Key) -> String {
    format!("/registry/{collection}/{key}")
}

impl Sealer for Encryption {
    fn covers(&self, collection: &str) -> bool {
        providers(&self.current(), collection).next().is_some_and(|first| !matches!(first, Provider::Identity))
    }

    fn seal(&self, collection: &str, key: &Key, plain: &[u8]) -> Result<Vec<u8>, String> {
        let sealed = self.encrypt(collection, &path(collection, key), plain)?;
        if sealed.starts_with(SEALED_PREFIX) {
            Ok(sealed)
        } else {
            Err("the encryption configuration has just changed".into())
        }
    }

    fn open(&self, collection: &str, key: &Key, stored: &[u8]) -> Result<Vec<u8>, String> {
        self.decrypt(collection, &path(collection, key), stored)
    }

    fn is_stale(&self, collection: &str, stored: &[u8]) -> bool {
        !providers(&self.current(), collection).next().unwrap_or(&Provider::Identity).would_write(stored)
    }

    fn epoch(&self) -> u64 {
        self.epoch.load(Relaxed)
    }
}
