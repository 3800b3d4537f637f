//! The metrics of a request, under upstream's names. No label holds text that a client has chosen.

use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::request::Parts;
use wherry_metrics::{Counter, Gauge, Histogram};
use wherry_registry::options::Query;
use wherry_registry::{Catalog, Resource};

use crate::negotiate::header;
use crate::request_info::RequestInfo;
use crate::shutdown::Sort;

const SECONDS: &[f64] = &[
    0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0,
    45.0, 60.0,
];
const ENDPOINT: [&str; 7] = ["verb", "group", "version", "resource", "subresource", "scope", "component"];

static REQUESTS: Counter<9> = Counter::new(
    "apiserver_request_total",
    "Requests that have ended.",
    ["verb", "group", "version", "resource", "subresource", "scope", "component", "dry_run", "code"],
);
static DURATIONS: Histogram<8> = Histogram::with_buckets(
    "apiserver_request_duration_seconds",
    "How long requests took.",
    ["verb", "group", "version", "resource", "subresource", "scope", "component", "dry_run"],
    SECONDS,
);
static OWN_DURATIONS: Histogram<7> = Histogram::with_buckets(
    "apiserver_request_sli_duration_seconds",
    "How long requests took, without webhooks and the wait for a seat.",
    ENDPOINT,
    SECONDS.split_at(2).1,
);
static SIZES: Histogram<7> = Histogram::with_buckets(
    "apiserver_response_sizes",
    "The bytes in answers to reads.",
    ENDPOINT,
    &[1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9],
);
static LONG_RUNNING: Gauge<7> =
    Gauge::new("apiserver_longrunning_requests", "Watches and streams that are open.", ENDPOINT);

const PATHS: [&str; 8] =
    ["/healthz", "/livez", "/readyz", "/metrics", "/version", "/openapi/v2", "/openapi/v3", "/api"];

pub(crate) struct Labels {
    pub verb: &'static str,
    pub sort: Sort,
    /// Absent unless this server serves it.
    pub resource: Option<Arc<Resource>>,
    subresource: &'static str,
    scope: &'static str,
    dry_run: &'static str,
}

impl Labels {
    pub fn new(catalog: &Catalog, head: &Parts, info: &RequestInfo<'_>, query: &Query<'_>) -> Labels {
        let resource = catalog.find(info.group, info.version, info.resource);
        let (verb, sort) = match info.verb {
            _ if matches!(info.subresource, "attach" | "exec" | "log" | "portforward" | "proxy") => {
                ("CONNECT", Sort::Stream)
            }
            "watch" => ("WATCH", Sort::Watch),
            "list" => ("LIST", Sort::Read),
            "get" | "head" => ("GET", Sort::Read),
            "create" | "post" => ("POST", Sort::Write),
            "update" | "put" => ("PUT", Sort::Write),
            "patch" if header(head, CONTENT_TYPE).starts_with("application/apply-patch") => ("APPLY", Sort::Write),
            "patch" => ("PATCH", Sort::Write),
            "delete" | "deletecollection" => ("DELETE", Sort::Write),
            _ => ("other", Sort::Write),
        };
        let (subresource, scope) = match &resource {
            None if info.is_resource() => ("", ""),
            None => (PATHS.into_iter().find(|path| info.path.starts_with(path)).unwrap_or_default(), ""),
            Some(resource) => {
                let is_one = !info.name.is_empty() || !info.selected_name.is_empty() || info.verb == "create";
                let scope = if info.namespace.is_empty() { "cluster" } else { "namespace" };
                (
                    resource.subresource(info.subresource).map_or("", |it| it.name),
                    if is_one { "resource" } else { scope },
                )
            }
        };
        Labels {
            verb,
            sort,
            resource,
            subresource,
            scope,
            dry_run: if query.text("dryRun").is_empty() { "" } else { "All" },
        }
    }

    /// In the order of [`ENDPOINT`].
    pub fn values(&self) -> [&str; 7] {
        match &self.resource {
            Some(it) => {
                [self.verb, &it.id.group, it.kind.version(), &it.id.resource, self.subresource, self.scope, "apiserver"]
            }
            None => [self.verb, "", "", "", self.subresource, "", ""],
        }
    }

    pub fn count_open(&self, change: f64) {
        if self.sort.is_long() {
            LONG_RUNNING.with(self.values()).add(change);
        }
    }

    pub fn count_done(&self, code: u16, taken: Duration, steps: &super::Steps, sent: usize) {
        let endpoint @ [verb, group, version, resource, subresource, scope, component] = self.values();
        let code = http::StatusCode::from_u16(code).unwrap_or_default();
        REQUESTS
            .with([verb, group, version, resource, subresource, scope, component, self.dry_run, code.as_str()])
            .inc();
        DURATIONS
            .with([verb, group, version, resource, subresource, scope, component, self.dry_run])
            .observe(taken.as_secs_f64());
        let elsewhere = steps.iter().filter(|(step, _)| step.contains("Webhook") || *step == "wait for a seat");
        OWN_DURATIONS
            .with(endpoint)
            .observe(taken.saturating_sub(elsewhere.map(|(_, taken)| *taken).sum()).as_secs_f64());
        if self.sort == Sort::Read {
            SIZES.with(endpoint).observe(sent as f64);
        }
    }
}
