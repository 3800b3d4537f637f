//! Trusted roots from TUF repositories.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use parking_lot::Mutex;
use sigstore_trust_root::{SigstoreInstance, TRUSTED_ROOT_TARGET};
use sigstore_tuf::transport::FetchFuture;
use sigstore_tuf::{Error, MemoryStore, Repository, Updater, UpdaterConfig};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use wherry_object::time::Timestamp;
use wherry_object::value;
use wherry_transport::Client;

use crate::{Checked, Failure, Server, TrustRoot, describe, key_of, unbase64};

/// For this long a repository is not asked again.
const FRESHNESS: Duration = Duration::from_secs(3600);
const RETRY_PAUSE: Duration = Duration::from_secs(60);
/// How long a refresh may take while there is an earlier root to go on with.
const PATIENCE: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;
const MAX_REPOSITORIES: usize = 16;

/// What is empty is as for Sigstore's public service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TufRepository {
    pub mirror: String,
    /// A file or a URL with the first `root.json`.
    pub root_path: String,
    /// That `root.json` in base64.
    pub root_data: String,
}

/// How a repository is reached, which depends on who has named it.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// Whoever runs the program may name any URL, also a `file://`.
    Operator(&'a Client),
    /// A policy is held to the rules for its other calls.
    Policy { server: &'a dyn Server, namespace: &'a str },
}

impl Route<'_> {
    /// None if there is no such file.
    async fn get(self, url: &str) -> Result<Option<Bytes>, String> {
        let answer = match self {
            Route::Policy { server, .. } => server.download(url, MAX_BYTES).await?,
            Route::Operator(client) => {
                if let Some(path) = url.strip_prefix("file://") {
                    return read_file(path);
                }
                let request = Request::get(url).body(Bytes::new()).map_err(|cause| cause.to_string())?;
                client.fetch(request, MAX_BYTES, TIMEOUT).await?
            }
        };
        match answer.status().as_u16() {
            200 => Ok(Some(answer.into_body())),
            // Buckets answer 403 for what they do not have.
            403 | 404 => Ok(None),
            _ => Err(format!("HTTP {}", answer.status())),
        }
    }

    fn namespace(&self) -> &str {
        match self {
            Route::Operator(_) => "",
            Route::Policy { namespace, .. } => namespace,
        }
    }
}

fn read_file(path: &str) -> Result<Option<Bytes>, String> {
    match std::fs::metadata(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() || !(1..=MAX_BYTES as u64).contains(&found.len()) => {
            Err(format!("{path} is not a file of up to 1 MiB"))
        }
        _ => std::fs::read(path).map(|bytes| Some(bytes.into())).map_err(|cause| format!("{path}: {cause}")),
    }
}

#[derive(Default)]
struct Known {
    /// The metadata last verified, below whose versions the repository may not fall.
    store: Arc<MemoryStore>,
    current: Option<Current>,
}

struct Current {
    root: TrustRoot,
    /// That of the repository's timestamp.
    expires: Timestamp,
    next_refresh: Instant,
}

type Shared = Arc<tokio::sync::Mutex<Known>>;

/// By repository and by the namespace of the policy.
#[derive(Default)]
pub struct TufRoots(Mutex<HashMap<Vec<u8>, (Shared, bool)>>);

impl TufRoots {
    /// While a repository is away, its last root counts until its metadata expires.
    pub async fn get(&self, repository: &TufRepository, route: Route<'_>) -> Checked<TrustRoot> {
        let known = self.entry(repository, route);
        let mut known = known.lock().await;
        let Known { store, current } = &mut *known;
        let refreshing = repository.refresh(store.clone(), route);
        match current.as_mut().filter(|it| it.expires > Timestamp::now()) {
            Some(last) if Instant::now() < last.next_refresh => Ok(last.root.clone()),
            Some(last) => {
                last.next_refresh = Instant::now() + RETRY_PAUSE;
                match tokio::time::timeout(PATIENCE, refreshing).await {
                    Ok(Ok(newer)) => *last = newer,
                    Ok(Err(cause)) => tracing::warn!("{cause}"),
                    Err(_) => tracing::warn!("a TUF repository took over {PATIENCE:?}"),
                }
                Ok(last.root.clone())
            }
            None => Ok(current.insert(refreshing.await.map_err(Failure::Unreachable)?).root.clone()),
        }
    }

