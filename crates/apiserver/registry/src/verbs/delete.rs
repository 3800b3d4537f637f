use std::time::Duration;

use wherry_object::time::{self, Timestamp};
use wherry_object::{Reason, Status, Value, value};
use wherry_views::View;
use wherry_views::meta_v1::{self, ObjectMeta};

use crate::admission::{Attempt, Charge, Operation};
use crate::options::{DeleteOptions, ListOptions, WriteOptions};
use crate::storage::{Commit, Current};
use crate::{Answer, Call, Item, Listing, Outcome, Propagation, Rules};
use wherry_cache::next_batch;

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";
/// An informer that gets a pod's last two events at once never shows it terminating, and reconcilers count on that.
/// kube-apiserver takes 2 ms between them, but being slow it has left a reconciler time to catch up before.
const TIME_TO_BE_SEEN: Duration = Duration::from_millis(10);

/// What a delete does to an object.
enum Plan {
    /// Its deletion is under way already.
    Nothing,
    /// It stays, marked, until its finalizers or its grace period are over.
    Mark(Value),
    /// Watchers see it marked, then it goes.
    MarkAndRemove(Value),
    Remove,
}

impl Call<'_> {
    pub fn delete<'c>(&'c self, options: &'c DeleteOptions) -> Answer<'c, Outcome> {
        Box::pin(async move {
            let write_options =
                WriteOptions { dry_run: options.is_dry_run() || self.is_dry_run(), ..self.options.clone() };
            let call = Call { options: &write_options, ..*self };
            if !options.view().propagation_policy().is_set() && !options.view().orphan_dependents().is_set() {
                self.warn(self.resource.storage()?.rules.traits().propagation_warning);
            }
            loop {
                wherry_budget::checkpoint()?;
                if let Some(outcome) = call.try_delete(options.view()).await? {
                    return Ok(outcome);
                }
            }
        })
    }

    /// Deletes what a list with these options gives, and answers with that list.
    pub fn delete_collection<'c>(
        &'c self,
        options: &'c DeleteOptions,
        selection: &'c ListOptions,
    ) -> Answer<'c, Listing> {
        Box::pin(async move {
            let listing = self.list(selection).await?;
            let mut objects = listing.items.stored().peekable();
            while objects.peek().is_some() {
                // Deletes in flight together share a commit, and a budget.
                let batch = next_batch(&mut objects, |object| object.json().len());
                let deletes = batch.iter().map(|object| async move {
                    let call = Call { name: &object.key().name, ..*self };
                    call.delete(options).await.err().filter(|error| !error.is(Reason::NotFound))
                });
                if let Some(error) = futures_util::future::join_all(deletes).await.into_iter().flatten().next() {
                    return Err(error);
                }
                wherry_budget::renew();
            }
            drop(objects);
            Ok(listing)
        })
    }

    async fn try_delete(&self, options: meta_v1::DeleteOptions<'_>) -> Result<Option<Outcome>, Status> {
        let storage = self.resource.storage()?;
        let mut current = self.read_current().await?.ok_or_else(|| self.not_found())?;
        self.check_preconditions(options, &current.value)?;
        for hooks in &storage.hooks {
            hooks.before_delete(self, &current.value).await?;
        }
        // Only the long-deprecated `orphanDependents: false` learns from the code that the object is still there.
        let pending =
            |item| Outcome { code: if options.orphan_dependents().opt() == Some(false) { 202 } else { 200 }, item };
        let plan = plan(&*storage.rules, &current.value, options, Timestamp::now());
        let charges = match plan {
            Plan::Nothing => Vec::new(),
            _ => self.admit_deletion(&current.value, options).await?,
        };
        let mut charges_left = Vec::new();
        let was_deleting = current.value.is_deleting();
        let marks_first = matches!(plan, Plan::MarkAndRemove(_));
        if let Some(facade) = &storage.facade
            && let Some(deleted) = facade.delete(self, options.raw()).await
        {
            return deleted.map(|()| Some(Outcome::success(200, value!({}))));
        }
        match plan {
            Plan::Nothing => return Ok(Some(pending(Item::Tree(current.value)))),
            Plan::Mark(marked) => {
                let Commit::Done(item) = self.commit_with(marked, Some(&current), charges).await? else {
                    return Ok(None);
                };
                return Ok(Some(pending(item)));
            }
            Plan::MarkAndRemove(marked) => match self.commit_with(marked, Some(&current), charges).await? {
                Commit::Overtaken => return Ok(None),
                Commit::Done(Item::Stored(stored)) => current = Current { value: stored.parse(), stored },
                Commit::Done(Item::Tree(value)) => current.value = value,
            },
            Plan::Remove => charges_left = charges,
        }
        if marks_first && !was_deleting && !self.is_dry_run() {
            tokio::time::sleep(TIME_TO_BE_SEEN).await;
        }
        let item = match self.commit_removal(&current, charges_left).await? {
            Commit::Done(item) => item,
            // Another delete has finished this one. A new try would answer 404, or take a successor of the same name.
            Commit::Overtaken
                if marks_first
                    && self.read_current().await?.is_none_or(|now| now.value.uid() != current.value.uid()) =>
            {
                Item::Tree(current.value.clone())
            }
            Commit::Overtaken => return Ok(None),
        };
        if storage.rules.traits().returns_deleted {
            return Ok(Some(Outcome::ok(item)));
        }
        let id = &self.resource.id;
        let mut details =
            value!({"name": self.name, "group": &id.group, "kind": &id.resource, "uid": current.value.uid()});
        details.make_map().retain(|_, value| !value.is_zero());
        Ok(Some(Outcome::success(200, value!({"details": details}))))
    }

    async fn admit_deletion(&self, old: &Value, options: meta_v1::DeleteOptions<'_>) -> Result<Vec<Charge>, Status> {
        let attempt = Attempt {
            operation: Operation::Delete,
            delete_options: Some(options.raw()),
            ..Attempt::new(self, self.name, Some(old))
        };
        self.registry.admission.mutate(&attempt, &mut Value::Null).await?;
        self.registry.admission.validate(&attempt, Value::null()).await?;
        self.registry.admission.charge(&attempt, Value::null()).await
    }

    fn check_preconditions(&self, options: meta_v1::DeleteOptions<'_>, object: &Value) -> Result<(), Status> {
        let wanted = options.preconditions();
        for (field, wanted, actual, meaning) in [
            ("UID", wanted.uid(), object.uid(), "deleted and then recreated"),
            ("ResourceVersion", wanted.resource_version(), object.resource_version(), "modified"),
        ] {
            if wanted.is_set() && wanted != actual {
                let cause = format!(
                    "the {field} in the precondition ({wanted}) does not match the {field} in record ({actual}). The object might have been {meaning}"
                );
                return Err(Status::conflict(&self.resource.kind.group_kind(), self.name, cause));
            }
        }
        Ok(())
    }
}

