//! Sends a request to what serves its path.

use hyper::body::Incoming;
use wherry_object::Status;

use crate::filters::Exchange;
use crate::{Response, Server, respond, version};

impl Server {
    pub(crate) async fn route(&self, exchange: &Exchange<'_>, body: Incoming) -> Result<Response, Status> {
        let info = exchange.info;
        if info.is_resource() {
            return self.serve_resource(exchange, body).await;
        }
        let path = info.path.trim_matches('/');
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let response = match first {
            "healthz" | "livez" | "readyz" => self.serve_health(first, rest, exchange.query),
            "" | "api" | "apis" | "openapi" | "version" if !matches!(info.verb, "get" | "head") => {
                return Err(respond::method_not_allowed());
            }
            "" => Some(self.serve_index()),
            "api" | "apis" => self.serve_discovery(exchange, first == "api")?,
            "openapi" => self.serve_openapi(exchange, rest).await?,
            "version" if rest.is_empty() => Some(version::serve()),
            _ => None,
        };
        Ok(response.unwrap_or_else(respond::page_not_found))
    }
}
