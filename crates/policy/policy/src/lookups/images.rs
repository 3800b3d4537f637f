//! What the registry client may read and call for a policy.

use async_trait::async_trait;
use bytes::Bytes;
use wherry_cluster::Client;
use wherry_cluster::resources::SECRETS;
use wherry_images::{Caller, Server};
use wherry_object::{Reason, Value};
use wherry_policy_engine::{HttpCall, ImageQuery, LookupError, Lookups, Query};

use super::{Asker, NO_NAMESPACED_HTTP, lookup_error};
use crate::identity::BOOKKEEPER;

pub(super) async fn answer(asker: &Asker, query: &ImageQuery, namespace: &str) -> Result<Value, LookupError> {
    let access = &ImageAccess(asker);
    asker.engine.outside.images.answer(query, Caller { cluster: access, namespace, server: Some(access) }).await
}

struct ImageAccess<'a>(&'a Asker);

/// Reads logins and keys.
#[async_trait]
impl Lookups for ImageAccess<'_> {
    async fn answer(&self, query: &Query, _: &str) -> Result<Value, LookupError> {
        let ImageAccess(asker) = *self;
        match (query, &asker.author) {
            (_, None) => asker.answer(query, "").await,
            // The logins of `--imagePullSecrets`, which are passed over for an author who may not read them.
            (Query::Get { namespace, name, .. }, Some(author)) if *namespace != author.namespace => {
                if !author.may_in(&*asker.engine.cluster, "get", ["", "secrets", namespace, name]).await {
                    return Err(LookupError::Unavailable);
                }
                asker.clone().for_author(None).ask_api(query).await.map_err(lookup_error)
            }
            (_, Some(_)) => asker.ask_api(query).await.map_err(lookup_error),
        }
    }
}

#[async_trait]
impl Server for ImageAccess<'_> {
    /// Not as the rule's identity, which would then need the right to read every Secret. The login goes only to its
    /// own registry, as it will from the kubelet.
    async fn pod_secret(&self, namespace: &str, name: &str) -> Option<Value> {
        let cluster = &*self.0.engine.cluster;
        if let Some(author) = &self.0.author
            && !author.may_in(cluster, "get", ["", "secrets", namespace, name]).await
        {
            return None;
        }
        match Client::new(cluster, &BOOKKEEPER, "kyverno").get(&SECRETS, namespace, name).await {
            // As a webhook the process may read no Secret there, and the rule's account may have been given that right.
            Err(refusal) if refusal.is(Reason::Forbidden) => {
                self.0.ask_api(&Query::core_object("secrets", namespace, name)).await.ok()
            }
            found => found.ok(),
        }
    }

    async fn download(&self, url: &str, max_bytes: usize) -> Result<http::Response<Bytes>, String> {
        let engine = &self.0.engine;
        if self.0.author.is_some() && !engine.settings.allows_namespaced_http {
            return Err(NO_NAMESPACED_HTTP.into());
        }
        engine.outside.http.send(engine, &HttpCall { url: url.into(), ..HttpCall::default() }, max_bytes).await
    }
}
