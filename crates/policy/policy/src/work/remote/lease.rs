//! The lease with which a replica says up to when its work is done.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use wherry_cache::Key;
use wherry_cluster::resources::LEASES;
use wherry_cluster::{CacheScope, Client, ListOptions};
use wherry_object::selector::LabelSelector;
use wherry_object::time::{Timestamp, format_micros, parse_rfc3339};
use wherry_object::{Map, Reason, Value, format_str, value};

use crate::identity::BOOKKEEPER;
use crate::remote::Remote;
use crate::{Engine, NAMESPACE};

const LABEL: &str = "wherry.io/replica";
const DONE_UNTIL: &str = "wherry.io/done-until";
/// How long the leader waits for a renewal.
pub(super) const DURATION: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(4);
/// How long after a renewal the replica relies on it.
const COVERAGE: Duration = Duration::from_secs(10);

pub(super) fn scope() -> CacheScope {
    CacheScope { namespace: NAMESPACE.into(), ..CacheScope::metadata_with(LABEL) }
}

pub(super) fn done_until(lease: &Value) -> Option<Timestamp> {
    parse_rfc3339(lease.metadata()["annotations"][DONE_UNTIL].text()).ok()
}

fn key(remote: &Remote) -> Key {
    Key::new(NAMESPACE, format_str!("wherry-replica-{}", remote.inbox.id))
}

fn client(engine: &Engine) -> Client<'_> {
    Client::new(&*engine.cluster, &BOOKKEEPER, "kyverno")
}

/// There is a lease only while some policy has background work.
pub(super) async fn keep(engine: Arc<Engine>, remote: Arc<Remote>) {
    let mut routes = remote.routes();
    let mut is_held = false;
    while !remote.inbox.is_closed() {
        let has_work = routes.borrow_and_update().as_ref().is_some_and(|routes| routes.has_work);
        if has_work || remote.inbox.oldest().is_some() {
            is_held = true;
            renew(&engine, &remote).await;
            sleep(RENEWAL).await;
        } else if is_held {
            is_held = !remove(&engine, &remote).await;
            if is_held {
                sleep(RENEWAL).await;
            }
        } else if routes.changed().await.is_err() {
            return;
        }
    }
}

async fn renew(engine: &Engine, remote: &Remote) {
    let (asked, now) = (Instant::now(), Timestamp::now());
    let Key { namespace, name } = key(remote);
    let annotations = value!({(DONE_UNTIL): format_micros(remote.inbox.oldest().unwrap_or(now))});
    let lease = value!({
        "apiVersion": &LEASES.api_version,
        "kind": &LEASES.kind,
        "metadata": {"namespace": namespace, "name": name, "labels": {(LABEL): "true"}, "annotations": annotations},
        "spec": {"renewTime": format_micros(now), "leaseDurationSeconds": DURATION.as_secs() as i64},
    });
    if let Ok(Ok(_)) = timeout(COVERAGE, client(engine).apply(&LEASES, lease)).await {
        remote.inbox.cover_until(Some(asked + COVERAGE));
    }
}

async fn remove(engine: &Engine, remote: &Remote) -> bool {
    remote.inbox.cover_until(None);
    remote.inbox.oldest().is_none()
        && match client(engine).delete(&LEASES, key(remote), Value::empty_map()).await {
            Ok(()) => true,
            Err(failure) => failure.is(Reason::NotFound),
        }
}

/// The last replica leaves its lease, so that the next catches up on what is admitted without a webhook meanwhile.
pub(super) async fn give_up(engine: &Engine, remote: &Remote) {
    remote.inbox.close();
    let labels = LabelSelector::from_labels(&Map::from_iter([(LABEL, "true")]));
    let leases = client(engine).list(&LEASES, NAMESPACE, &ListOptions { labels, ..ListOptions::default() }).await;
    if leases.is_ok_and(|leases| leases.len() > 1) {
        remove(engine, remote).await;
    }
}
