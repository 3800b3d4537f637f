//! What surrounds a scenario's server: its files, keys and webhooks, and the values that `${name.path}` stands for.

use std::collections::HashMap;
use std::path::Path;

use regex::{Captures, Regex};
use tempfile::TempDir;
use wherry_auth::jwt::Keys;
use wherry_object::{Value, value, yaml};
use wherry_schema::encode_bytes;
use wherry_transport::{Authority, KeyPairPem, TrustedAuthorities, generate_key, pem};

use super::answer::at;
use super::webhooks::Webhooks;

pub struct Stage {
    pub webhooks: Option<Webhooks>,
    pub certificates: HashMap<String, KeyPairPem>,
    signer: String,
    kept: HashMap<String, Value>,
    reference: Regex,
    folder: TempDir,
}

/// The `signing` key signs, and names itself as `known`, which verifies.
fn keys(signing: &str, known: &str) -> Keys {
    let public = pem::public_keys(known.as_bytes()).unwrap();
    Keys::new(pem::private_key(signing.as_bytes()).unwrap().secret_der(), public.iter().map(AsRef::as_ref)).unwrap()
}

impl Stage {
    pub fn set(scenario: &Value) -> Stage {
        let mut stage = Stage {
            webhooks: None,
            certificates: HashMap::new(),
            signer: generate_key().unwrap(),
            kept: HashMap::new(),
            reference: Regex::new(r"\$\{(\w+)\.?([^}]*)\}").unwrap(),
            folder: TempDir::new().unwrap(),
        };
        stage.keep("files", stage.folder().to_str().unwrap().into());
        stage.keep("signer", keys(&stage.signer, &stage.signer).verifying[0].to_jwk());
        stage.write("signer.pub", &rcgen::KeyPair::from_pem(&stage.signer).unwrap().public_key_pem());
        let trusted = stage.issue_certificates(&scenario["certificates"]);
        if let Some(behaviours) = scenario.get("webhooks") {
            let webhooks = Webhooks::start(trusted, |address| {
                stage.keep("webhooks", address.clone());
                stage.fill_in(behaviours)
            });
            stage.webhooks = Some(webhooks);
        }
        for (name, contents) in scenario["files"].entries() {
            let contents = stage.fill_in(contents);
            stage.write(name, &contents.as_str().map_or_else(|| yaml::to_string(&contents), String::from));
        }
        stage
    }

    fn issue_certificates(&mut self, authorities: &Value) -> TrustedAuthorities {
        let mut trusted = TrustedAuthorities::default();
        for (name, holders) in authorities.entries() {
            let authority = Authority::generate(name).unwrap();
            self.write(&format!("{name}.crt"), &authority.pem().certificate);
            trusted.add_pem(authority.pem().certificate.as_bytes()).unwrap();
            for (user, group) in holders.entries() {
                let pair = authority.issue_client(user, group.text()).unwrap();
                self.write(&format!("{user}.crt"), &pair.certificate);
                self.write(&format!("{user}.key"), &pair.key);
                self.certificates.insert(user.to_string(), pair);
            }
        }
        trusted
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Nothing for a file that is not there.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder().join(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        let fresh = self.folder().join("fresh");
        std::fs::write(&fresh, text).unwrap();
        std::fs::rename(fresh, self.folder().join(name)).unwrap();
    }

    /// A token as its `text` and its `base64`. A forged one is signed by a key that nobody knows.
    pub fn sign(&self, claims: &Value, is_forged: bool) -> Value {
        let signing = if is_forged { generate_key().unwrap() } else { self.signer.clone() };
        let token = keys(&signing, &self.signer).sign(claims).unwrap();
        let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", token.split('.').nth(1).unwrap());
        value!({"base64": encode_bytes(token.as_bytes()), "text": token, "unsigned": unsigned})
    }

    /// The name of the step whose answer has this UID.
    pub fn owner_of(&self, uid: &str) -> Option<&str> {
        self.kept
            .iter()
            .find(|(name, kept)| !name.is_empty() && !uid.is_empty() && kept.uid() == uid)
            .map(|(name, _)| name.as_str())
    }

    pub fn keep(&mut self, name: &str, value: Value) {
        self.kept.insert(name.into(), value);
    }

    pub fn fill_in(&self, value: &Value) -> Value {
        substitute(value, &self.reference, &self.kept)
    }
}

/// Fills in `${name.path}` from earlier answers. Standing alone in a string, it keeps its type.
fn substitute(value: &Value, reference: &Regex, kept: &HashMap<String, Value>) -> Value {
    let look_up = |found: &Captures<'_>| {
        at(kept.get(&found[1]).unwrap_or_else(|| panic!("no step is named {}", &found[1])), &found[2])
    };
    match value {
        Value::List(items) => items.iter().map(|item| substitute(item, reference, kept)).collect(),
        Value::Map(map) => {
            Value::Map(map.iter().map(|(key, it)| (key.clone(), substitute(it, reference, kept))).collect())
        }
        Value::String(text) => match reference.captures(text) {
            Some(found) if found[0] == **text => look_up(&found),
            _ => Value::from(&*reference.replace_all(text, |found: &Captures<'_>| match look_up(found) {
                Value::String(text) => text.to_string(),
                other => other.to_string(),
            })),
        },
        other => other.clone(),
    }
}
