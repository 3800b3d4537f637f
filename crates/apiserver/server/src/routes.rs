//! Sends a request to what serves its path.

use wherry_object::Status;
use wherry_transport::Incoming;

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
            "openapi" => match self.backend_describing(rest) {
                Some(backend) => Some(Box::pin(self.serve_aggregated(exchange, &backend, body)).await?),
                None => Box::pin(self.serve_openapi(exchange, rest)).await?,
            },
            "metrics" if matches!(rest, "" | "slis") => Some(self.serve_metrics(exchange, rest == "slis")),
            ".well-known" | "openid" => self.serve_issuer(path),
            "wherry" => Box::pin(self.serve_own(exchange, rest, body)).await?,
            "version" if rest.is_empty() => Some(version::serve(self.registry().release.version())),
            "flagz" | "statusz" if rest.is_empty() => self.serve_zpage(exchange, first),
            _ => None,
        };
        Ok(response.unwrap_or_else(respond::page_not_found))
    }
}
