//! A pod's `log`, `exec`, `attach` and `portforward`, and the `proxy` of pods, services and nodes.

mod options;

use http::header::{CONTENT_TYPE, LOCATION, UPGRADE};
use http::{HeaderName, HeaderValue, Request};
use http_body_util::{BodyExt, Limited};
use wherry_object::gofmt::Quoted;
use wherry_object::{GroupResource, Reason, Status, Value, value};
use wherry_proxy::locate::{self, Nodes};
use wherry_registry::Call;
use wherry_release::Gate;
use wherry_transport::{Incoming, whole_body};

use crate::filters::Exchange;
use crate::{Body, Response, Server, respond};

const MOST_ERROR_BYTES: usize = 50_000;

impl Server {
    pub(crate) async fn serve_connection(
        &self,
        exchange: &Exchange<'_>,
        call: Call<'_>,
        body: Incoming,
    ) -> Result<Response, Status> {
        let nodes = self.operations().nodes.as_ref().ok_or_else(Status::no_such_path)?;
        let Exchange { info, query, .. } = *exchange;
        let mut options = match info.subresource {
            "log" => return self.serve_log(exchange, nodes).await,
            "proxy" if info.rest.is_empty() && !info.path.ends_with('/') => value!({}),
            "proxy" => {
                value!({"path": format!("/{}{}", info.rest, if info.path.ends_with('/') && !info.rest.is_empty() { "/" } else { "" })})
            }
            "portforward" => options::port_forward(query)?,
            verb => options::command(query, verb == "exec"),
        };
        options.set("apiVersion", "v1");
        options.set("kind", &call.kind().name);
        call.admit_connection(&mut options).await?;
        match info.subresource {
            "proxy" => self.serve_proxy(exchange, nodes, options["path"].text(), body).await,
            _ => self.serve_stream(exchange, nodes, &options, body).await,
        }
    }

    async fn serve_log(&self, exchange: &Exchange<'_>, nodes: &Nodes) -> Result<Response, Status> {
        let (store, name) = (&self.registry().store, exchange.info.name);
        let options = options::log(exchange.query, name)?;
        let pod = locate::find(store, "pods", exchange.info.namespace, name)?;
        let path = locate::log_path(&pod, &options)?;
        let Some(node) = pod["spec"]["nodeName"].as_str() else { return Ok(respond::text(204, "")) };
        let url = nodes.kubelet(store, node)?.origin() + &path;
        let skips_checks = exchange.query.flag("insecureSkipTLSVerifyBackend") == Some(true);
        let client = if skips_checks { &nodes.unverified_kubelets } else { &nodes.kubelets };
        let answer = client.send(Request::get(&url).body(whole_body(Vec::new())).map_err(Status::internal)?).await;
        let (head, body) =
            answer.map_err(|cause| Status::unclassified(format_args!("Get {}: {cause}", Quoted(&url))))?.into_parts();
        if !head.status.is_success() {
            let text = Limited::new(body, MOST_ERROR_BYTES).collect().await.map(|it| it.to_bytes()).unwrap_or_default();
            return Err(log_failure(head.status.as_u16(), &String::from_utf8_lossy(&text), name));
        }
        let mut response = respond::with_body(200, "text/plain", Body::Relayed(body));
        response.headers_mut().extend(head.headers.get(CONTENT_TYPE).map(|given| (CONTENT_TYPE, given.clone())));
        Ok(response)
    }

    async fn serve_stream(
        &self,
        exchange: &Exchange<'_>,
        nodes: &Nodes,
        options: &Value,
        body: Incoming,
    ) -> Result<Response, Status> {
        let (store, info) = (&self.registry().store, exchange.info);
        // A WebSocket begins with a GET, which by itself takes only the right to read.
        if info.verb != "create" && self.has(Gate::AuthorizePodWebsocketUpgradeCreatePermission) {
            let asked = info.attributes(exchange.user, exchange.query);
            self.registry().authorize(&wherry_auth::Attributes { verb: "create", ..asked }).await?;
        }
        let pod = locate::find(store, "pods", info.namespace, info.name)?;
        let forwards = info.subresource == "portforward";
        let path = if forwards {
            locate::port_forward_path(&pod, options)
        } else {
            locate::command_path(info.subresource, &pod, options)?
        };
        let unassigned = || Status::bad_request(format_args!("pod {} does not have a host assigned", info.name));
        let kubelet = nodes.kubelet(store, pod["spec"]["nodeName"].as_str().ok_or_else(unassigned)?)?;
        if !exchange.head.headers.contains_key(UPGRADE) {
            return Err(Status::bad_request("Upgrade request required"));
        }
        let relay = self.relay(exchange, &nodes.kubelets, kubelet.origin() + &path);
        let wanted = ["stdin", "stdout", "stderr", "tty"].map(|stream| !options[stream].is_zero());
        let relayed = match forwards {
            true if self.has(Gate::PortForwardWebsockets) => relay.forward_ports(body).await,
            false if self.has(Gate::TranslateStreamCloseWebsocketRequests) => relay.command(body, wanted).await,
            _ => relay.pass(body).await,
        };
        relayed
            .map(respond::relayed)
            .map_err(|cause| Status::unclassified(format_args!("error dialing backend: {cause}")))
    }

