//! A running server, found the way kubectl finds it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgMatches, value_parser};
use http::Method;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use tokio::runtime::Runtime;
use wherry_object::{Value, json};
use wherry_transport::Remote;

/// For the head of an answer, and for each piece of its body.
pub const PATIENCE: Duration = Duration::from_secs(90);
const MOST_STATUS_BYTES: usize = 1 << 20;
const MOST_ANSWER_BYTES: usize = 256 << 20;
const NO_SUCH_PATH: &str = "the server could not find the requested resource";
const FILE_FIELDS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

pub fn arguments() -> [Arg; 2] {
    let file = Arg::new("kubeconfig").long("kubeconfig").value_name("FILE").value_parser(value_parser!(PathBuf));
    [
        file.help("Where the server is [default: $KUBECONFIG, or ~/.kube/config]"),
        Arg::new("context").long("context").value_name("NAME").help("The context to use [default: the current one]"),
    ]
}

pub struct Cluster {
    remote: Remote,
    /// The context's.
    pub namespace: String,
    /// The kubeconfig's own, each with its field.
    pub certificates: Vec<(&'static str, Vec<u8>)>,
}

impl Cluster {
    pub fn named_by(matches: &ArgMatches) -> Result<Cluster> {
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let files = match (matches.get_one::<PathBuf>("kubeconfig"), listed) {
            (Some(file), _) => vec![file.clone()],
            (None, Some(list)) => std::env::split_paths(&list).filter(|file| file.exists()).collect(),
            (None, None) => vec![std::env::home_dir().unwrap_or_default().join(".kube/config")],
        };
        ensure!(!files.is_empty(), "none of the files in $KUBECONFIG exists");
        Cluster::described_in(&files, matches.get_one::<String>("context").map(String::as_str))
    }

    /// Of two files that have the same entry, the first counts.
    pub fn described_in(files: &[PathBuf], context: Option<&str>) -> Result<Cluster> {
        let mut merged = Value::empty_map();
        context.into_iter().for_each(|name| merged.set("current-context", name));
        for path in files {
            let read = || anyhow::Ok(wherry_config::tree(&std::fs::read(path)?)?);
            add(&mut merged, read().with_context(|| format!("cannot read the kubeconfig {}", path.display()))?, path);
        }
        let entry = |list: &str, name: &Value| {
            merged[list].items().iter().find(|it| it["name"] == *name).unwrap_or(Value::null())
        };
        ensure!(!merged["current-context"].is_zero(), "the kubeconfig has no current-context; name one with --context");
        let context = &entry("contexts", &merged["current-context"])["context"];
        ensure!(!context.is_null(), "the kubeconfig has no context {:?}", merged["current-context"].text());
        let certificate = |owner: &Value, field: &'static str| {
            let embedded =
                wherry_schema::decode_bytes(owner[&*format!("{field}-data")].text()).ok().filter(|it| !it.is_empty());
            (field, embedded.or_else(|| std::fs::read(owner[field].text()).ok()).unwrap_or_default())
        };
        let (cluster, user) =
            (&entry("clusters", &context["cluster"])["cluster"], &entry("users", &context["user"])["user"]);
        Ok(Cluster {
            remote: Remote::new(&merged, Path::new("")).context("the kubeconfig cannot be used")?,
            namespace: context["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default").into(),
            certificates: vec![certificate(cluster, "certificate-authority"), certificate(user, "client-certificate")],
        })
    }

    /// For commands that have nothing else to do meanwhile.
    pub fn ask(&self, runtime: &Runtime, method: Method, path: &str, question: &Value) -> Result<Value> {
        runtime.block_on(async {
            let body = Limited::new(self.open(method, path, question).await?, MOST_ANSWER_BYTES).collect();
            let body = tokio::time::timeout(PATIENCE, body)
                .await?
                .map_err(|cause| anyhow!("the answer broke off: {cause}"))?;
            json::parse_stored(&body.to_bytes()).context("the answer is not JSON")
        })
    }

    /// The body of an answer that is a success.
    pub async fn open(&self, method: Method, path: &str, body: &Value) -> Result<Incoming> {
        let (url, body) = (self.remote.url(), if body.is_null() { Vec::new() } else { json::to_vec(body) });
        let exchange = async {
            let answer = self
                .remote
                .send(method, path, body.into())
                .await
                .map_err(|cause| anyhow!("cannot reach {url}: {cause}"))?;
            let (head, body) = answer.into_parts();
            if head.status.is_success() {
                return Ok(body);
            }
            let text =
                Limited::new(body, MOST_STATUS_BYTES).collect().await.map(|it| it.to_bytes()).unwrap_or_default();
            match json::parse(&text).unwrap_or_default()["message"].text() {
                "" | NO_SUCH_PATH if head.status == 404 => bail!("the server at {url} is not wherry, or is too old"),
                "" => bail!("the server at {url} answered {}", head.status),
                message => bail!("{}", wherry_terminal::indented(message, 2)),
            }
        };
        tokio::time::timeout(PATIENCE, exchange)
            .await
            .with_context(|| format!("the server at {url} does not answer"))?
    }
}

fn add(merged: &mut Value, mut config: Value, path: &Path) {
    if merged["current-context"].is_zero() {
        merged.copy_from(&config, "current-context");
    }
    for (list, kind) in [("clusters", "cluster"), ("users", "user"), ("contexts", "context")] {
        for entry in config.entry(list).make_list().make_mut() {
            for field in FILE_FIELDS {
                if let Some(file) =
                    entry[kind][field].as_str().filter(|file| !file.is_empty()).map(|file| path.with_file_name(file))
                {
                    entry.entry(kind).set(field, &*file.to_string_lossy());
                }
            }
            merged.entry(list).make_list().push(entry.clone());
        }
    }
}
