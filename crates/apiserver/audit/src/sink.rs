//! A bounded queue in front of each backend, and the task that empties it in batches.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use wherry_metrics::Counter;
use wherry_object::Value;
use wherry_transport::KubeconfigWebhook;

use crate::{Format, LogFile, event};

pub(crate) static EVENTS: Counter<0> = Counter::new("apiserver_audit_event_total", "Audit events that were made.", []);
static LOST: Counter<1> =
    Counter::new("apiserver_audit_error_total", "Audit events that a backend did not get.", ["plugin"]);
static REJECTED: Counter<0> =
    Counter::new("apiserver_audit_requests_rejected_total", "Requests refused because they could not be audited.", []);

const MOST_QUEUED_BYTES: usize = 128 << 20;
/// For a mode that does not batch, in which only requests that are under way can queue.
const MOST_WAITING: usize = 10_000;
/// How long a request waits for a blocking sink that is not strict, and a shutdown for any.
const PATIENCE: Duration = Duration::from_secs(2);
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(30);
const WEBHOOK_ATTEMPTS: u32 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    Batch,
    #[default]
    Blocking,
    /// A request whose first event cannot be delivered fails.
    BlockingStrict,
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Mode, Self::Err> {
        match text {
            "batch" => Ok(Mode::Batch),
            "blocking" => Ok(Mode::Blocking),
            "blocking-strict" => Ok(Mode::BlockingStrict),
            _ => Err("it must be batch, blocking or blocking-strict"),
        }
    }
}

/// What the flags of one backend say.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub mode: Mode,
    pub buffer_size: usize,
    pub batch_size: usize,
    pub batch_wait: Duration,
    pub throttles: bool,
    pub batches_per_second: f64,
    pub burst: u32,
    pub truncates: bool,
    pub most_event_bytes: usize,
    pub most_batch_bytes: usize,
}

enum Backend {
    Log(Arc<Mutex<LogFile>>),
    /// With the first pause between attempts.
    Webhook(Box<KubeconfigWebhook>, Duration),
}

struct Entry {
    /// Empty for a request to deliver what has gathered.
    text: Vec<u8>,
    done: Option<oneshot::Sender<()>>,
    _room: Option<OwnedSemaphorePermit>,
}

pub struct Sink {
    name: &'static str,
    encode: fn(&Value) -> Vec<u8>,
    delivery: Delivery,
    queue: mpsc::Sender<Entry>,
    room: Arc<Semaphore>,
    /// Set while requests should not wait, and so that a failure is logged once.
    is_failing: Arc<AtomicBool>,
}

/// Says when a blocking sink has an event.
pub struct Receipt {
    done: oneshot::Receiver<()>,
    is_strict: bool,
    is_failing: Arc<AtomicBool>,
}

impl Receipt {
    pub(crate) async fn wait(self) -> bool {
        if self.is_strict {
            return self.done.await.inspect_err(|_| REJECTED.with([]).inc()).is_ok();
        }
        if timeout(PATIENCE, self.done).await.is_err() && !self.is_failing.swap(true, Relaxed) {
            tracing::error!("an audit backend is stalled; requests do not wait for it until it recovers");
        }
        true
    }
}

impl Sink {
    pub fn log(file: LogFile, format: Format, delivery: Delivery) -> Sink {
        let encode = if format == Format::Json { |event: &Value| event::json(event, false) } else { event::legacy };
        Sink::start("log", encode, Backend::Log(Arc::new(Mutex::new(file))), delivery)
    }

    pub fn webhook(remote: KubeconfigWebhook, first_pause: Duration, delivery: Delivery) -> Sink {
        Sink::start(
            "webhook",
            |event| event::json(event, true),
            Backend::Webhook(Box::new(remote), first_pause),
            delivery,
        )
    }

    fn start(name: &'static str, encode: fn(&Value) -> Vec<u8>, backend: Backend, mut delivery: Delivery) -> Sink {
        if delivery.mode != Mode::Batch {
            let (buffer_size, batch_size, batch_wait) = (MOST_WAITING, MOST_WAITING, Duration::ZERO);
            delivery = Delivery { buffer_size, batch_size, batch_wait, throttles: false, ..delivery };
        }
        let (queue, entries) = mpsc::channel(delivery.buffer_size.clamp(1, MOST_QUEUED_BYTES));
        let is_failing = Arc::new(AtomicBool::new(false));
        tokio::spawn(Worker { name, backend, delivery: delivery.clone(), is_failing: is_failing.clone() }.run(entries));
        Sink { name, encode, delivery, queue, room: Arc::new(Semaphore::new(MOST_QUEUED_BYTES)), is_failing }
    }

    pub(crate) fn submit(&self, event: &Value, is_first: bool) -> Option<Receipt> {
        let is_strict = is_first && self.delivery.mode == Mode::BlockingStrict;
        let waits = is_strict || self.delivery.mode != Mode::Batch && !self.is_failing.load(Relaxed);
        let (done, receipt) = waits.then(oneshot::channel).unzip();
        if let Err(cause) = self.enqueue(event, done) {
            lose(self.name, 1, cause, &self.is_failing);
        }
        receipt.map(|done| Receipt { done, is_strict, is_failing: self.is_failing.clone() })
    }