    async fn serve_proxy(
        &self,
        exchange: &Exchange<'_>,
        nodes: &Nodes,
        path: &str,
        body: Incoming,
    ) -> Result<Response, Status> {
        let (store, Exchange { head, info, .. }) = (&self.registry().store, *exchange);
        let (client, origin) = match info.resource {
            "nodes" => nodes.node_origin(store, info.name).await?,
            "pods" => (&nodes.workloads, locate::pod_origin(store, info.namespace, info.name)?),
            _ => (&nodes.workloads, locate::service_origin(store, info.namespace, info.name)?),
        };
        let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        // Relative links in the page at the root need the slash.
        if path.is_empty() && head.method.is_safe() && !head.headers.contains_key(UPGRADE) {
            let mut moved = respond::text(301, "");
            respond::set_header(&mut moved, LOCATION, &format!("{}/{query}", head.uri.path()));
            return Ok(moved);
        }
        let mut relay = self.relay(exchange, client, proxy_url(&origin, path, &query));
        relay.set(HeaderName::from_static("x-forwarded-uri"), head.uri.path());
        relay.set(HeaderName::from_static("x-forwarded-proto"), "https");
        let mut response = relay.pass(body).await.map(respond::relayed).map_err(respond::unreachable)?;
        if let Some(location) = response.headers_mut().get_mut(LOCATION) {
            let prefix =
                info.path.trim_end_matches('/').strip_suffix(info.rest).unwrap_or_default().trim_end_matches('/');
            *location = through_proxy(location, &origin, prefix).unwrap_or_else(|| location.clone());
        }
        Ok(response)
    }
}

fn proxy_url(origin: &str, path: &str, query: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'#')
        .add(b'%')
        .add(b'<')
        .add(b'>')
        .add(b'?')
        .add(b'\\')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    format!(
        "{origin}/{}{query}",
        percent_encoding::utf8_percent_encode(path.strip_prefix('/').unwrap_or(path), ESCAPED)
    )
}

/// A backend's redirect to itself, as the client has to follow it.
fn through_proxy(location: &HeaderValue, origin: &str, prefix: &str) -> Option<HeaderValue> {
    let location = location.to_str().ok()?;
    let path = location.strip_prefix(origin).unwrap_or(location);
    (path.starts_with('/') && !path.starts_with("//")).then(|| format!("{prefix}{path}").try_into().ok())?
}

fn log_failure(code: u16, text: &str, pod: &str) -> Status {
    let (reason, summary) = match code {
        400 => return Status::bad_request(text),
        500 => return Status::internal(text),
        401 => (Reason::Unauthorized, "the server has asked for the client to provide credentials"),
        403 => (Reason::Forbidden, text),
        404 => (Reason::NotFound, "the server could not find the requested resource"),
        _ => (Reason::InternalError, text),
    };
    Status::new(reason, format_args!("{summary} ( pods/log {pod})"))
        .about(&GroupResource::new("", "pods/log"), pod)
        .with_code(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_redirects_stay_with_the_backend() {
        assert_eq!(proxy_url("http://pod:80", "/a b?/#", "?q=1"), "http://pod:80/a%20b%3F/%23?q=1");
        assert_eq!(proxy_url("http://pod:80", "@other", ""), "http://pod:80/@other");
        let followed = |location| through_proxy(&HeaderValue::from_static(location), "http://pod:80", "/proxy");
        assert_eq!(
            ["/login", "http://pod:80/login"].map(followed),
            [const { Some(HeaderValue::from_static("/proxy/login")) }; 2]
        );
        assert_eq!(["login", "//other/login", "http://pod:8080/login"].map(followed), [const { None }; 3]);
    }
}
