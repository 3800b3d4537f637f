//! The process's metrics. Any crate declares one as a `static`, and it appears in [`render`] from its first use.
//!
//! Invariant: a metric that is never used costs no time at start and no memory.
//! Invariant: a family holds at most [`MOST_SERIES`] series, so labels that users choose cannot exhaust the server.
//!
//! ```ignore
//! static CALLS: Counter<1> = Counter::new("calls_total", "Calls, by their result.", ["result"]);
//! CALLS.with(["ok"]).inc();
//! ```

use std::any::Any;
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use parking_lot::RwLock;
use prometheus::core::{MetricVec, MetricVecBuilder};
pub use prometheus::{Gauge as GaugeSeries, Histogram as HistogramSeries, IntCounter as CounterSeries};
use prometheus::{HistogramOpts, Opts, TextEncoder};

pub const MOST_SERIES: usize = 20_000;
/// Bounds in seconds, for steps that usually take milliseconds.
pub const SECONDS: &[f64] = &[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
/// What every label of the series past [`MOST_SERIES`] reads.
const OVERFLOW: &str = "other";

pub type Counter<const LABELS: usize> = Family<CounterSeries, LABELS>;
pub type Gauge<const LABELS: usize> = Family<GaugeSeries, LABELS>;
pub type Histogram<const LABELS: usize> = Family<HistogramSeries, LABELS>;

/// The series that share a name.
pub struct Family<S: 'static, const LABELS: usize> {
    name: &'static str,
    help: &'static str,
    labels: [&'static str; LABELS],
    buckets: &'static [f64],
    live: OnceLock<Live<S>>,
}

struct Live<S: 'static> {
    make: Maker<S>,
    hasher: RandomState,
    /// By the hash of their labels. The library's own look-up hashes a byte at a time and clones the series.
    series: RwLock<HashMap<u64, &'static S, RandomState>>,
}

impl<S> Live<S> {
    fn find<const LABELS: usize>(&self, key: u64, values: [&str; LABELS]) -> &'static S {
        if let Some(known) = self.series.read().get(&key) {
            return known;
        }
        let mut series = self.series.write();
        let values = if series.len() < MOST_SERIES { values } else { [OVERFLOW; LABELS] };
        series.entry(self.hasher.hash_one(values)).or_insert_with(|| Box::leak(Box::new((self.make)(&values))))
    }
}

type Recent = Cell<Option<(u64, &'static dyn Any)>>;

thread_local! {
    /// Series of all families, which hash differently. Even a lock that is only read bounces between cores.
    static RECENT: [Recent; 512] = const { [const { Cell::new(None) }; 512] };
}

type Maker<S> = Box<dyn Fn(&[&str]) -> S + Send + Sync>;

/// A counter, a gauge or a histogram.
pub trait Series: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn family(options: Opts, labels: &[&str], buckets: &[f64]) -> prometheus::Result<Maker<Self>>;
}

fn register<B: MetricVecBuilder + 'static>(family: MetricVec<B>) -> prometheus::Result<Maker<B::M>> {
    prometheus::register(Box::new(family.clone()))?;
    Ok(Box::new(move |values| family.with_label_values(values)))
}

impl Series for CounterSeries {
    fn family(options: Opts, labels: &[&str], _: &[f64]) -> prometheus::Result<Maker<Self>> {
        register(prometheus::IntCounterVec::new(options, labels)?)
    }
}

impl Series for GaugeSeries {
    fn family(options: Opts, labels: &[&str], _: &[f64]) -> prometheus::Result<Maker<Self>> {
        register(prometheus::GaugeVec::new(options, labels)?)
    }
}

impl Series for HistogramSeries {
    fn family(options: Opts, labels: &[&str], buckets: &[f64]) -> prometheus::Result<Maker<Self>> {
        register(prometheus::HistogramVec::new(HistogramOpts::from(options).buckets(buckets.into()), labels)?)
    }
}

impl<S: Series, const LABELS: usize> Family<S, LABELS> {
    /// A histogram has the bounds [`SECONDS`] unless it is given others.
    pub const fn new(name: &'static str, help: &'static str, labels: [&'static str; LABELS]) -> Self {
        Self::with_buckets(name, help, labels, SECONDS)
    }

    pub const fn with_buckets(
        name: &'static str,
        help: &'static str,
        labels: [&'static str; LABELS],
        buckets: &'static [f64],
    ) -> Self {
        Family { name, help, labels, buckets, live: OnceLock::new() }
    }

    /// The series with these values for its labels. A hot path may keep it.
    pub fn with(&self, values: [&str; LABELS]) -> &'static S {
        let live = self.live.get_or_init(|| self.start());
        let key = live.hasher.hash_one(values);
        RECENT.with(|recent| {
            let slot = &recent[key as usize % recent.len()];
            let known = slot.get().filter(|(found, _)| *found == key).and_then(|(_, series)| series.downcast_ref());
            known.unwrap_or_else(|| {
                let series = live.find(key, values);
                slot.set(Some((key, series)));
                series
            })
        })
    }

    /// Visits every series, as when gauges are zeroed before a scrape sets those that still apply.
    pub fn for_each(&self, visit: impl FnMut(&'static S)) {
        if let Some(live) = self.live.get() {
            live.series.read().values().copied().for_each(visit);
        }
    }

    #[expect(clippy::expect_used, reason = "names are constants, so a bad or repeated one fails its first test")]
    fn start(&self) -> Live<S> {
        let make = S::family(Opts::new(self.name, self.help), &self.labels, self.buckets);
        Live {
            make: make.expect("a metric is declared wrongly"),
            hasher: RandomState::default(),
            series: <_>::default(),
        }
    }
}

/// Every metric but the `disabled` ones, in Prometheus' text format.
pub fn render(disabled: &[String]) -> String {
    let mut families = prometheus::gather();
    families.retain(|family| disabled.iter().all(|name| name != family.name()));
    TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_appear_on_first_use_and_are_bounded() {
        static CALLS: Counter<1> = Counter::new("calls_total", "Calls.", ["who"]);
        static WAITS: Histogram<0> = Histogram::with_buckets("wait_seconds", "Waits.", [], &[1.0]);
        assert_eq!(render(&[]), "");
        CALLS.with(["a\"\n"]).inc();
        WAITS.with([]).observe(0.5);
        assert!(render(&[]).contains("calls_total{who=\"a\\\"\\n\"} 1\n"));
        assert!(render(&["calls_total".into()]).starts_with("# HELP wait_seconds"));
        (0..MOST_SERIES + 1).for_each(|number| CALLS.with([&number.to_string()]).inc());
        assert_eq!(CALLS.with([OVERFLOW]).get(), 2);
    }
}