    fn enqueue(&self, event: &Value, done: Option<oneshot::Sender<()>>) -> Result<(), &'static str> {
        let fits = |text: &Vec<u8>| !self.delivery.truncates || text.len() <= self.delivery.most_event_bytes;
        let text = Some((self.encode)(event)).filter(fits).unwrap_or_else(|| (self.encode)(&event::truncated(event)));
        if !fits(&text) {
            return Err("an event is too large even without its bodies");
        }
        let room = self.room.clone().try_acquire_many_owned(text.len().min(MOST_QUEUED_BYTES) as u32).ok();
        let entry = Entry { text, done, _room: Some(room.ok_or("its queue is full")?) };
        self.queue.try_send(entry).map_err(|_| "its queue is full")
    }

    pub(crate) async fn flush(&self) {
        let (done, receipt) = oneshot::channel();
        let flushed = async {
            self.queue.send(Entry { text: Vec::new(), done: Some(done), _room: None }).await.ok()?;
            receipt.await.ok()
        };
        if timeout(PATIENCE, flushed).await.is_err() {
            tracing::error!("the audit {} did not take its last events in time", self.name);
        }
    }
}

fn lose(name: &'static str, events: usize, cause: &str, is_failing: &AtomicBool) {
    LOST.with([name]).inc_by(events as u64);
    if !is_failing.swap(true, Relaxed) {
        tracing::error!("the audit {name} is losing events: {cause}");
    }
}

struct Worker {
    name: &'static str,
    backend: Backend,
    delivery: Delivery,
    is_failing: Arc<AtomicBool>,
}

impl Worker {
    async fn run(self, mut queue: mpsc::Receiver<Entry>) {
        let (mut left_over, mut schedule) = (None, Instant::now());
        while let Some(first) = if left_over.is_some() { left_over.take() } else { queue.recv().await } {
            let mut batch = vec![first];
            left_over = self.gather(&mut batch, &mut queue).await;
            let events = Vec::from_iter(batch.iter().map(|entry| &entry.text[..]).filter(|text| !text.is_empty()));
            if !events.is_empty() {
                self.throttle(&mut schedule).await;
                if let Err(cause) = self.backend.deliver(&events, self.delivery.mode == Mode::Batch).await {
                    lose(self.name, events.len(), &cause, &self.is_failing);
                    continue;
                }
                self.is_failing.store(false, Relaxed);
            }
            batch.into_iter().filter_map(|entry| entry.done).for_each(|done| _ = done.send(()));
        }
    }

    /// Fills the batch until it is full, its time is up or a flush is asked for. Returns an entry that did not fit.
    async fn gather(&self, batch: &mut Vec<Entry>, queue: &mut mpsc::Receiver<Entry>) -> Option<Entry> {
        let Delivery { batch_size, batch_wait, truncates, most_batch_bytes, .. } = self.delivery;
        let (end, mut bytes) = (Instant::now() + batch_wait, batch[0].text.len());
        while batch.len() < batch_size && batch.last().is_some_and(|entry| !entry.text.is_empty()) {
            let next = if batch_wait.is_zero() {
                queue.try_recv().ok()?
            } else {
                timeout_at(end, queue.recv()).await.ok()??
            };
            bytes += next.text.len();
            if truncates && bytes > most_batch_bytes {
                return Some(next);
            }
            batch.push(next);
        }
        None
    }

    /// `schedule` is when the batches so far would have gone out, had there been no bursts.
    async fn throttle(&self, schedule: &mut Instant) {
        let Delivery { throttles, batches_per_second, burst, .. } = self.delivery;
        let Some(interval) = Duration::try_from_secs_f64(1.0 / batches_per_second).ok().filter(|_| throttles) else {
            return;
        };
        *schedule = (*schedule).max(Instant::now()) + interval.min(WEBHOOK_TIMEOUT * 100);
        if let Some(moment) = schedule.checked_sub(interval.saturating_mul(burst.max(1))) {
            sleep_until(moment).await;
        }
    }
}

impl Backend {
    async fn deliver(&self, events: &[&[u8]], may_retry: bool) -> Result<(), String> {
        match self {
            Backend::Log(file) => {
                let (file, mut lines) = (file.clone(), events.join(&b'\n'));
                lines.push(b'\n');
                let written = tokio::task::spawn_blocking(move || file.lock().append(&lines)).await;
                written.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
            }
            Backend::Webhook(remote, first_pause) => {
                let head = br#"{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":["#;
                let list = bytes::Bytes::from([head, &events.join(&b',')[..], b"]}"].concat());
                let mut pauses =
                    (1..WEBHOOK_ATTEMPTS).filter(|_| may_retry).map(|attempt| first_pause.saturating_mul(attempt));
                loop {
                    match (remote.post(list.clone(), WEBHOOK_TIMEOUT).await, pauses.next()) {
                        (Err(_), Some(pause)) => sleep(pause).await,
                        (outcome, _) => return outcome.map(drop),
                    }
                }
            }
        }
    }
}
