//! A running API server, found and reached the way kubectl does. Knows nothing of the API.
//!
//! `kube-client` resolves the context, runs exec plugins, impersonates and finds a pod's credentials. The connection is
//! `wherry_transport`'s, since kube-client's refuses certificates that Go accepts and sends loopback calls to a proxy.
//!
//! Invariant: no error holds a token, a key, or what an exec plugin has printed as its answer.

mod connection;
mod error;
mod kubeconfig;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
// kube-client builds only once one crate has chosen a release of Kubernetes.
use k8s_openapi as _;
use tokio::sync::Mutex;

use crate::connection::Connection;
pub use crate::error::{LoadError, SendError};
use crate::kubeconfig::Settings;

/// Clones share their connections and credentials.
#[derive(Clone)]
pub struct Remote {
    settings: Arc<Settings>,
    /// Empty once the server has refused an exec plugin's credentials.
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Remote {
    /// Without a `kubeconfig`, takes the files in `$KUBECONFIG`, or else `~/.kube/config`, or else the pod's service account.
    pub async fn load(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Remote, LoadError> {
        let settings = Arc::new(Settings::load(kubeconfig, context)?);
        let connection = Connection::open(settings.clone()).await?;
        Ok(Remote { settings, connection: Arc::new(Mutex::new(Some(connection))) })
    }

    pub fn url(&self) -> &Uri {
        &self.settings.config.cluster_url
    }

    /// The context's or the pod's, or `default`.
    pub fn namespace(&self) -> &str {
        &self.settings.config.default_namespace
    }

    /// In PEM. Empty if the system's authorities are trusted.
    pub fn certificate_authority(&self) -> &[u8] {
        &self.settings.certificate_authority
    }

    /// In PEM. Empty if the kubeconfig has none.
    pub fn client_certificate(&self) -> &[u8] {
        &self.settings.client_certificate
    }

    /// Sends a request whose URI is a path with its query, and returns with the head of the answer, whatever its status.
    /// Nothing is retried, and the caller bounds the wait.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        let answer = self.connection().await?.send(request).await?;
        // Such credentials may be revoked early, or name no expiry.
        if answer.status() == StatusCode::UNAUTHORIZED && self.settings.config.auth_info.exec.is_some() {
            *self.connection.lock().await = None;
        }
        Ok(answer)
    }

    async fn connection(&self) -> Result<Connection, SendError> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = &*current {
            return Ok(connection.clone());
        }
        let opened = Connection::open(self.settings.clone()).await;
        let connection = opened.map_err(|error| SendError::Credentials(error.to_string()))?;
        Ok(current.insert(connection).clone())
    }
}
