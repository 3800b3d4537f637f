//! Tokens of service accounts. One is good only while its account, and what it is bound to, still exist.

mod legacy;

use std::time::Duration;

pub use legacy::LAST_USED;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::time::{self, Timestamp};
use wherry_object::{Str, Value, format_str, value};
use wherry_store::Store;

use crate::jwt::{self, Keys, Token};
use crate::user::service_account_name;
use crate::{Authenticated, Cache, User, Verdict};

/// For clocks that differ, and for an object's last moments.
const LEEWAY_SECONDS: i64 = 60;
/// What the ServiceAccount plugin asks for, which marks a token that a pod may never read again.
const INJECTED_SECONDS: i64 = 3607;
const EXTENDED_SECONDS: i64 = 365 * 24 * 60 * 60;
/// Only what cannot change is remembered: a signature, and what one revision of an object says.
const MEMORY: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Default)]
pub struct TokenSettings {
    /// The first one issues. All are accepted.
    pub issuers: Vec<String>,
    /// This server's.
    pub audiences: Vec<String>,
    /// Zero for no limit.
    pub max_lifetime: Duration,
    pub extends_injected: bool,
    /// Whether a legacy token needs its Secret.
    pub looks_up_legacy: bool,
    pub jwks_uri: String,
}

pub struct ServiceAccountTokens {
    pub settings: TokenSettings,
    keys: Keys,
    store: Store,
    signed: Cache<Value>,
    holders: Cache<Holder>,
}

/// What a token needs to know of an object that it is bound to.
#[derive(Clone)]
struct Holder {
    uid: Str,
    deleted: Option<Timestamp>,
}

impl ServiceAccountTokens {
    pub fn new(keys: Keys, settings: TokenSettings, store: &Store) -> ServiceAccountTokens {
        ServiceAccountTokens {
            settings,
            keys,
            store: store.clone(),
            signed: Cache::default(),
            holders: Cache::default(),
        }
    }

    /// `holders` has the `namespace`, and the name and UID of the `serviceaccount` and of any `pod`, `secret` or `node`.
    pub fn issue(
        &self,
        id: &str,
        mut holders: Value,
        audiences: &Value,
        now: Timestamp,
        mut seconds: i64,
    ) -> Option<String> {
        let is_for_here = audiences.items().iter().all(|it| self.settings.audiences.iter().any(|own| own == it.text()));
        if self.settings.extends_injected && seconds == INJECTED_SECONDS && is_for_here && holders.get("pod").is_some()
        {
            holders.set("warnafter", now.as_second() + seconds);
            seconds = EXTENDED_SECONDS;
        }
        self.keys.sign(&value!({
            "iss": self.settings.issuers.first()?,
            "sub": service_account_name(holders["namespace"].text(), holders["serviceaccount"]["name"].text()),
            "aud": audiences,
            "iat": now.as_second(),
            "nbf": now.as_second(),
            "exp": now.as_second() + seconds,
            "jti": id,
            "kubernetes.io": holders,
        }))
    }

    /// The OpenID configuration, which exists only for an issuer that is an https URL.
    pub fn discovery_document(&self) -> Option<Value> {
        let issuer =
            self.settings.issuers.first().filter(|it| it.starts_with("https://") && !it.contains(['?', '#']))?;
        let algorithms = std::collections::BTreeSet::from_iter(self.keys.verifying.iter().map(|key| key.algorithm()));
        Some(value!({
            "issuer": issuer,
            "jwks_uri": &self.settings.jwks_uri,
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": Value::from_iter(algorithms),
        }))
    }

    pub fn key_set(&self) -> Value {
        value!({"keys": Value::from_iter(self.keys.verifying.iter().map(|key| key.to_jwk()))})
    }

    pub(crate) fn verify(&self, token: &str, wanted: &[&str], now: Timestamp) -> Verdict {
        let Some(claims) = self.signed_claims(token)? else { return Ok(None) };
        let named = jwt::texts(&claims["aud"]).ok_or("the token's audiences are malformed")?;
        let meant = if named.is_empty() { self.settings.audiences.iter().map(String::as_str).collect() } else { named };
        if !meant.iter().any(|audience| wanted.contains(audience)) {
            let [meant, wanted] = [&meant[..], wanted].map(|all| gofmt::slice(all.iter().map(|it| Quoted(it))));
            return Err(format!("token audiences {meant} is invalid for the target audiences {wanted}"));
        }
        let found = if claims["iss"] == legacy::ISSUER {
            self.verify_legacy(token, &claims, now)
        } else {
            self.verify_bound(&claims, now)
        };
        Ok(Some(Authenticated { audiences: meant.into_iter().map(Str::new).collect(), ..found? }))
    }

