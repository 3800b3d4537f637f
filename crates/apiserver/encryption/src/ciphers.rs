//! The three ciphers. Each puts its random nonce in front of what it encrypts.

use aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};

const FAILED: &str = "a record cannot be encrypted";

pub(crate) enum Cipher {
    Gcm(Box<LessSafeKey>),
    Cbc(Vec<u8>),
    Secretbox(XSalsa20Poly1305),
}

pub(crate) fn random<const LENGTH: usize>() -> Result<[u8; LENGTH], String> {
    let mut bytes = [0; LENGTH];
    SystemRandom::new().fill(&mut bytes).map_err(|_| "the system gives no random numbers")?;
    Ok(bytes)
}

/// Runs `$body` with `$aes` as the variant of AES that the key's length selects.
macro_rules! with_aes {
    ($key:expr, $aes:ident => $body:expr) => {
        match $key.len() {
            16 => {
                type $aes = Aes128;
                $body
            }
            24 => {
                type $aes = Aes192;
                $body
            }
            _ => {
                type $aes = Aes256;
                $body
            }
        }
    };
}

impl Cipher {
    pub fn gcm(key: &[u8]) -> Result<Cipher, &'static str> {
        let key = UnboundKey::new(if key.len() == 16 { &AES_128_GCM } else { &AES_256_GCM }, key);
        key.map(Cipher::from).map_err(|_| "must have 16 or 32 bytes")
    }

    pub fn cbc(key: &[u8]) -> Result<Cipher, &'static str> {
        matches!(key.len(), 16 | 24 | 32).then(|| Cipher::Cbc(key.into())).ok_or("must have 16, 24 or 32 bytes")
    }

    pub fn secretbox(key: &[u8]) -> Result<Cipher, &'static str> {
        XSalsa20Poly1305::new_from_slice(key).map(Cipher::Secretbox).map_err(|_| "must have 32 bytes")
    }

    /// Only GCM binds the record to its `path`.
    pub fn encrypt(&self, path: &str, plain: &[u8]) -> Result<Vec<u8>, String> {
        Ok(match self {
            Cipher::Gcm(key) => {
                let (nonce, mut sealed) = (random()?, plain.to_vec());
                key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(path), &mut sealed)
                    .map_err(|_| FAILED)?;
                [&nonce, &sealed[..]].concat()
            }
            Cipher::Cbc(key) => {
                let start = random::<16>()?;
                let sealed = with_aes!(key, Aes => {
                    cbc::Encryptor::<Aes>::new_from_slices(key, &start).map_err(|_| FAILED)?.encrypt_padded_vec::<Pkcs7>(plain)
                });
                [&start, &sealed[..]].concat()
            }
            Cipher::Secretbox(key) => {
                let nonce = random::<24>()?;
                [&nonce, &key.encrypt(&nonce.into(), plain).map_err(|_| FAILED)?[..]].concat()
            }
        })
    }

    pub fn decrypt(&self, path: &str, stored: &[u8]) -> Option<Vec<u8>> {
        match self {
            Cipher::Gcm(key) => {
                let (nonce, sealed) = stored.split_first_chunk()?;
                let mut buffer = sealed.to_vec();
                let length =
                    key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(path), &mut buffer).ok()?.len();
                buffer.truncate(length);
                Some(buffer)
            }
            Cipher::Cbc(key) => {
                let (start, sealed) = stored.split_first_chunk::<16>()?;
                with_aes!(key, Aes => cbc::Decryptor::<Aes>::new_from_slices(key, start).ok()?.decrypt_padded_vec::<Pkcs7>(sealed).ok())
            }
            Cipher::Secretbox(key) => {
                let (nonce, sealed) = stored.split_first_chunk::<24>()?;
                key.decrypt(&(*nonce).into(), sealed).ok()
            }
        }
    }
}

impl From<UnboundKey> for Cipher {
    fn from(key: UnboundKey) -> Cipher {
        Cipher::Gcm(Box::new(LessSafeKey::new(key)))
    }
}
