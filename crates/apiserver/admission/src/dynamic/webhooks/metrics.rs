use std::time::Duration;

use wherry_metrics::{Counter, Histogram};
use wherry_registry::admission::Attempt;

use super::{Failure, Hook};

static DURATIONS: Histogram<4> = Histogram::with_buckets(
    "apiserver_admission_webhook_admission_duration_seconds",
    "How long calls to each webhook took.",
    ["name", "type", "operation", "rejected"],
    &[0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0],
);
static REJECTIONS: Counter<5> = Counter::new(
    "apiserver_admission_webhook_rejection_count",
    "Requests that a webhook refused, or that failed because it could not be called.",
    ["name", "type", "operation", "error_type", "rejection_code"],
);
static FAILED_OPEN: Counter<2> =
    Counter::new("apiserver_admission_webhook_fail_open_count", "Failed calls that were ignored.", ["name", "type"]);

pub(super) fn count(hook: &Hook, may_patch: bool, attempt: &Attempt<'_>, taken: Duration, failure: Option<&Failure>) {
    let (step, operation) = (if may_patch { "admit" } else { "validating" }, attempt.operation.as_str());
    let rejection = match failure {
        None => None,
        Some(Failure::Refusal(status)) => Some(("no_error", status.code.min(600))),
        Some(Failure::Call(_)) if hook.fails_open() => {
            FAILED_OPEN.with([&hook.name, step]).inc();
            None
        }
        Some(Failure::Call(_)) => Some(("calling_webhook_error", 0)),
    };
    DURATIONS.with([&hook.name, step, operation, &rejection.is_some().to_string()]).observe(taken.as_secs_f64());
    if let Some((error_type, code)) = rejection {
        REJECTIONS.with([&hook.name, step, operation, error_type, &code.to_string()]).inc();
    }
}
