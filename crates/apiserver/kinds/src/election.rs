//! Coordinated leader election: the server gives a Lease to the best of the LeaseCandidates that answer a ping.
//!
//! Every write names the version that it read, so several servers may run this at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use wherry_auth::User;
use wherry_object::time::{self, SignedDuration};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Registry};
use wherry_views::coordination_v1::Lease;
use wherry_views::coordination_v1beta1::LeaseCandidate;

use crate::prelude::*;

const LEASES: (&str, &str) = ("coordination.k8s.io/v1", "leases");
const CANDIDATES: (&str, &str) = ("coordination.k8s.io/v1beta1", "leasecandidates");
const STRATEGY: &str = "OldestEmulationVersion";
const ROUND: Duration = Duration::from_millis(500);
/// How long a candidate has to answer, and how long a new holder has to renew.
const ELECTION: SignedDuration = SignedDuration::from_secs(5);
const CANDIDACY: SignedDuration = SignedDuration::from_mins(30);

#[derive(Debug, PartialEq)]
enum Step {
    Wait,
    /// The candidates at these positions.
    Ping(Vec<usize>),
    Write(Value),
}

pub async fn hold_elections(registry: Arc<Registry>) {
    let user = User::server();
    loop {
        tokio::time::sleep(ROUND).await;
        let (client, now) = (Client::new(&registry, &user, "kube-apiserver"), Timestamp::now());
        let mut by_lease = BTreeMap::<(Str, Str), Vec<Value>>::new();
        for object in registry.store.collection("leasecandidates.coordination.k8s.io").snapshot().range(None, None) {
            let candidate = object.tree();
            let spec = LeaseCandidate::of(&candidate).spec();
            if is_recent(
                spec.renew_time().opt().or(LeaseCandidate::of(&candidate).metadata().creation_timestamp().opt()),
                CANDIDACY,
                now,
            ) {
                let lease = (object.key().namespace.clone(), spec.lease_name().get().into());
                by_lease.entry(lease).or_default().push(candidate.clone());
            } else if let Ok(unchanged) =
                DeleteOptions::new(value!({"preconditions": {"resourceVersion": candidate.resource_version()}}))
            {
                report(client.delete(CANDIDATES, candidate.namespace(), candidate.name(), &unchanged).await);
            }
        }
        for ((namespace, name), candidates) in by_lease {
            let stored = registry.store.collection("leases.coordination.k8s.io").get(&namespace, &name);
            let lease = stored
                .as_ref()
                .map_or_else(|| value!({"metadata": {"name": name, "namespace": namespace}}), |it| it.parse());
            match next_step(&lease, &candidates, now) {
                Step::Wait => {}
                Step::Ping(silent) => {
                    for mut candidate in silent.into_iter().map(|at| candidates[at].clone()) {
                        candidate.entry("spec").set("pingTime", time::format_micros(now));
                        report(client.update(CANDIDATES, candidate).await);
                    }
                }
                Step::Write(lease) if stored.is_some() => report(client.update(LEASES, lease).await),
                Step::Write(lease) => report(client.create(LEASES, lease).await),
            }
        }
    }
}

/// The next round tries again.
fn report<T>(outcome: Result<T, Status>) {
    if let Err(error) = outcome {
        tracing::debug!(cause = ?error.message, "a step of a leader election failed");
    }
}

fn is_recent(at: Option<Timestamp>, span: SignedDuration, now: Timestamp) -> bool {
    at.is_some_and(|at| now.duration_since(at) < span)
}

fn version(text: Text<'_>) -> Option<semver::Version> {
    semver::Version::parse(text.get()).ok()
}

/// The strategy of the newest binary and, if that is the one that the server knows, the winner.
fn choose<'a>(candidates: &[LeaseCandidate<'a>]) -> Option<(&'a str, Option<&'a str>)> {
    let strategy = candidates.iter().max_by_key(|it| version(it.spec().binary_version()))?.spec().strategy().get();
    let rank = |it: &LeaseCandidate<'a>| {
        let versions = (version(it.spec().emulation_version())?, version(it.spec().binary_version())?);
        Some((versions, it.metadata().creation_timestamp().opt(), it.metadata().name().get()))
    };
    let winner = candidates.iter().filter_map(rank).min().map(|(.., name)| name);
    Some((strategy, winner.filter(|_| strategy == STRATEGY)))
}

