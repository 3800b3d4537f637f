//! `/metrics`. What can be read off the store or the process is worked out only here.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::process::{Resource, getrlimit};
use wherry_metrics::Gauge;

use crate::filters::Exchange;
use crate::negotiate::accepts_gzip;
use crate::shutdown::Sort;
use crate::{Response, Server, respond};

static IN_FLIGHT: Gauge<1> =
    Gauge::new("apiserver_current_inflight_requests", "Requests that are being served.", ["request_kind"]);
static OBJECTS: Gauge<1> = Gauge::new("apiserver_storage_objects", "Stored objects.", ["resource"]);
static RESOURCE_OBJECTS: Gauge<2> = Gauge::new("apiserver_resource_objects", "Stored objects.", ["group", "resource"]);
static STORAGE_BYTES: Gauge<1> =
    Gauge::new("apiserver_storage_size_bytes", "The size of the data folder.", ["storage_cluster_id"]);
static BUILD: Gauge<3> =
    Gauge::new("kubernetes_build_info", "The version of Kubernetes that is served.", ["major", "minor", "git_version"]);

static START: LazyLock<Duration> = LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());

pub(crate) fn note_start() {
    LazyLock::force(&START);
}

impl Server {
    /// `/metrics/slis` has only the health checks and the start time.
    pub(crate) fn serve_metrics(&self, exchange: &Exchange<'_>, only_slis: bool) -> Response {
        self.take_stock();
        let mut text = wherry_metrics::render(&self.operations().disabled_metrics) + &process_metrics();
        if only_slis {
            let is_sli =
                |line: &&str| line.contains("kubernetes_healthcheck") || line.contains("process_start_time_seconds");
            text = text.split_inclusive('\n').filter(is_sli).collect();
        }
        let response = respond::bytes(200, "text/plain; version=0.0.4; charset=utf-8", text);
        if accepts_gzip(exchange.head) { respond::compressed(response) } else { response }
    }

    fn take_stock(&self) {
        for (kind, sort) in [("readOnly", Sort::Read), ("mutating", Sort::Write)] {
            IN_FLIGHT.with([kind]).set(self.lifetime.open(sort) as f64);
        }
        for collection in self.registry().store.collections() {
            let (name, count) = (collection.name(), collection.snapshot().len() as f64);
            let (resource, group) = name.split_once('.').unwrap_or((name, ""));
            OBJECTS.with([name]).set(count);
            RESOURCE_OBJECTS.with([group, resource]).set(count);
        }
        if let Some(files) = self.operations().data_folder.as_ref().and_then(|folder| folder.read_dir().ok()) {
            let bytes: u64 = files.flatten().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
            STORAGE_BYTES.with(["etcd-0"]).set(bytes as f64);
        }
        let version = self.registry().release.version();
        BUILD.with(["1", &version.minor().to_string(), version.git_version()]).set(1.0);
    }
}

/// Those that come from `/proc` are left out where there is none.
fn process_metrics() -> String {
    let status = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    // Counted as in proc(5). The second field, the program's name, may hold anything.
    let field = |number: usize| status.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse::<f64>().ok();
    let ticks = field(14).zip(field(15)).map(|(user, system)| user + system);
    let metrics = [
        ("start_time_seconds", "When the server started.", Some(START.as_secs_f64())),
        (
            "cpu_seconds_total",
            "Processor time.",
            ticks.map(|ticks| ticks / rustix::param::clock_ticks_per_second() as f64),
        ),
        ("virtual_memory_bytes", "Address space.", field(23)),
        ("resident_memory_bytes", "Memory in use.", field(24).map(|pages| pages * rustix::param::page_size() as f64)),
        ("open_fds", "Open files.", std::fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64)),
        ("max_fds", "The limit on open files.", getrlimit(Resource::Nofile).current.map(|most| most as f64)),
    ];
    let mut text = String::new();
    for (name, help, value) in metrics.into_iter().filter_map(|(name, help, value)| Some((name, help, value?))) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP process_{name} {help}\n# TYPE process_{name} {kind}\nprocess_{name} {value}");
    }
    text
}
