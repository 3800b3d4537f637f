//! Finds the triggers that exist.

use std::collections::BTreeMap;
use std::sync::Arc;

use wherry_cache::Object;
use wherry_cluster::ApiResource;
use wherry_object::time::{Timestamp, parse_rfc3339};
use wherry_object::{Status, Str, Value};

use super::{Job, Task};
use crate::Engine;

pub(super) type Existing = (Arc<ApiResource>, Arc<Object>);

/// Those of the referenced objects that still exist.
pub(super) async fn find_triggers(engine: &Engine, references: Vec<Value>) -> Result<Vec<Existing>, Status> {
    let mut by_place: BTreeMap<[Str; 4], foldhash::HashSet<Str>> = BTreeMap::new();
    for reference in references {
        let place = ["apiVersion", "kind", "namespace", "name"].map(|field| reference[field].text().into());
        by_place.entry(place).or_default().insert(reference["uid"].text().into());
    }
    let discovery = engine.cluster.discovery();
    let mut found = Vec::new();
    for ([api_version, kind, namespace, name], uids) in by_place {
        wherry_budget::pace();
        let Some(resource) = discovery.by_kind(&api_version, &kind).filter(|it| it.is_stored()) else { continue };
        let all = engine.objects(resource, &namespace, (!name.is_empty()).then_some(&name)).await?;
        // Labels hold no trigger's name. One UID is found faster in the bytes than by parsing each object.
        let only =
            uids.iter().next().filter(|_| uids.len() == 1).map(|uid| memchr::memmem::Finder::new(uid.as_bytes()));
        let is_wanted = |it: &&Arc<Object>| {
            wherry_budget::pace();
            only.as_ref().is_none_or(|uid| uid.find(&it.json().bytes()).is_some()) && uids.contains(it.parse().uid())
        };
        let candidates: Vec<_> = match name.as_str() {
            "" => all.range(Some(&namespace), None).filter(is_wanted).collect(),
            name => all.get(&namespace, name).filter(is_wanted).into_iter().collect(),
        };
        found.extend(candidates.into_iter().map(|object| (resource.clone(), object.clone())));
    }
    Ok(found)
}

/// Whether nothing that exists still calls for the task.
pub(super) async fn is_trigger_gone(engine: &Engine, task: &Task) -> bool {
    match &task.job {
        Job::Trigger(subject, _) | Job::Restore(subject) | Job::Remove(subject) => {
            find_triggers(engine, vec![subject.clone()]).await.is_ok_and(|found| found.is_empty())
        }
        Job::RemoveAll | Job::Release(_) => task
            .policy
            .stored_at()
            .is_none_or(|(resource, key)| engine.cluster.cache(resource).get(&key.namespace, &key.name).is_none()),
        Job::RestoreAll | Job::Existing | Job::Missed { .. } | Job::WrittenSince(_) | Job::Stop(_) => false,
    }
}

pub(super) fn is_created_since(object: &Value, since: Timestamp) -> bool {
    parse_rfc3339(object.metadata()["creationTimestamp"].text()).is_ok_and(|created| created >= since)
}

/// A write to the status triggers no rule.
pub(super) fn is_written_since(object: &Value, since: Timestamp) -> bool {
    let mut writes = object.metadata()["managedFields"].items().iter().filter(|it| it["subresource"].is_zero());
    is_created_since(object, since) || writes.any(|it| parse_rfc3339(it["time"].text()).is_ok_and(|time| time >= since))
}
