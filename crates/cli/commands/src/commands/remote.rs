//! Questions to a running server.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use clap::{Arg, ArgMatches, value_parser};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use wherry_object::{Value, json};
use wherry_remote::Remote;

use super::inputs;

/// For the head of an answer, and for each piece of its body.
pub const TIMEOUT: Duration = Duration::from_secs(90);
const MOST_STATUS_BYTES: usize = 1 << 20;
const MOST_ANSWER_BYTES: usize = 256 << 20;

pub fn arguments() -> [Arg; 2] {
    let file = Arg::new("kubeconfig").long("kubeconfig").value_name("FILE").value_parser(value_parser!(PathBuf));
    [
        file.help("Where the server is [default: $KUBECONFIG, or ~/.kube/config]"),
        Arg::new("context").long("context").value_name("NAME").help("The context to use [default: the current one]"),
    ]
}

/// The server that [`arguments`] name.
pub async fn load(matches: &ArgMatches) -> Result<Remote> {
    let kubeconfig = matches.get_one::<PathBuf>("kubeconfig").map(PathBuf::as_path);
    Ok(Remote::load(kubeconfig, inputs::text(matches, "context")).await?)
}

/// Only wherry has the routes under `/wherry`.
pub async fn is_wherry(remote: &Remote) -> Result<bool> {
    Ok(ask(remote, Method::GET, "/version", Value::null()).await?["gitVersion"].text().contains("+wherry"))
}

/// The answer as JSON. A null `question` sends no body.
pub async fn ask(remote: &Remote, method: Method, path: &str, question: &Value) -> Result<Value> {
    let body = Limited::new(open(remote, method, path, question).await?, MOST_ANSWER_BYTES).collect();
    let body = tokio::time::timeout(TIMEOUT, body).await?.map_err(|cause| anyhow!("the answer broke off: {cause}"))?;
    json::parse_stored(&body.to_bytes()).context("the answer is not JSON")
}

/// A short answer to a GET, whatever its status.
pub async fn read_text(remote: &Remote, path: &str) -> Result<(StatusCode, String)> {
    let url = remote.url();
    let exchange = async {
        let answer = remote.send(Request::get(path).body(Bytes::new())?).await;
        let (head, body) = answer.map_err(|cause| anyhow!("cannot reach {url}: {cause}"))?.into_parts();
        let text = Limited::new(body, MOST_STATUS_BYTES).collect().await.map(|it| it.to_bytes()).unwrap_or_default();
        Ok((head.status, String::from_utf8_lossy(&text).into_owned()))
    };
    tokio::time::timeout(TIMEOUT, exchange).await.with_context(|| format!("the server at {url} does not answer"))?
}

/// The body of an answer that is a success.
pub async fn open(remote: &Remote, method: Method, path: &str, question: &Value) -> Result<Incoming> {
    let url = remote.url();
    let body = if question.is_null() { Bytes::new() } else { json::to_vec(question).into() };
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "application/json, */*")
        .body(body)?;
    let exchange = async {
        let answer = remote.send(request).await.map_err(|cause| anyhow!("cannot reach {url}: {cause}"))?;
        let (head, body) = answer.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let text = Limited::new(body, MOST_STATUS_BYTES).collect().await.map(|it| it.to_bytes()).unwrap_or_default();
        let status = json::parse(&text).unwrap_or_default();
        let message = status["message"].text();
        // The Status for an unknown path has details, and they name nothing.
        let names_nothing = status["details"].as_map().is_some_and(|details| details.is_empty());
        if head.status == StatusCode::NOT_FOUND && (message.is_empty() || names_nothing) {
            bail!("the server at {url} does not serve {path}");
        }
        if message.is_empty() {
            bail!("the server at {url} answered {}", head.status);
        }
        bail!("{}", wherry_terminal::indented(message, 2))
    };
    tokio::time::timeout(TIMEOUT, exchange).await.with_context(|| format!("the server at {url} does not answer"))?
}
