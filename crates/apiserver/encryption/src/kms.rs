//! KMS v2. The plugin encrypts one random seed, which each record carries, and a key for each record is derived from it.
//! So a write never waits for the plugin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prost::Message;
use ring::aead::{AES_256_GCM, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Prk};
use wherry_transport::grpc::{Channel, Endpoint};

use crate::ciphers::{Cipher, random};

/// The kind of secret that records have carried since Kubernetes 1.29. Before, it was the key itself.
const SEED: i32 = 1;
const SEED_BYTES: usize = 32;
/// How long a server that starts waits for a plugin, which often starts beside it.
const START_TIME: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// For this long after a failure, the records that need the same secret fail at once.
const FAILURE_KEPT: Duration = Duration::from_secs(1);

type Annotations = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Message)]
struct Envelope {
    #[prost(bytes, tag = 1)]
    data: Vec<u8>,
    #[prost(string, tag = 2)]
    key_id: String,
    #[prost(bytes, tag = 3)]
    sealed_secret: Vec<u8>,
    #[prost(btree_map = "string, bytes", tag = 4)]
    annotations: Annotations,
    #[prost(int32, tag = 5)]
    secret_kind: i32,
}

#[derive(Clone, Message)]
struct Status {
    #[prost(string, tag = 1)]
    version: String,
    #[prost(string, tag = 2)]
    health: String,
    #[prost(string, tag = 3)]
    key_id: String,
}

/// To encrypt, only the first two fields are set.
#[derive(Clone, Message)]
struct Request {
    #[prost(bytes, tag = 1)]
    text: Vec<u8>,
    #[prost(string, tag = 2)]
    uid: String,
    #[prost(string, tag = 3)]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = 4)]
    annotations: Annotations,
}

/// After decrypting, only the first field is set.
#[derive(Clone, Message)]
struct Answer {
    #[prost(bytes, tag = 1)]
    text: Vec<u8>,
    #[prost(string, tag = 2)]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = 3)]
    annotations: Annotations,
}

pub(crate) struct Plugin {
    name: String,
    endpoint: Endpoint,
    timeout: Duration,
    /// The seed for new records, and their envelope without its data.
    current: Mutex<Arc<(Vec<u8>, Envelope)>>,
    /// By their sealed form. There is one for each start of a server and each rotation that stored records stem from.
    secrets: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    /// When and why the plugin last failed to decrypt each of the others.
    failures: Mutex<HashMap<Vec<u8>, (Instant, String)>>,
    is_starting: AtomicBool,
}

fn derive(seed: &[u8], salt: &[u8]) -> Option<Cipher> {
    Some(UnboundKey::from(Prk::new_less_safe(HKDF_SHA256, seed).expand(&[salt], &AES_256_GCM).ok()?).into())
}

impl Plugin {
    pub fn new(name: &str, endpoint: Endpoint, timeout: Duration) -> Plugin {
        Plugin {
            name: name.into(),
            endpoint,
            timeout,
            current: Mutex::default(),
            secrets: Mutex::default(),
            failures: Mutex::default(),
            is_starting: true.into(),
        }
    }

    /// From now on, a failure is retried only within the plugin's timeout.
    pub fn end_start(&self) {
        self.is_starting.store(false, Relaxed);
    }

    /// Checks the plugin's health, and takes a new seed if its key has changed. Says whether it has.
    pub fn follow_key(&self) -> Result<bool, String> {
        self.insist(|| self.try_to_follow_key())
    }

    fn try_to_follow_key(&self) -> Result<bool, String> {
        let status: Status = self.call("Status", &())?;
        if status.health != "ok" || !["v2", "v2beta1"].contains(&&*status.version) || status.key_id.is_empty() {
            return Err(format!("the KMS plugin {} is not healthy: {status:?}", self.name));
        }
        if status.key_id == self.current.lock().1.key_id {
            return Ok(false);
        }
        let seed = random::<SEED_BYTES>()?.to_vec();
        let Answer { text, key_id, annotations } = self.call("Encrypt", &request(seed.clone())?)?;
        if text.is_empty() || key_id != status.key_id {
            return Err(format!("the KMS plugin {} did not encrypt with the key that it reports", self.name));
        }
        self.secrets.lock().insert(text.clone(), seed.clone());
        let envelope = Envelope { data: Vec::new(), key_id, sealed_secret: text, annotations, secret_kind: SEED };
        *self.current.lock() = Arc::new((seed, envelope));
        Ok(true)
    }

