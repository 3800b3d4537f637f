use wherry_store::SEALED_PREFIX;

use crate::ciphers::Cipher;
use crate::kms::Plugin;

/// One way to store a record. The `prefix` says which, and under which key.
pub(crate) enum Provider {
    Identity,
    Local { prefix: String, cipher: Cipher },
    Kms { prefix: String, plugin: Box<Plugin> },
}

impl Provider {
    pub fn plugin(&self) -> Option<&Plugin> {
        if let Provider::Kms { plugin, .. } = self { Some(plugin) } else { None }
    }

    pub fn encrypt(&self, path: &str, plain: &[u8]) -> Result<Vec<u8>, String> {
        Ok(match self {
            Provider::Identity => plain.into(),
            Provider::Local { prefix, cipher } => [prefix.as_bytes(), &cipher.encrypt(path, plain)?].concat(),
            Provider::Kms { prefix, plugin } => [prefix.as_bytes(), &plugin.encrypt(path, plain)?].concat(),
        })
    }

    /// Nothing for another provider's record.
    pub fn decrypt(&self, path: &str, stored: &[u8]) -> Option<Result<Vec<u8>, String>> {
        let body = self.body(stored)?;
        Some(match self {
            Provider::Identity => Ok(body.into()),
            Provider::Local { prefix, cipher } => {
                cipher.decrypt(path, body).ok_or_else(|| format!("the key {prefix:?} does not fit it"))
            }
            Provider::Kms { plugin, .. } => plugin.decrypt(path, body),
        })
    }

    pub fn would_write(&self, stored: &[u8]) -> bool {
        self.body(stored).is_some_and(|body| self.plugin().is_none_or(|plugin| plugin.has_current_key(body)))
    }

    fn body<'a>(&self, stored: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Provider::Identity => Some(stored).filter(|stored| !stored.starts_with(SEALED_PREFIX)),
            Provider::Local { prefix, .. } | Provider::Kms { prefix, .. } => stored.strip_prefix(prefix.as_bytes()),
        }
    }
}
