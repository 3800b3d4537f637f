use base64::Engine;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, KeyPair, RsaKeyPair};
use wherry_object::{Value, json, value};

use super::{BASE64, PublicKey};

enum Private {
    Rsa(RsaKeyPair),
    Ecdsa(&'static str, EcdsaKeyPair),
}

/// One key that signs, and all that verify.
pub struct Keys {
    signing: Private,
    signing_id: String,
    pub verifying: Vec<PublicKey>,
}

impl Keys {
    /// `signing` is in PKCS #8, PKCS #1 or SEC1, and each of `verifying` a `SubjectPublicKeyInfo`, all as DER.
    pub fn new<'a>(signing: &[u8], verifying: impl Iterator<Item = &'a [u8]>) -> Result<Keys, &'static str> {
        let signing =
            Private::parse(signing).ok_or("the signing key must be RSA of 2048 to 4096 bits, P-256 or P-384")?;
        let public = match &signing {
            Private::Rsa(pair) => pair.public_key().as_ref(),
            Private::Ecdsa(_, pair) => pair.public_key().as_ref(),
        };
        let mut signing_id = String::new();
        let mut keys = Vec::<PublicKey>::new();
        for der in verifying {
            let key = PublicKey::from_der(der).ok_or("a verifying key must be RSA, P-256 or P-384")?;
            if der.ends_with(public) {
                signing_id.clone_from(&key.id);
            }
            if keys.iter().all(|known| known.id != key.id) {
                keys.push(key);
            }
        }
        Ok(Keys { signing, signing_id, verifying: keys })
    }

    pub fn sign(&self, claims: &Value) -> Option<String> {
        let algorithm = if let Private::Ecdsa(name, _) = &self.signing { name } else { "RS256" };
        let encode = |part: &Value| BASE64.encode(json::to_vec(part));
        let message = format!("{}.{}", encode(&value!({"alg": algorithm, "kid": &self.signing_id})), encode(claims));
        let signature = match &self.signing {
            Private::Ecdsa(_, pair) => pair.sign(&SystemRandom::new(), message.as_bytes()).ok()?.as_ref().to_vec(),
            Private::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
                    .ok()?;
                signature
            }
        };
        Some(format!("{message}.{}", BASE64.encode(signature)))
    }
}

impl Private {
    fn parse(der: &[u8]) -> Option<Private> {
        let curves = [
            ("ES256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING),
            ("ES384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING),
        ];
        let ecdsa = curves.into_iter().find_map(|(name, curve)| {
            let from_sec1 = || {
                let (private, public) = sec1_halves(der)?;
                EcdsaKeyPair::from_private_key_and_public_key(curve, private, public, &SystemRandom::new()).ok()
            };
            Some(Private::Ecdsa(
                name,
                EcdsaKeyPair::from_pkcs8(curve, der, &SystemRandom::new()).ok().or_else(from_sec1)?,
            ))
        });
        ecdsa.or_else(|| RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok().map(Private::Rsa))
    }
}

/// A SEC1 key is a version, the private scalar and the curve, and it ends with the public point.
fn sec1_halves(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let (_, key) = x509_parser::der_parser::parse_der(der).ok()?;
    let private = key.as_sequence().ok()?.get(1)?.as_slice().ok()?;
    Some((private, der.get(der.len().checked_sub(2 * private.len() + 1)?..)?))
}