    pub fn encrypt(&self, path: &str, plain: &[u8]) -> Result<Vec<u8>, String> {
        let (current, salt) = (self.current.lock().clone(), random::<SEED_BYTES>()?);
        let sealed = derive(&current.0, &salt).ok_or("no key can be derived")?.encrypt(path, plain)?;
        Ok(Envelope { data: [&salt, &sealed[..]].concat(), ..current.1.clone() }.encode_to_vec())
    }

    pub fn decrypt(&self, path: &str, stored: &[u8]) -> Result<Vec<u8>, String> {
        let envelope = Envelope::decode(stored).map_err(|_| "its envelope is damaged")?;
        let secret = self.secret(&envelope)?;
        let open = || match envelope.secret_kind {
            SEED => {
                let (salt, sealed) = envelope.data.split_at_checked(SEED_BYTES)?;
                derive(&secret, salt)?.decrypt(path, sealed)
            }
            _ => Cipher::gcm(&secret).ok()?.decrypt(path, &envelope.data),
        };
        open().ok_or_else(|| format!("the key from the KMS plugin {} does not fit it", self.name))
    }

    pub fn has_current_key(&self, stored: &[u8]) -> bool {
        Envelope::decode(stored).is_ok_and(|envelope| envelope.key_id == self.current.lock().1.key_id)
    }

    fn secret(&self, envelope: &Envelope) -> Result<Vec<u8>, String> {
        if let Some(known) = self.secrets.lock().get(&envelope.sealed_secret) {
            return Ok(known.clone());
        }
        let (key_id, annotations) = (envelope.key_id.clone(), envelope.annotations.clone());
        let question = Request { key_id, annotations, ..request(envelope.sealed_secret.clone())? };
        let ask = || self.call::<Answer>("Decrypt", &question);
        let failure = self.failures.lock().get(&question.text).cloned();
        let answer = match failure {
            Some((at, cause)) if at.elapsed() < FAILURE_KEPT => return Err(cause),
            Some(_) => ask(),
            None => self.insist(ask),
        };
        match answer {
            Ok(answer) => {
                self.failures.lock().remove(&question.text);
                self.secrets.lock().insert(question.text, answer.text.clone());
                Ok(answer.text)
            }
            Err(cause) => {
                self.failures.lock().insert(question.text, (Instant::now(), cause.clone()));
                Err(cause)
            }
        }
    }

    fn insist<T>(&self, attempt: impl Fn() -> Result<T, String>) -> Result<T, String> {
        let is_starting = self.is_starting.load(Relaxed);
        let patience = if is_starting { self.timeout.max(START_TIME) } else { self.timeout };
        let began = Instant::now();
        let mut outcome = attempt();
        if let (Err(cause), true) = (&outcome, is_starting) {
            tracing::warn!(cause = ?cause, "waiting up to {patience:?} for a KMS plugin");
        }
        while outcome.is_err() && began.elapsed() < patience {
            std::thread::sleep(RETRY_PAUSE);
            outcome = attempt();
        }
        // One long wait is enough, however many records need the plugin.
        if outcome.is_err() {
            self.end_start();
        }
        outcome
    }

    /// On a thread of its own, since the store asks from threads that have no runtime and from those that must not nest one.
    fn call<T: Message + Default>(&self, method: &str, message: &impl Message) -> Result<T, String> {
        let (path, message) = (format!("/v2.KeyManagementService/{method}"), message.encode_to_vec());
        let exchange = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .map_err(|error| error.to_string())?;
            runtime.block_on(Channel::new(self.endpoint.clone()).call(&path, &message, self.timeout))
        };
        let answer =
            std::thread::scope(|scope| scope.spawn(exchange).join()).unwrap_or(Err("the call panicked".into()));
        let answer = answer.and_then(|bytes| T::decode(bytes).map_err(|error| error.to_string()));
        answer.map_err(|cause| format!("the KMS plugin {} failed at {method}: {cause}", self.name))
    }
}

fn request(text: Vec<u8>) -> Result<Request, String> {
    Ok(Request { text, uid: format!("{:032x}", u128::from_be_bytes(random()?)), ..Request::default() })
}
