//! Where a Job stands, by its status and the pods that it has yet to count. Has no effects.

use foldhash::{HashMap, HashSet};
use wherry_object::time::Timestamp;
use wherry_views::batch_v1::Job;
use wherry_views::{View, core_v1};

use super::backoff::ended_at;
use super::indexes::Indexes;
use super::pods::{FAILURE_COUNT, IGNORED_FAILURE_COUNT};
use super::policies::{Action, judge_failure, rule_met};
use crate::pod::{Phase, Pod};
use crate::template::annotation;

/// A pod that has ended and still has the finalizer.
pub(super) struct Ended {
    pub pod: Pod,
    pub at: Timestamp,
    /// None if it has succeeded.
    pub failure: Option<Action>,
    /// Whether it is not yet in the status.
    pub is_news: bool,
    /// Of its index, and with its own.
    pub counted_failures: i64,
    pub ignored_failures: i64,
}

pub(super) struct Verdict {
    pub is_success: bool,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    pub fn new(is_success: bool, reason: &str, message: &str) -> Verdict {
        Verdict { is_success, reason: reason.into(), message: message.into() }
    }
}

pub(super) struct Tally<'a> {
    pub job: Job<'a>,
    pub pods: &'a [Pod],
    pub active: Vec<Pod>,
    pub ended: Vec<Ended>,
    pub succeeded: i64,
    pub failed: i64,
    pub succeeded_indexes: Indexes,
    pub failed_indexes: Indexes,
}

impl<'a> Tally<'a> {
    pub fn new(job: Job<'a>, pods: &'a [Pod]) -> Tally<'a> {
        let status = job.status();
        let uncounted = status.uncounted_terminated_pods();
        let completions = job.spec().completions().get();
        let mut tally = Tally {
            job,
            pods,
            active: pods.iter().filter(|pod| pod.is_active()).cloned().collect(),
            ended: Vec::new(),
            succeeded: status.succeeded().get() + uncounted.succeeded().len() as i64,
            failed: status.failed().get() + uncounted.failed().len() as i64,
            succeeded_indexes: Indexes::parse(status.completed_indexes().get(), completions),
            failed_indexes: Indexes::parse(status.failed_indexes().get(), completions),
        };
        let noted = HashSet::from_iter(uncounted.succeeded().texts().chain(uncounted.failed().texts()));
        let has_ended = |pod: &&Pod| pod.has_ended() || pod.is_deleting && !tally.awaits_termination();
        let ended = pods.iter().filter(|pod| pod.is_tracked).filter(has_ended);
        tally.ended = ended.map(|pod| tally.examine(pod, !noted.contains(&*pod.uid))).collect();

