//! Tokens of service accounts. One is good only while its account, and what it is bound to, still exist.

use std::sync::Arc;

use wherry_object::time::{self, Timestamp};
use wherry_object::{Str, Value, format_str, value};
use wherry_store::Store;

use crate::User;
use crate::jwt::Keys;
use crate::user::service_account_name;

/// For clocks that differ, and for an object's last moments.
const LEEWAY_SECONDS: i64 = 60;

pub struct ServiceAccountTokens {
    pub keys: Keys,
    /// The first one issues. All are accepted, and all are audiences of this server.
    pub issuers: Vec<String>,
    pub store: Store,
}

impl ServiceAccountTokens {
    /// `holders` has the `namespace`, and the name and UID of the `serviceaccount` and of any `pod`, `secret` or `node`.
    pub fn issue(&self, id: &str, holders: Value, audiences: &Value, now: Timestamp, seconds: i64) -> Option<String> {
        self.keys.sign(&value!({
            "iss": self.issuers.first()?,
            "sub": service_account_name(holders["namespace"].text(), holders["serviceaccount"]["name"].text()),
            "aud": audiences,
            "iat": now.as_second(),
            "nbf": now.as_second(),
            "exp": now.as_second() + seconds,
            "jti": id,
            "kubernetes.io": holders,
        }))
    }

    /// The token's user, and those of the `wanted` audiences that it is meant for.
    pub(crate) fn verify(&self, token: &str, wanted: &[&str], now: Timestamp) -> Option<(Arc<User>, Vec<Str>)> {
        let claims = self.keys.verify(token)?;
        let is_current = (claims["nbf"].as_int()? - LEEWAY_SECONDS
            ..=claims["exp"].as_int()?.saturating_add(LEEWAY_SECONDS))
            .contains(&now.as_second());
        let is_meant =
            |audience: &&str| claims["aud"] == *audience || claims["aud"].items().iter().any(|it| it == audience);
        let audiences = Vec::from_iter(wanted.iter().copied().filter(is_meant).map(Str::new));
        let holders = &claims["kubernetes.io"];
        let (namespace, account) = (holders["namespace"].text(), holders.get("serviceaccount")?);
        // A pod's token names its node only for information.
        let bound = [("pod", "pods", namespace), ("secret", "secrets", namespace), ("node", "nodes", "")]
            .into_iter()
            .find(|(key, ..)| holders.get(key).is_some());
        let mut required = [("serviceaccount", "serviceaccounts", namespace)].into_iter().chain(bound);
        let is_valid = is_current
            && !audiences.is_empty()
            && self.issuers.iter().any(|issuer| claims["iss"] == issuer.as_str())
            && required.all(|(key, collection, namespace)| self.exists(collection, namespace, &holders[key], now));
        let groups = [Str::new_static("system:serviceaccounts"), format_str!("system:serviceaccounts:{namespace}")];
        let mut user = User {
            uid: account["uid"].text().into(),
            ..User::new(service_account_name(namespace, account["name"].text()), groups)
        };
        let mut note = |key: &str, text: Option<Str>| {
            user.extra.extend(text.map(|text| (format_str!("authentication.kubernetes.io/{key}"), vec![text])))
        };
        note("credential-id", claims["jti"].as_str().map(|id| format_str!("JTI={id}")));
        for (holder, key) in [("pod", "name"), ("pod", "uid"), ("node", "name"), ("node", "uid")] {
            note(
                &format!("{holder}-{key}"),
                holders[holder][key].as_str().filter(|text| !text.is_empty()).map(Str::new),
            );
        }
        is_valid.then(|| (Arc::new(user.authenticated()), audiences))
    }

    fn exists(&self, collection: &str, namespace: &str, reference: &Value, now: Timestamp) -> bool {
        self.store
            .collection(collection)
            .get(namespace, reference["name"].text())
            .map(|stored| stored.tree())
            .is_some_and(|object| {
                let deleted = time::parse_rfc3339(object.metadata()["deletionTimestamp"].text());
                reference["uid"] == object.uid()
                    && !deleted.is_ok_and(|at| at.as_second() < now.as_second() - LEEWAY_SECONDS)
            })
    }
}