fn next_step(lease: &Value, candidates: &[Value], now: Timestamp) -> Step {
    let candidates = Vec::from_iter(candidates.iter().map(LeaseCandidate::of));
    let spec = Lease::of(lease).spec();
    let duration = SignedDuration::from_secs(spec.lease_duration_seconds().get());
    let holder =
        spec.holder_identity().opt().filter(|it| !it.is_empty() && is_recent(spec.renew_time().opt(), duration, now));
    let has_renewed = |it: &LeaseCandidate<'_>, span| is_recent(it.spec().renew_time().opt(), span, now);
    let is_settled = holder.is_some() && choose(&candidates).is_some_and(|(_, best)| best.is_none() || best == holder);
    if is_settled && candidates.iter().all(|it| has_renewed(it, CANDIDACY / 2)) {
        return Step::Wait;
    }
    let owes_answer = |it: &LeaseCandidate<'_>| it.spec().ping_time().opt() > it.spec().renew_time().opt();
    let silent =
        (0..candidates.len()).filter(|at| !has_renewed(&candidates[*at], ELECTION) && !owes_answer(&candidates[*at]));
    let silent = Vec::from_iter(silent);
    if !silent.is_empty() {
        return Step::Ping(silent);
    }
    if candidates.iter().any(|it| owes_answer(it) && is_recent(it.spec().ping_time().opt(), ELECTION, now)) {
        return Step::Wait;
    }
    let present = Vec::from_iter(candidates.iter().copied().filter(|it| has_renewed(it, ELECTION)));
    let Some((strategy, winner)) = choose(&present) else { return Step::Wait };
    let mut wanted = lease.clone();
    let spec = wanted.entry("spec");
    spec.set("strategy", strategy);
    match (holder, winner) {
        (None, Some(winner)) => {
            spec.set("holderIdentity", winner);
            spec.set("renewTime", time::format_micros(now));
            spec.set("leaseDurationSeconds", ELECTION.as_secs());
            spec.remove("preferredHolder");
            spec.remove("acquireTime");
        }
        // The holder steps down by itself when it sees this.
        (Some(holder), Some(winner)) if holder != winner => spec.set("preferredHolder", winner),
        _ => {}
    }
    if wanted == *lease { Step::Wait } else { Step::Write(wanted) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_000_000;

    fn ago(seconds: i64) -> Str {
        time::format_micros(Timestamp::from_second(NOW - seconds).unwrap())
    }

    fn candidate(name: &str, version: &str, renewed: i64, pinged: Option<i64>) -> Value {
        value!({"metadata": {"name": name}, "spec": {
            "strategy": STRATEGY, "binaryVersion": "1.36.0", "emulationVersion": version,
            "renewTime": ago(renewed), "pingTime": pinged.map(ago),
        }})
    }

    fn step(lease: &Value, candidates: &[Value]) -> Step {
        next_step(lease, candidates, Timestamp::from_second(NOW).unwrap())
    }

    fn written(step: Step, field: &str) -> Value {
        if let Step::Write(lease) = step { lease["spec"][field].clone() } else { Value::Null }
    }

    #[test]
    fn the_oldest_version_that_answers_gets_a_free_lease() {
        let (free, new) = (Value::empty_map(), candidate("new", "1.36.0", 1, None));
        let with_old = |renewed, pinged| step(&free, &[new.clone(), candidate("old", "1.35.0", renewed, pinged)]);
        assert_eq!(with_old(60, None), Step::Ping(vec![1]));
        assert_eq!(with_old(60, Some(1)), Step::Wait);
        assert_eq!(written(with_old(0, Some(1)), "holderIdentity"), "old");
        assert_eq!(written(with_old(60, Some(9)), "holderIdentity"), "new");
    }

    #[test]
    fn a_holder_is_asked_to_make_way_only_for_a_better_candidate() {
        let held = |by: &str| value!({"spec": {"holderIdentity": by, "renewTime": ago(1), "leaseDurationSeconds": 5, "strategy": STRATEGY}});
        let candidates = [candidate("new", "1.36.0", 1, None), candidate("old", "1.35.0", 1, None)];
        assert_eq!(step(&held("old"), &candidates), Step::Wait);
        assert_eq!(written(step(&held("new"), &candidates), "preferredHolder"), "old");
        assert_eq!(written(step(&held("new"), &candidates), "holderIdentity"), "new");
    }
}