        let news = tally.ended.iter().filter(|ended| ended.is_news);
        tally.failed += news.clone().filter(|ended| ended.counts_as_failed()).count() as i64;
        let succeeded = news.filter(|ended| ended.failure.is_none());
        if tally.is_indexed() {
            tally.succeeded_indexes = tally.succeeded_indexes.with(succeeded.filter_map(|it| tally.index_of(&it.pod)));
            tally.succeeded = tally.succeeded_indexes.count();
        } else {
            tally.succeeded += succeeded.count() as i64;
        }
        if let Some(limit) = job.spec().backoff_limit_per_index().opt() {
            let is_last = |it: &&Ended| {
                it.failure == Some(Action::FailIndex) || it.counts_as_failed() && it.counted_failures > limit
            };
            let exhausted = tally.ended.iter().filter(is_last).filter_map(|ended| tally.index_of(&ended.pod));
            let unfinished = exhausted.filter(|index| !tally.succeeded_indexes.contains(*index));
            tally.failed_indexes = tally.failed_indexes.with(unfinished);
        }
        tally
    }

    fn examine(&self, pod: &Pod, is_unnoted: bool) -> Ended {
        let object = pod.stored.parse();
        let view = core_v1::Pod::of(&object);
        let failure = (pod.phase != Phase::Succeeded).then(|| judge_failure(self.job.spec(), view));
        let earlier = |key| i64::from(annotation(&object, key).parse::<i32>().unwrap_or(0).max(0));
        let is_ignored = failure == Some(Action::Ignore);
        Ended {
            pod: Pod::clone(pod),
            at: ended_at(view),
            is_news: is_unnoted && self.has_place(pod),
            counted_failures: earlier(FAILURE_COUNT) + i64::from(!is_ignored),
            ignored_failures: earlier(IGNORED_FAILURE_COUNT) + i64::from(is_ignored),
            failure,
        }
    }

    pub fn is_indexed(&self) -> bool {
        self.job.spec().completion_mode() == "Indexed"
    }

    /// Whether a pod that is being deleted is neither failed nor replaced until it has ended.
    pub fn awaits_termination(&self) -> bool {
        self.job.spec().pod_replacement_policy() == "Failed" || self.job.spec().pod_failure_policy().is_set()
    }

    pub fn index_of(&self, pod: &Pod) -> Option<i64> {
        pod.completion_index.filter(|index| *index < self.job.spec().completions().get())
    }

    /// A pod of an indexed Job counts only with one of its indexes.
    pub fn has_place(&self, pod: &Pod) -> bool {
        !self.is_indexed() || self.index_of(pod).is_some()
    }

    /// With a limit per index, the last failed pod of each index that needs another. It holds the count until then.
    pub fn predecessors(&self) -> HashMap<i64, &Ended> {
        let mut found = HashMap::<i64, &Ended>::default();
        if !self.job.spec().backoff_limit_per_index().is_set() {
            return found;
        }
        let running = self.active.iter().filter_map(|pod| self.index_of(pod));
        let settled = self.succeeded_indexes.union(&self.failed_indexes).with(running);
        for ended in self.ended.iter().filter(|ended| ended.failure.is_some()) {
            if let Some(index) = self.index_of(&ended.pod).filter(|index| !settled.contains(*index)) {
                let last = found.entry(index).or_insert(ended);
                if (ended.all_failures(), ended.at) > (last.all_failures(), last.at) {
                    *last = ended;
                }
            }
        }
        found
    }

    pub fn verdict(&self, is_past_deadline: bool) -> Option<Verdict> {
        let spec = self.job.spec();
        let failure = |reason, message| Some(Verdict::new(false, reason, message));
        for (type_, is_success) in [("SuccessCriteriaMet", true), ("FailureTarget", false)] {
            let mut conditions = self.job.status().conditions().iter();
            if let Some(reached) = conditions.find(|it| it.type_() == type_ && it.status() == "True") {
                return Some(Verdict::new(is_success, reached.reason().get(), reached.message().get()));
            }
        }
        for ended in &self.ended {
            if let Some(Action::FailJob(message)) = &ended.failure {
                return failure("PodFailurePolicy", message);
            }
        }
        if self.is_past_backoff_limit() {
            return failure("BackoffLimitExceeded", "Job has reached the specified backoff limit");
        }
        if is_past_deadline {
            return failure("DeadlineExceeded", "Job was active longer than specified deadline");
        }
        let failed_indexes = self.failed_indexes.count();
        if spec.max_failed_indexes().opt().is_some_and(|most| failed_indexes > most) {
            return failure(
                "MaxFailedIndexesExceeded",
                "Job has exceeded the specified maximal number of failed indexes",
            );
        }
        if failed_indexes > 0 && failed_indexes + self.succeeded >= spec.completions().get() {
            return failure("FailedIndexes", "Job has failed indexes");
        }
        if let Some(position) = rule_met(spec, &self.succeeded_indexes) {
            return Some(Verdict::new(true, "SuccessPolicy", &format!("Matched rules at index {position}")));
        }
        let is_complete = self.active.is_empty() && self.succeeded >= spec.completions().opt().unwrap_or(1);
        is_complete.then(|| Verdict::new(true, "CompletionsReached", "Reached expected number of succeeded pods"))
    }

    fn is_past_backoff_limit(&self) -> bool {
        let limit = self.job.spec().backoff_limit().get();
        let restarts = || self.pods.iter().filter(|pod| !pod.has_ended()).map(|pod| pod.all_restarts).sum::<i64>();
        let restarts_in_place = self.job.spec().template().spec().restart_policy() == "OnFailure";
        self.failed > limit || restarts_in_place && restarts() >= limit.max(1)
    }
}

impl Ended {
    pub fn counts_as_failed(&self) -> bool {
        self.failure.as_ref().is_some_and(|action| *action != Action::Ignore)
    }

    pub fn all_failures(&self) -> i64 {
        self.counted_failures + self.ignored_failures
    }
}
