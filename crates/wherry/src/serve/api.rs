//! Builds what answers requests.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use wherry_auth::{Authenticator, Authorizer, User};
use wherry_object::{Status, json};
use wherry_store::Store;

use super::credentials::ServiceAccountKeys;
use crate::options::Options;

/// Everything that the API is built from.
pub struct Parts {
    pub options: Options,
    pub store: Store,
    pub authenticator: Authenticator,
    pub authorizer: Authorizer,
    pub service_account_keys: ServiceAccountKeys,
}

/// Serves the health checks.
pub struct Api(Parts);

impl Api {
    pub async fn new(parts: Parts) -> Result<Arc<Api>> {
        Ok(Arc::new(Api(parts)))
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>, peer: Option<Arc<User>>) -> Response<Full<Bytes>> {
        let user = self.0.authenticator.authenticate(request.headers(), peer.as_ref()).await;
        let outcome = user.and_then(|_| match request.uri().path() {
            "/healthz" | "/livez" | "/readyz" => self.0.store.health().map_err(Status::internal),
            _ => Err(Status::no_such_path()),
        });
        let Err(status) = outcome else { return Response::new("ok".into()) };
        let mut response = Response::new(json::to_vec(&status.to_value()).into());
        *response.status_mut() = StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}
