//! kube-client's layers for the base URL, credentials and impersonation, over a pool of connections.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response};
use hyper::body::Incoming;
use kube_client::Config;
use kube_client::client::middleware::AuthLayer;
use kube_client::client::{AuthError, ConfigExt};
use secrecy::ExposeSecret;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use wherry_config::Problem;
use wherry_transport::{
    CallError, Client, ClientBody, ClientIdentity, ClientTls, Identity, Proxies, Trust, pem, whole_body,
};

use crate::error::without_secrets;
use crate::kubeconfig::{Settings, contents};
use crate::{LoadError, SendError};

#[derive(Clone)]
pub(crate) struct Connection {
    service: BoxCloneSyncService<Request<ClientBody>, Response<Incoming>, BoxError>,
    /// Read for each request. kube-client would keep the newline that such a file ends with.
    token_file: Option<String>,
}

impl Connection {
    /// Runs the exec plugin, if there is one. Nothing is dialled before the first request.
    pub async fn open(settings: Arc<Settings>) -> Result<Connection, LoadError> {
        let built = tokio::task::spawn_blocking(move || Connection::build(&settings)).await;
        Ok(built.map_err(|_| Problem::at("exec", "the plugin's credentials cannot be used"))??)
    }

    fn build(settings: &Settings) -> Result<Connection, Problem> {
        let config = &settings.config;
        let token_file = config.auth_info.token_file.clone();
        let auth_layer = if token_file.is_some() { None } else { auth_layer(config)? };
        let has_token = token_file.is_some() || auth_layer.is_some();
        let identity = match own_identity(settings)? {
            None if !has_token && config.auth_info.exec.is_some() => Some(plugin_identity(config)?),
            own => own,
        };
        let mut client = Client::new(ClientTls {
            trust: trust(settings)?,
            identity: identity.map(ClientIdentity::new),
            server_name: config.tls_server_name.clone(),
        });
        if let Some(url) = &config.proxy_url {
            let proxies = Proxies::always(&url.to_string());
            if !proxies.covers(&config.cluster_url) {
                return Err(Problem::at("proxy-url", "needs an http, https or socks5 URL"));
            }
            client = client.with_proxies(proxies);
        }
        let client = Arc::new(client);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(auth_layer)
            .layer(config.extra_headers_layer().map_err(|error| Problem::at("as", error))?)
            .service_fn(move |request| {
                let client = client.clone();
                async move { client.dispatch(request).await.map_err(BoxError::from) }
            });
        Ok(Connection { service: BoxCloneSyncService::new(service), token_file })
    }

    pub async fn send(self, mut request: Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static("wherry"));
        if let Some(path) = &self.token_file {
            let header = read_token(path).map_err(|problem| SendError::Credentials(problem.0))?;
            request.headers_mut().insert(AUTHORIZATION, header);
        }
        // Boxed, or the compiler cannot prove that a caller's future is `Send`.
        let call = FutureExt::boxed(self.service.oneshot(request.map(whole_body)));
        call.await.map_err(|error| match error.downcast::<CallError>() {
            Ok(call) => SendError::Call(*call),
            Err(other) => {
                SendError::Credentials(other.downcast_ref().map_or_else(|| other.to_string(), without_secrets))
            }
        })
    }
}

fn read_token(path: &str) -> Result<HeaderValue, Problem> {
    let token = std::fs::read_to_string(path).map_err(|error| Problem::at(path, error))?;
    bearer(path, token.trim())
}

fn bearer(source: &str, token: &str) -> Result<HeaderValue, Problem> {
    let header = HeaderValue::try_from(format!("Bearer {token}"));
    let mut header = header.map_err(|_| Problem::at(source, "holds a character that no token can have"))?;
    header.set_sensitive(true);
    Ok(header)
}

fn auth_layer(config: &Config) -> Result<Option<AuthLayer>, Problem> {
    let mut config = config.clone();
    let user = &mut config.auth_info;
    if let Some(token) = &user.token {
        // kube-client panics on a token that is no header value.
        bearer("token", token.expose_secret())?;
        user.username = None;
    }
    user.password.get_or_insert_default();
    let install_hint = user.exec.as_ref().and_then(|exec| exec.install_hint.clone());
    let field = if user.auth_provider.is_some() { "auth-provider" } else { "exec" };
    config.auth_layer().map_err(|error| match (error, install_hint) {
        (kube_client::Error::Auth(error @ AuthError::AuthExecStart(_)), Some(hint)) => {
            Problem::at(field, format!("{error}; {}", hint.trim()))
        }
        (kube_client::Error::Auth(error), _) => Problem::at(field, without_secrets(&error)),
        (other, _) => Problem::at(field, other),
    })
}

fn trust(settings: &Settings) -> Result<Trust, Problem> {
    let bundle = &settings.certificate_authority;
    if !bundle.is_empty() {
        pem::certificates(bundle).map_err(|error| Problem::at("certificate-authority", error))?;
    }
    Ok(if settings.config.accept_invalid_certs { Trust::Anyone } else { Trust::of_bundle(bundle.clone()) })
}

fn own_identity(settings: &Settings) -> Result<Option<Identity>, Problem> {
    if settings.client_certificate.is_empty() {
        return Ok(None);
    }
    let user = &settings.config.auth_info;
    let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let key = contents("client-key", key_data, user.client_key.as_deref())?;
    let identity = Identity::from_pem(&settings.client_certificate, &key);
    identity.map(Some).map_err(|error| Problem::at("client-certificate", error))
}

/// kube-client gives out a plugin's certificate only inside a TLS configuration.
fn plugin_identity(config: &Config) -> Result<Identity, Problem> {
    let mut config = config.clone();
    // Only the identity is used, so the system's authorities need not be read.
    config.root_cert = Some(Vec::new());
    let tls = config.rustls_client_config().map_err(|error| Problem::at("exec", error))?;
    let key = tls.client_auth_cert_resolver.resolve(&[], &[]);
    key.map(Identity::from).ok_or_else(|| Problem::at("exec", "the plugin gave neither a token nor a certificate"))
}