    fn signed_claims(&self, text: &str) -> Result<Option<Value>, String> {
        if let Some(claims) = self.signed.get(text.as_bytes()) {
            return Ok(Some(claims));
        }
        let is_ours = |issuer: &str| issuer == legacy::ISSUER || self.settings.issuers.iter().any(|own| own == issuer);
        let Some(token) = Token::parse(text).filter(|token| is_ours(token.claims["iss"].text())) else {
            return Ok(None);
        };
        if !token.is_signed_by(&self.keys.verifying) {
            return Err("the token is not signed by a service account key".into());
        }
        self.signed.insert(text.as_bytes(), token.claims.clone(), MEMORY);
        Ok(Some(token.claims))
    }

    fn verify_bound(&self, claims: &Value, now: Timestamp) -> Result<Authenticated, String> {
        if jwt::seconds(&claims["exp"]).is_none_or(|end| end < now.as_second() - LEEWAY_SECONDS) {
            return Err("service account token has expired".into());
        }
        if jwt::seconds(&claims["nbf"]).is_some_and(|start| start > now.as_second() + LEEWAY_SECONDS) {
            return Err("service account token is not valid yet".into());
        }
        let holders = &claims["kubernetes.io"];
        let (namespace, account) = (holders["namespace"].text(), &holders["serviceaccount"]);
        self.confirm("service account", "serviceaccounts", namespace, account, now)?;
        // A pod's token names its node only for information.
        let bindings = [("pod", "pods", namespace), ("secret", "secrets", namespace), ("node", "nodes", "")];
        if let Some((key, collection, namespace)) = bindings.into_iter().find(|(key, ..)| holders.get(key).is_some()) {
            self.confirm(key, collection, namespace, &holders[key], now)?;
        }
        let mut user =
            User { uid: account["uid"].text().into(), ..User::of_account(namespace, account["name"].text()) };
        let mut note = |key: &str, text: Option<Str>| {
            user.extra.extend(text.map(|text| (format_str!("authentication.kubernetes.io/{key}"), vec![text])));
        };
        note("credential-id", claims["jti"].as_str().map(|id| format_str!("JTI={id}")));
        for (holder, key) in [("pod", "name"), ("pod", "uid"), ("node", "name"), ("node", "uid")] {
            note(
                &format!("{holder}-{key}"),
                holders[holder][key].as_str().filter(|text| !text.is_empty()).map(Str::new),
            );
        }
        let overdue = holders["warnafter"].as_int().map(|due| now.as_second().saturating_sub(due)).filter(|it| *it > 0);
        let stale = overdue.map(|seconds| {
            let note = format!("subject: {}, seconds after warning threshold: {seconds}", user.name);
            ("authentication.k8s.io/stale-token", note)
        });
        Ok(Authenticated { annotations: Vec::from_iter(stale), ..user.into() })
    }

    fn confirm(
        &self,
        what: &str,
        collection: &str,
        namespace: &str,
        claimed: &Value,
        now: Timestamp,
    ) -> Result<(), String> {
        let (name, uid) = (claimed["name"].text(), claimed["uid"].text());
        let holder = self.holder(collection, namespace, name).ok_or_else(|| match collection {
            "serviceaccounts" => format!("serviceaccounts {} not found", Quoted(name)),
            _ => "service account token has been invalidated".into(),
        })?;
        if holder.uid != uid {
            return Err(format!("{what} UID ({}) does not match claim ({uid})", holder.uid));
        }
        match holder.deleted.is_some_and(|at| at.as_second() < now.as_second() - LEEWAY_SECONDS) {
            true => Err("service account token has been invalidated".into()),
            false => Ok(()),
        }
    }

    /// Keeps no tree, since every pod of a cluster may use its token.
    fn holder(&self, collection: &str, namespace: &str, name: &str) -> Option<Holder> {
        let stored = self.store.collection(collection).get(namespace, name)?;
        let version = format!("{collection}/{namespace}/{name}@{}", stored.revision());
        self.holders.get(version.as_bytes()).or_else(|| {
            let object = stored.parse();
            let deleted = time::parse_rfc3339(object.metadata()["deletionTimestamp"].text()).ok();
            let holder = Holder { uid: object.uid().into(), deleted };
            self.holders.insert(version.as_bytes(), holder.clone(), MEMORY);
            Some(holder)
        })
    }
}