fn plan(rules: &dyn Rules, object: &Value, options: meta_v1::DeleteOptions<'_>, now: Timestamp) -> Plan {
    let mut marked = object.clone();
    if rules.traits().two_step_deletion && !object.is_deleting() {
        marked.metadata_mut().insert("deletionTimestamp", time::format_seconds(now));
        rules.begin_deletion(&mut marked);
        set_propagation(rules.traits().propagation, &mut marked, options);
        return Plan::Mark(marked);
    }
    if rules.is_held(object) {
        return Plan::Nothing;
    }
    set_propagation(rules.traits().propagation, &mut marked, options);
    let meta = ObjectMeta::of(object.metadata());
    let requested = options.grace_period_seconds().opt().map(|seconds| if seconds < 0 { 1 } else { seconds });
    let running = meta.deletion_grace_period_seconds().get();
    let (deadline, grace) = match (meta.deletion_timestamp().opt(), rules.grace_period(object, requested)) {
        (None, Some(grace)) => (after(now, grace), grace),
        (Some(deadline), Some(_)) if running > 0 => {
            // A grace period can only be shortened. It still counts from the first delete.
            let Some(grace) = requested.filter(|grace| *grace < running) else { return Plan::Nothing };
            let deadline = after(deadline, grace - running);
            if deadline < now { (now, grace.min(1)) } else { (deadline, grace) }
        }
        _ if marked.finalizers().is_empty() => return Plan::Remove,
        (deadline, _) => (deadline.map_or(now, |deadline| deadline.min(now)), 0),
    };
    let metadata = marked.metadata_mut();
    metadata.insert("deletionTimestamp", time::format_seconds(deadline));
    metadata.insert("deletionGracePeriodSeconds", grace);
    if !object.is_deleting() && object.generation() > 0 {
        metadata.insert("generation", object.generation().saturating_add(1));
    }
    if grace == 0 && marked.finalizers().is_empty() { Plan::MarkAndRemove(marked) } else { Plan::Mark(marked) }
}

fn after(moment: Timestamp, seconds: i64) -> Timestamp {
    // Go's durations end at about 292 years.
    const LONGEST: i64 = i64::MAX / 1_000_000_000;
    Timestamp::from_second(moment.as_second() + seconds.clamp(-LONGEST, LONGEST)).unwrap_or(moment)
}

/// Leaves the garbage collector the finalizer that the request, the object or the kind asks for, in that order.
fn set_propagation(default: Propagation, object: &mut Value, options: meta_v1::DeleteOptions<'_>) {
    let is_collectors = |name: &&str| matches!(*name, ORPHAN | FOREGROUND);
    let present = object.finalizers().iter().map(Value::text).find(is_collectors);
    let wanted = match (options.orphan_dependents().opt(), options.propagation_policy().get()) {
        _ if default == Propagation::Unsupported => return,
        (Some(true), _) | (None, "Orphan") => Some(ORPHAN),
        (None, "Foreground") => Some(FOREGROUND),
        (Some(false), _) | (None, "Background") => None,
        _ => present.or((default == Propagation::Orphan).then_some(ORPHAN)),
    };
    if wanted != present {
        let others = object.finalizers().iter().map(Value::text).filter(|name| !is_collectors(name));
        let finalizers: Value = others.chain(wanted).collect();
        object.metadata_mut().insert("finalizers", finalizers);
    }
}
