//! Requests that belong to an aggregated server.

use wherry_aggregation::{Backend, IDENTITY_PREFIX};
use wherry_object::Status;
use wherry_proxy::Relay;
use wherry_release::Gate;
use wherry_transport::{Client, Incoming};

use crate::filters::Exchange;
use crate::{Response, Server, respond};

impl Server {
    pub(crate) async fn serve_aggregated(
        &self,
        exchange: &Exchange<'_>,
        backend: &Backend,
        body: Incoming,
    ) -> Result<Response, Status> {
        let Some(origin) = backend.origin(&self.registry().store).ok().filter(|_| backend.is_available()) else {
            return Ok(respond::text(503, "service unavailable\n"));
        };
        let mut relay = self.relay(exchange, &backend.client, origin + exchange.context.path_and_query());
        backend
            .introduce(&mut relay.headers, exchange.user)
            .map_err(|_| Status::internal("the user cannot be named in a header"))?;
        if !self.registry().release.has(Gate::RemoteRequestHeaderUID) {
            relay.headers.remove(format!("{IDENTITY_PREFIX}uid"));
        }
        relay.headers.insert("audit-id", exchange.context.id.clone());
        let response = relay.pass(body).await.map(respond::relayed).map_err(respond::unreachable)?;
        let is_redirect = response.status().is_redirection() && response.headers().contains_key(http::header::LOCATION);
        match is_redirect && self.operations().rejects_aggregated_redirects {
            true => Ok(respond::text(502, "the backend attempted to redirect this request, which is not permitted")),
            false => Ok(response),
        }
    }

    /// Backends believe this server about who is asking, so a client's own claims are withheld.
    pub(crate) fn relay<'a>(&self, exchange: &Exchange<'a>, client: &'a Client, url: String) -> Relay<'a> {
        let is_claim = |name: &str| {
            name.starts_with(IDENTITY_PREFIX) || self.config.authenticator.front_proxy.is_identity_header(name)
        };
        Relay::new(client, url, exchange.head, exchange.context.peer.address().ip(), is_claim)
    }
}