    fn entry(&self, repository: &TufRepository, route: Route<'_>) -> Shared {
        let TufRepository { mirror, root_path, root_data } = repository;
        let is_operators = matches!(route, Route::Operator(_));
        let key = key_of(&value!([mirror, root_path, root_data, is_operators, route.namespace()]));
        let mut all = self.0.lock();
        if all.len() >= MAX_REPOSITORIES && !all.contains_key(&key) {
            all.retain(|_, (_, is_operators)| *is_operators);
        }
        all.entry(key).or_insert_with(|| (Shared::default(), is_operators)).0.clone()
    }
}

impl TufRepository {
    fn mirror(&self) -> &str {
        match self.mirror.trim().trim_end_matches('/') {
            "" => SigstoreInstance::PublicGood.tuf_url(),
            own => own,
        }
    }

    async fn first_root(&self, route: Route<'_>) -> Result<Bytes, String> {
        let found = match self.root_path.as_str() {
            "" if self.root_data.is_empty() => Some(SigstoreInstance::PublicGood.tuf_root().into()),
            "" => Some(unbase64(&self.root_data.as_str().into()).map_err(|_| "its root is not in base64")?.into()),
            url if url.contains("://") => route.get(url).await?,
            _ if !route.namespace().is_empty() => {
                return Err("a namespaced policy reads no file of the server: give root.data".into());
            }
            path => read_file(path)?,
        };
        found.ok_or_else(|| format!("there is no {}", self.root_path))
    }

    async fn refresh(&self, store: Arc<MemoryStore>, route: Route<'_>) -> Result<Current, String> {
        let (requests, mut received) = mpsc::unbounded_channel::<Download>();
        let updating = async {
            // The parser's errors can quote the file.
            let updater = Updater::new(Relay(requests), &self.first_root(route).await?);
            let updater = updater.map_err(|_| "its root is no root.json that is signed by its own keys")?;
            let mut limits = UpdaterConfig::default();
            limits.root_max_length = 64 << 10;
            limits.max_delegations = 4;
            let mut updater = updater.with_config(limits).with_store(store);
            updater.refresh(Timestamp::now()).await.map_err(|cause| cause.to_string())?;
            let target = updater.get_target(TRUSTED_ROOT_TARGET, Timestamp::now()).await;
            let root = TrustRoot::parse(&target.map_err(|cause| describe(&cause))?)?;
            let expires = updater.trusted().timestamp().map(|it| it.expires).unwrap_or_default();
            Ok(Current { root, expires, next_refresh: Instant::now() + FRESHNESS })
        };
        let downloading = async {
            while let Some((path, reply)) = received.recv().await {
                _ = reply.send(route.get(&format!("{}/{path}", self.mirror())).await);
            }
            std::future::pending().await
        };
        let outcome: Result<Current, String> = tokio::select! { it = updating => it, it = downloading => it };
        outcome
            .map_err(|cause| format!("cannot get the trusted root from the TUF repository {}: {cause}", self.mirror()))
    }
}

/// A path below the mirror, and where its contents go.
type Download = (String, oneshot::Sender<Result<Option<Bytes>, String>>);

/// An [`Updater`] owns its transport, while a [`Route`] is only borrowed from the request.
struct Relay(mpsc::UnboundedSender<Download>);

