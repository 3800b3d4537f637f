//! Who is asking, and the documents with which others can verify this server's tokens.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::CACHE_CONTROL;
use http::request::Parts;
use parking_lot::Mutex;
use wherry_auth::{LAST_USED, Presented, User};
use wherry_object::{json, time, value};
use wherry_registry::{Client, Patch, PatchType};
use wherry_store::Key;
use wherry_transport::{ClientCertificate, Peer};

use crate::context::RequestContext;
use crate::{Response, Server, respond, telemetry};

/// Anybody can send bad credentials, and must not be able to fill the log with them.
const BETWEEN_COMPLAINTS: Duration = Duration::from_secs(1);
static LAST_COMPLAINT: Mutex<Option<Instant>> = Mutex::new(None);

impl Server {
    pub(crate) async fn authenticate(
        &self,
        head: &Parts,
        path: &str,
        context: &mut RequestContext,
    ) -> Option<Arc<User>> {
        let peer = &context.peer;
        let certified = certified_user(&context.peer, self.has(wherry_release::Gate::AllowParsingUserUIDFromCertAuth));
        let presented =
            Presented { user: certified.as_ref(), proxy_name: peer.front_proxy().map(|it| it.common_name.as_str()) };
        let outcome = self.config.authenticator.authenticate(&head.headers, path, presented).await;
        context.lap("authenticate");
        let result =
            outcome.as_ref().map_or_else(|cause| if cause.is_empty() { "failure" } else { "error" }, |_| "success");
        telemetry::AUTHENTICATIONS.with([result]).inc();
        let found = outcome.inspect_err(|cause| complain(&context.peer, cause)).ok()?;
        if let Some(warning) = found.warning {
            context.notes.warn(warning);
        }
        for (key, text) in found.annotations {
            context.notes.annotate(key, text);
        }
        if let Some(secret) = found.used_secret {
            Box::pin(self.note_use(&secret)).await;
        }
        Some(found.user)
    }

    /// The controller manager invalidates a legacy token whose Secret does not say that it is in use.
    async fn note_use(&self, secret: &Key) {
        let user = User::server();
        let now = time::now();
        let today = now.split('T').next().unwrap_or_default();
        let patch = Patch::new(PatchType::Merge, value!({"metadata": {"labels": {(LAST_USED): today}}}));
        let client = Client::new(self.registry(), &user, "kube-apiserver");
        if let Err(error) = client.patch(("v1", "secrets"), &secret.namespace, &secret.name, &patch).await {
            tracing::warn!(%secret, cause = ?error.message, "cannot note that a legacy token was used");
        }
    }

    pub(crate) fn serve_issuer(&self, path: &str) -> Option<Response> {
        let tokens = self.config.authenticator.service_accounts.as_ref()?;
        let mut response = match (path, tokens.discovery_document()?) {
            (".well-known/openid-configuration", document) => {
                respond::bytes(200, "application/json", json::to_vec(&document))
            }
            ("openid/v1/jwks", _) => respond::bytes(200, "application/jwk-set+json", json::to_vec(&tokens.key_set())),
            _ => return None,
        };
        respond::set_header(&mut response, CACHE_CONTROL, "public, max-age=3600");
        Some(response)
    }
}

fn complain(peer: &Peer, cause: &str) {
    let mut last = LAST_COMPLAINT.lock();
    if !cause.is_empty() && last.is_none_or(|last| last.elapsed() >= BETWEEN_COMPLAINTS) {
        *last = Some(Instant::now());
        tracing::warn!(client = %peer.address(), cause = ?cause, "cannot authenticate a request");
    }
}

fn certified_user(peer: &Peer, reads_uid: bool) -> Option<Arc<User>> {
    match peer.certificate() {
        ClientCertificate::Absent => None,
        ClientCertificate::Rejected(_) => Some(Arc::new(User::unverified())),
        ClientCertificate::Verified(it) => peer.memoized(|| {
            let uid = if reads_uid { it.uid.as_str() } else { "" };
            User::from_certificate(&it.common_name, &it.organizations, uid, &it.fingerprint).map(Arc::new)
        }),
    }
}
