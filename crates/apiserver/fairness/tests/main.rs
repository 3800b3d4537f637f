#![allow(clippy::unwrap_used)]

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use wherry_auth::{Attributes, User};
use wherry_fairness::{Fairness, Rejection, Seat};
use wherry_object::{Value, json, value};
use wherry_store::{Draft, Key, Store, Write};

type Request<'a> = BoxFuture<'a, Result<Seat, Rejection>>;

/// Ten seats for each level, which the group of the same name is sent to.
async fn fairness(levels: &[(&str, Value)]) -> Fairness {
    let store = Store::in_memory();
    for (name, limited) in levels {
        let mut limited = limited.clone();
        limited.set("nominalConcurrencyShares", 1);
        let rule = value!({"subjects": [{"kind": "Group", "group": {"name": *name}}], "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}]});
        let schema = value!({"priorityLevelConfiguration": {"name": *name}, "distinguisherMethod": {"type": "ByUser"}, "rules": [rule]});
        for (resource, spec) in [("prioritylevelconfigurations", value!({"limited": limited})), ("flowschemas", schema)]
        {
            let json = json::to_vec(&value!({"_revision": "", "metadata": {"name": *name}, "spec": spec}));
            let draft = Draft { json, revision_at: r#"{"_revision":""#.len(), ..Draft::default() };
            let collection = store.collection(&format!("{resource}.flowcontrol.apiserver.k8s.io"));
            store.write(Write::putting(&collection, Key::new("", *name), draft, None)).await.unwrap();
        }
    }
    Fairness::new(&store, 10 * levels.len())
}

fn queuing(queues: i64, hand: i64, length: i64) -> Value {
    value!({"limitResponse": {"queuing": {"queues": queues, "handSize": hand, "queueLengthLimit": length}}})
}

fn request<'a>(fairness: &'a Fairness, user: &str, group: &str, patience: Duration) -> Request<'a> {
    let flow = fairness.classify(&Attributes::for_path(&User::new(user, [group]), "get", "/")).unwrap();
    async move { fairness.seat(&flow, 1, patience).await }.boxed()
}

/// Takes every seat that can be had without waiting.
fn fill(fairness: &Fairness, group: &str) -> Vec<Seat> {
    std::iter::from_fn(|| request(fairness, "flood", group, Duration::MAX).now_or_never()?.ok()).collect()
}

fn waiting<'a>(fairness: &'a Fairness, user: &str) -> Request<'a> {
    let mut waiting = request(fairness, user, "a", Duration::MAX);
    assert!((&mut waiting).now_or_never().is_none());
    waiting
}

#[tokio::test]
async fn a_level_borrows_what_is_lent_and_the_lender_gets_it_back() {
    let fairness = fairness(&[
        ("a", value!({})),
        ("b", value!({"lendablePercent": 50})),
        ("c", value!({"borrowingLimitPercent": 20})),
    ])
    .await;
    assert_eq!(fill(&fairness, "c").len(), 12);
    let borrower = fill(&fairness, "a");
    assert_eq!([borrower.len(), fill(&fairness, "c").len()], [15, 10]);
    let lender = fill(&fairness, "b");
    drop(borrower);
    assert_eq!([lender.len(), fill(&fairness, "a").len()], [10, 10]);
}

#[tokio::test]
async fn a_quiet_flow_passes_a_flood() {
    let fairness = fairness(&[("a", queuing(100_000, 2, 50))]).await;
    let mut seats = fill(&fairness, "a");
    assert_eq!(seats.len(), 8);
    for user in ["first", "second"] {
        seats.push(request(&fairness, user, "a", Duration::MAX).now_or_never().unwrap().unwrap());
    }
    let flood = Vec::from_iter((0..100).map(|_| waiting(&fairness, "flood")));
    assert_eq!(request(&fairness, "flood", "a", Duration::MAX).await.err(), Some(Rejection::QueueFull));
    let quiet = waiting(&fairness, "quiet");
    seats.truncate(7);
    assert!(quiet.now_or_never().is_some_and(|seat| seat.is_ok()));
    drop((flood, seats));
    assert_eq!(fill(&fairness, "a").len(), 8);
}

#[tokio::test]
async fn a_request_waits_only_so_long() {
    let fairness = fairness(&[("a", queuing(1, 1, 1)), ("b", value!({}))]).await;
    let _seats = (fill(&fairness, "a"), fill(&fairness, "b"));
    let _last = [request(&fairness, "x", "a", Duration::MAX).await, request(&fairness, "y", "a", Duration::MAX).await];
    for (group, reason) in [("a", Rejection::TimeOut), ("a", Rejection::TimeOut), ("b", Rejection::ConcurrencyLimit)] {
        assert_eq!(request(&fairness, "late", group, Duration::from_millis(1)).await.err(), Some(reason));
    }
}
