//! The tokens with which nodes join: `ID.SECRET`, each described by a Secret in `kube-system`.

use std::collections::BTreeSet;

use async_trait::async_trait;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, format_str};
use wherry_store::{Collection, Store};

use crate::authenticator::{are_equal, secret_field};
use crate::{Authenticated, User, Verdict, VerifyToken};

const GROUP: &str = "system:bootstrappers";

pub struct BootstrapTokens(Collection);

impl BootstrapTokens {
    pub fn new(store: &Store) -> BootstrapTokens {
        BootstrapTokens(store.collection("secrets"))
    }

    fn user(&self, token: &str) -> Option<User> {
        let is_part = |text: &str, length| text.len() == length && text.bytes().all(is_lower_alphanumeric);
        let (id, password) = token.split_once('.').filter(|(id, password)| is_part(id, 6) && is_part(password, 16))?;
        let secret = self.0.get("kube-system", &format!("bootstrap-token-{id}"))?.parse();
        let field = |name| secret_field(&secret, name);
        let expiration = field("expiration");
        let is_valid = secret["type"] == "bootstrap.kubernetes.io/token"
            && !secret.is_deleting()
            && are_equal(&field("token-secret"), password)
            && field("token-id") == id
            && field("usage-bootstrap-authentication") == "true"
            && (expiration.is_empty() || time::parse_rfc3339(&expiration).is_ok_and(|at| Timestamp::now() <= at));
        is_valid.then_some(User::new(format_str!("system:bootstrap:{id}"), groups(&secret)?))
    }
}

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Nothing if the Secret claims a group outside those of bootstrappers.
fn groups(secret: &Value) -> Option<BTreeSet<String>> {
    let is_allowed = |group: &str| {
        let own = group.strip_prefix(GROUP).and_then(|rest| rest.strip_prefix(':')).unwrap_or_default().as_bytes();
        own.len() <= 256
            && own.last().is_some_and(|last| is_lower_alphanumeric(*last))
            && own.iter().all(|byte| is_lower_alphanumeric(*byte) || b":-".contains(byte))
    };
    let extra = secret_field(secret, "auth-extra-groups");
    let extra = extra.split(',').filter(|_| !extra.is_empty()).map(|group| is_allowed(group).then(|| group.into()));
    extra.chain([Some(GROUP.into())]).collect()
}

#[async_trait]
impl VerifyToken for BootstrapTokens {
    async fn verify(&self, token: &str, _: &[&str]) -> Verdict {
        Ok(self.user(token).map(Authenticated::from))
    }
}
