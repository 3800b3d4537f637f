use async_trait::async_trait;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use wherry_cache::{Collection, Event, EventKind, Key, Object};
use wherry_cluster::resources::{SECRETS, SERVICE_ACCOUNTS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Str, Value, value};

use crate::{Setup, TokenSigner, done, survey_with};

const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";

/// Fills in each Secret that asks for a service account's token, and deletes it when the account goes.
pub(crate) struct TokenSecrets {
    secrets: Collection,
    sign_token: TokenSigner,
    root_ca: String,
}

fn key_if_token(secret: &Object) -> Option<Key> {
    (secret.field("type") == Some("kubernetes.io/service-account-token")).then(|| secret.key().clone())
}

impl TokenSecrets {
    pub fn new(setup: &Setup) -> TokenSecrets {
        let secrets = setup.runner.cluster.cache(&SECRETS);
        TokenSecrets { secrets, sign_token: setup.sign_token.clone(), root_ca: setup.root_ca.clone() }
    }

    fn filled(&self, mut secret: Value, account: &Value) -> Result<Value, Status> {
        let name = Str::new(secret.name());
        let data = secret.entry("data");
        if data["token"].is_zero() {
            let token = (self.sign_token)(account, &name);
            data.set("token", BASE64_STANDARD.encode(token.ok_or_else(|| Status::internal("cannot sign a token"))?));
        }
        if data["namespace"].is_zero() {
            data.set("namespace", BASE64_STANDARD.encode(account.namespace()));
        }
        data.set("ca.crt", BASE64_STANDARD.encode(&self.root_ca));
        secret.entry("metadata").entry("annotations").set(ACCOUNT_UID, account.uid());
        Ok(secret)
    }
}

#[async_trait]
impl Controller for TokenSecrets {
    type Key = Key;

    fn name(&self) -> &'static str {
        "tokens-controller"
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&SECRETS, &SERVICE_ACCOUNTS])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Key>) {
        survey_with(&self.secrets, queue, key_if_token);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(&SECRETS) {
            queue.extend(key_if_token(&event.object));
        } else if event.kind != EventKind::Modified {
            let (account, secrets) = (event.object.key(), self.secrets.snapshot());
            let neighbours = secrets.range(Some(&account.namespace), None);
            queue.extend(neighbours.filter_map(|it| key_if_token(it).filter(|_| it.mentions(&account.name))));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Some(secret) = client.cached(&SECRETS, key) else { return Ok(Progress::Done) };
        let annotation = |name: &str| secret.metadata()["annotations"][name].text();
        // Not from a cache, since the Secret of an account that it lacked would be deleted.
        let name = annotation(ACCOUNT_NAME);
        let accounts = client.cluster.latest(&SERVICE_ACCOUNTS, &key.namespace, Some(name)).await?;
        let account = accounts.get(&key.namespace, name).map(|account| account.parse());
        match account.filter(|account| ["", account.uid()].contains(&annotation(ACCOUNT_UID))) {
            Some(account) => match self.filled(secret.clone(), &account)? {
                filled if filled == secret => Ok(Progress::Done),
                filled => done(client.update(&SECRETS, filled).await),
            },
            // A manifest may list the Secret before its account, so one that was never filled in can wait.
            None if annotation(ACCOUNT_UID).is_empty() => Ok(Progress::Done),
            None => {
                let options = value!({"preconditions": {"uid": secret.uid()}});
                done(client.delete(&SECRETS, key.clone(), options).await)
            }
        }
    }
}