impl Relay {
    fn fetch(&self, path: String, max_length: u64) -> FetchFuture<'_> {
        Box::pin(async move {
            let (reply, answer) = oneshot::channel();
            _ = self.0.send((path.clone(), reply));
            match answer.await.map_err(|_| Error::transport("cancelled"))?.map_err(Error::transport)? {
                Some(bytes) if bytes.len() as u64 > max_length => Err(Error::transport(format!("{path} is too long"))),
                found => Ok(found.map(Vec::from)),
            }
        })
    }
}

impl Repository for Relay {
    fn fetch_metadata<'a>(&'a self, name: &'a str, max_length: u64) -> FetchFuture<'a> {
        self.fetch(name.into(), max_length)
    }

    fn fetch_target<'a>(&'a self, path: &'a str, max_length: u64) -> FetchFuture<'a> {
        self.fetch(format!("targets/{path}"), max_length)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use data_encoding::HEXLOWER;
    use ring::signature::{Ed25519KeyPair, KeyPair};
    use wherry_object::Value;
    use wherry_transport::ClientTls;

    use super::*;

    /// Its trusted root has the version as its `note`.
    fn publish(folder: &Path, version: i64) {
        let key = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
        let write = |role: &str, version: i64, mut signed: Value| {
            signed.set("_type", role);
            signed.set("spec_version", "1.0.0");
            signed.set("version", version);
            signed.set("expires", "2999-01-01T00:00:00Z");
            let signature = HEXLOWER.encode(key.sign(signed.to_string().as_bytes()).as_ref());
            let file = value!({"signed": signed, "signatures": [{"keyid": "k", "sig": signature}]});
            std::fs::write(folder.join(format!("{role}.json")), file.to_string()).unwrap();
        };
        let public = HEXLOWER.encode(key.public_key().as_ref());
        let keys = value!({"k": {"keytype": "ed25519", "scheme": "ed25519", "keyval": {"public": public}}});
        let role = value!({"keyids": ["k"], "threshold": 1});
        let roles = value!({"root": &role, "timestamp": &role, "snapshot": &role, "targets": &role});
        write("root", 1, value!({"keys": keys, "roles": roles, "consistent_snapshot": false}));
        write("timestamp", version, value!({"meta": {"snapshot.json": {"version": version}}}));
        write("snapshot", version, value!({"meta": {"targets.json": {"version": version}}}));
        let target = value!({"mediaType": "application/vnd.dev.sigstore.trustedroot", "note": version}).to_string();
        let hash = HEXLOWER.encode(&crate::sha256(target.as_bytes()));
        let listed = value!({"length": target.len() as i64, "hashes": {"sha256": hash}});
        write("targets", version, value!({"targets": {"trusted_root.json": listed}}));
        std::fs::create_dir_all(folder.join("targets")).unwrap();
        std::fs::write(folder.join("targets/trusted_root.json"), target).unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn a_root_follows_its_repository_forwards_only_and_outlasts_it() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        let repository = TufRepository {
            mirror: format!("file://{}", folder.display()),
            root_path: folder.join("root.json").display().to_string(),
            ..TufRepository::default()
        };
        let roots = TufRoots::default();
        let client = Client::new(ClientTls::default());
        let version_after = async |pause| {
            tokio::time::advance(pause).await;
            roots.get(&repository, Route::Operator(&client)).await.unwrap().0["note"].as_int()
        };
        publish(folder, 1);
        assert_eq!(version_after(Duration::ZERO).await, Some(1));
        publish(folder, 2);
        assert_eq!(version_after(RETRY_PAUSE).await, Some(1));
        assert_eq!(version_after(FRESHNESS).await, Some(2));
        publish(folder, 1);
        assert_eq!(version_after(FRESHNESS).await, Some(2));
        std::fs::remove_file(folder.join("timestamp.json")).unwrap();
        assert_eq!(version_after(FRESHNESS).await, Some(2));
        publish(folder, 3);
        assert_eq!(version_after(RETRY_PAUSE).await, Some(3));
    }
}
