//! What only wherry serves, below `/wherry/v1`. Each path is a non-resource URL with a permission of its own.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt as _, stream};
use http::HeaderMap;
use wherry_auth::{Attributes, User};
use wherry_insight::{Ailment, Applier, as_new_policy, diagnose, explain};
use wherry_object::{Status, Value, json, value};
use wherry_transport::Incoming;

use crate::filters::Exchange;
use crate::{Body, Response, Server, request_body, respond};

/// Tells what a policy would do to the objects that the client may list.
pub type Previewer = Arc<dyn for<'a> Fn(&'a User, &'a Value) -> BoxFuture<'a, Result<Value, Status>> + Send + Sync>;

/// For a workload: the account of its controller, and the first objects that it creates.
pub type FirstChildren = fn(&Value, wherry_release::Version) -> Option<(&'static str, Vec<Value>)>;

impl Server {
    pub(crate) async fn serve_own(
        &self,
        exchange: &Exchange<'_>,
        path: &str,
        body: Incoming,
    ) -> Result<Option<Response>, Status> {
        let question = async || json::parse(&request_body::read(exchange, body).await?).map_err(Status::bad_request);
        let answer = match (exchange.info.verb, path) {
            ("get", "v1/snapshot") => return self.serve_snapshot(exchange).await.map(Some),
            ("get", "v1/diagnosis") => {
                let found =
                    diagnose(self.registry(), exchange.user, &self.operations().surroundings, self.failing_checks())
                        .await;
                value!({"findings": Value::from_iter(found.iter().map(Ailment::to_value))})
            }
            ("post", "v1/trace") => self.trace(exchange.user, question().await?).await?,
            ("post", "v1/preview") => self.preview(exchange.user, question().await?).await?,
            _ => return Ok(None),
        };
        Ok(Some(respond::bytes(200, "application/json", json::to_vec(&answer))))
    }

    /// The trace is the asker's to see, so the other user is named in the body. To name one needs leave to impersonate.
    async fn trace(&self, asker: &User, question: Value) -> Result<Value, Status> {
        let mut headers = HeaderMap::new();
        let groups = question["groups"].items().iter().map(|group| ("impersonate-group", group));
        for (header, name) in groups.chain([("impersonate-user", &question["user"])]) {
            headers.append(header, name.text().try_into().map_err(Status::bad_request)?);
        }
        let other = self.impersonate(&headers, &wherry_auth::Attributes::for_resource(asker, "*", "*", "*")).await?;
        self.registry().store.catch_up().await.map_err(Status::internal)?;
        let applier = match question["serverSide"].as_bool() {
            Some(true) => Applier::ServerSide {
                manager: question["fieldManager"].as_str().unwrap_or("kubectl").into(),
                forces: question["force"].as_bool() == Some(true),
            },
            _ => Applier::ClientSide,
        };
        let version = self.registry().release.version();
        let children = |workload: &Value| self.operations().children?(workload, version);
        let user = other.as_ref().unwrap_or(asker);
        let namespace = question["namespace"].text();
        Ok(explain(self.registry(), user, question["object"].clone(), namespace, applier, &children).await)
    }

    /// Rules look things up with permissions of their own, so only one who may create the policy may preview it.
    async fn preview(&self, user: &User, question: Value) -> Result<Value, Status> {
        let previewer = self
            .operations()
            .previewer
            .as_ref()
            .ok_or_else(|| Status::bad_request("the bare profile has no policies"))?;
        previewer(user, &as_new_policy(self.registry(), user, &question["object"], question["namespace"].text()).await?)
            .await
    }

    async fn serve_snapshot(&self, exchange: &Exchange<'_>) -> Result<Response, Status> {
        // A role that may get every URL, as monitors have, must not get every Secret by it.
        let asked = exchange.info.attributes(exchange.user, exchange.query);
        let everything = Attributes { verb: "list", group: "*", resource: "*", path: "", is_resource: true, ..asked };
        self.registry().authorize(&everything).await?;
        let chunks = self.registry().store.archive(self.operations().sealer.clone()).await.map_err(Status::internal)?;
        let log = |cause: &String| tracing::error!(cause = ?cause, "cannot finish a snapshot");
        let chunks = chunks.map(move |chunk| chunk.inspect_err(log).map(Bytes::from).map_err(Status::internal));
        Ok(respond::with_body(200, "application/octet-stream", Body::Stream(stream::iter(chunks).boxed())))
    }
}
