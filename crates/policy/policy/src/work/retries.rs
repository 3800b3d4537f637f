//! What becomes of an UpdateRequest whose work fails.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_object::{Reason, Status, Str, Value, value};

use super::{Task, triggers};
use crate::secrecy::Seen;
use crate::{Engine, metrics};

/// A failure is written down this often, and after that only when its cause changes.
const RECORDED_RETRIES: i64 = 4;
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// How long work for a trigger that is gone may fail.
const PATIENCE: Duration = Duration::from_secs(15);
/// The same, while the cause is the server's or a webhook's.
const PATIENCE_IN_OUTAGE: Duration = Duration::from_secs(3600);

/// Since when each task has failed.
#[derive(Default)]
pub(super) struct Retries(Mutex<HashMap<Str, Instant>>);

pub(super) enum Next {
    GiveUp,
    /// With the record's new status, if that is worth a write.
    Retry {
        status: Option<Value>,
        after: Duration,
    },
}

impl Retries {
    pub fn forget(&self, name: &str) {
        self.0.lock().remove(name);
    }

    pub async fn after(&self, engine: &Engine, task: &Task, record: &Value, failure: &Status, seen: &Seen) -> Next {
        metrics::REQUEUED.with([crate::identity::Identity::Background.controller()]).inc();
        let cause = seen.conceal(&failure.to_string());
        let failed_for = self.0.lock().entry(record.name().into()).or_insert_with(Instant::now).elapsed();
        let patience = if is_outage(failure) { PATIENCE_IN_OUTAGE } else { PATIENCE };
        if failed_for >= patience && triggers::is_trigger_gone(engine, task).await {
            tell_of_failure(engine, task, &format!("gave up, since the trigger is gone: {cause}"));
            return Next::GiveUp;
        }
        let retries = record["status"]["retryCount"].as_int().unwrap_or(0);
        let is_news = record["status"]["message"] != cause.as_str();
        if is_news {
            tell_of_failure(engine, task, &cause);
        }
        let status = (is_news || retries < RECORDED_RETRIES)
            .then(|| value!({"state": "Failed", "message": cause, "retryCount": retries.saturating_add(1)}));
        Next::Retry { status, after: failed_for.clamp(FIRST_RETRY, LONGEST_RETRY) }
    }
}

pub(super) fn is_outage(failure: &Status) -> bool {
    use Reason::{InternalError, ServerTimeout, ServiceUnavailable, Timeout, TooManyRequests};
    [InternalError, ServiceUnavailable, ServerTimeout, Timeout, TooManyRequests].into_iter().any(|it| failure.is(it))
}

pub(super) fn tell_of_failure(engine: &Engine, task: &Task, cause: &str) {
    let policy = engine.policies.get(&task.policy);
    let source = policy.map_or_else(|| task.policy.outline(), |policy| policy.source.clone());
    let subject = task.job.subject();
    let related = subject
        .as_map()
        .map(|_| value!({"apiVersion": subject.api_version(), "kind": subject.kind(), "metadata": subject}));
    engine.reporter(task.controller()).failure(&source, &task.rule, &Value::from(related), cause);
}
