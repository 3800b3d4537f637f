//! The sources that a policy computes are heard of only once their first clone is seen. This makes up for that moment.

use foldhash::HashSet;
use wherry_object::time::{SignedDuration, Timestamp};
use wherry_object::{Status, Str, Value};

use crate::Engine;
use crate::policies::Policy;
use crate::work::downstream::{Marks, is_clone};
use crate::work::triggers::{find_triggers, is_created_since};
use crate::work::{Job, Task};

/// An older clone may name a source that has been restored from a backup, under another UID.
const RECENT: SignedDuration = SignedDuration::from_mins(5);

async fn existing(engine: &Engine, references: Vec<Value>) -> Result<HashSet<Str>, Status> {
    Ok(find_triggers(engine, references).await?.iter().map(|(_, object)| object.parse().uid().into()).collect())
}

/// For the new clones in one resource, whose sources may have been changed or deleted unheard.
pub(super) async fn possibly_missed(engine: &Engine, policy: &Policy, resource: &str) -> Result<Vec<Task>, Status> {
    let since = Timestamp::now() - RECENT;
    let mut tasks = Vec::new();
    for rule in policy.work.iter().filter(|rule| rule.synchronizes) {
        let mut clones = engine.downstream.of(&policy.id, &rule.name, None);
        clones.retain(|(own, it)| own.name == resource && is_clone(it) && is_created_since(&it.parse(), since));
        let Some((cloned, _)) = clones.first() else { continue };
        let marks = Vec::from_iter(clones.iter().map(|(_, clone)| Marks::Stored(clone)));
        let triggers = existing(engine, marks.iter().map(|it| it.trigger()).collect()).await?;
        // The clone of a CEL policy names only the UID of its source, which is of the same resource.
        let all = engine.objects(cloned, "", None).await?;
        let mut settled = HashSet::from_iter(all.range(None, None).map(|it| Str::from(it.parse().uid())));
        for clone in marks.iter().filter(|it| triggers.contains(it.trigger()["uid"].text())) {
            let mut source = clone.source();
            source.set("apiVersion", &cloned.api_version);
            source.set("kind", &cloned.kind);
            if settled.insert(source["uid"].text().into()) {
                tasks.push(Task::new(&policy.id, rule, Job::Remove(source)));
            }
        }
        tasks.push(Task::new(&policy.id, rule, Job::RestoreAll));
    }
    Ok(tasks)
}
