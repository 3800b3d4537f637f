use std::time::Duration;

use wherry_metrics::{Counter, CounterSeries, Gauge, GaugeSeries, Histogram, HistogramSeries};

use crate::{FlowSchema, Rejection};

const FLOW: [&str; 2] = ["flow_schema", "priority_level"];
const LEVEL: [&str; 1] = ["priority_level"];
const SECONDS: &[f64] = &[0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];

static DISPATCHED: Counter<2> =
    Counter::new("apiserver_flowcontrol_dispatched_requests_total", "Requests that got their seats.", FLOW);
static REJECTED: Counter<3> = Counter::new(
    "apiserver_flowcontrol_rejected_requests_total",
    "Requests that got no seat.",
    ["flow_schema", "priority_level", "reason"],
);
static QUEUED: Gauge<2> =
    Gauge::new("apiserver_flowcontrol_current_inqueue_requests", "Requests that wait for seats.", FLOW);
static RUNNING: Gauge<2> =
    Gauge::new("apiserver_flowcontrol_current_executing_requests", "Requests that have seats.", FLOW);
static SEATS: Gauge<2> = Gauge::new("apiserver_flowcontrol_current_executing_seats", "Seats that are taken.", FLOW);
static WAITS: Histogram<3> = Histogram::with_buckets(
    "apiserver_flowcontrol_request_wait_duration_seconds",
    "How long requests waited for their seats.",
    ["flow_schema", "priority_level", "execute"],
    SECONDS,
);
static RUNS: Histogram<2> = Histogram::with_buckets(
    "apiserver_flowcontrol_request_execution_seconds",
    "How long requests kept their seats.",
    FLOW,
    SECONDS,
);
static NOMINAL: Gauge<1> = Gauge::new("apiserver_flowcontrol_nominal_limit_seats", "A level's own seats.", LEVEL);
static LOWER: Gauge<1> =
    Gauge::new("apiserver_flowcontrol_lower_limit_seats", "The seats that a level never lends.", LEVEL);
static UPPER: Gauge<1> =
    Gauge::new("apiserver_flowcontrol_upper_limit_seats", "A level's seats with all it may borrow.", LEVEL);

/// The series of one schema, looked up once.
pub(crate) struct FlowMetrics {
    pub queued: &'static GaugeSeries,
    dispatched: &'static CounterSeries,
    running: &'static GaugeSeries,
    seats: &'static GaugeSeries,
    waits: &'static HistogramSeries,
    runs: &'static HistogramSeries,
}

impl FlowMetrics {
    pub fn new(schema: &str, level: &str) -> FlowMetrics {
        FlowMetrics {
            queued: QUEUED.with([schema, level]),
            dispatched: DISPATCHED.with([schema, level]),
            running: RUNNING.with([schema, level]),
            seats: SEATS.with([schema, level]),
            waits: WAITS.with([schema, level, "true"]),
            runs: RUNS.with([schema, level]),
        }
    }

    pub fn start(&self, seats: usize, waited: Duration) {
        self.dispatched.inc();
        self.running.inc();
        self.seats.add(seats as f64);
        self.waits.observe(waited.as_secs_f64());
    }

    pub fn finish(&self, seats: usize, taken: Duration) {
        self.running.dec();
        self.seats.sub(seats as f64);
        self.runs.observe(taken.as_secs_f64());
    }
}

pub(crate) fn reject(schema: &FlowSchema, reason: Rejection) {
    let reason = match reason {
        Rejection::ConcurrencyLimit => "concurrency-limit",
        Rejection::QueueFull => "queue-full",
        Rejection::TimeOut => "time-out",
    };
    REJECTED.with([&schema.name, &schema.level.name, reason]).inc();
}

pub(crate) fn set_limits(level: &str, nominal: usize, lendable: usize, most_borrowed: usize) {
    NOMINAL.with([level]).set(nominal as f64);
    LOWER.with([level]).set(nominal.saturating_sub(lendable) as f64);
    UPPER.with([level]).set(nominal.saturating_add(most_borrowed) as f64);
}
