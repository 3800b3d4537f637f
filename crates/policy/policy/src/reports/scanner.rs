//! Decides when an object's report is made again: when the object changes, when its policies do, and on the interval.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::RwLock;
use wherry_object::{Status, Str, Value};
use wherry_reconcile::{Controller, Leadership, Progress, Queue, Runner, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, EventKind};

use super::plan::{self, Plan, Range, Watched};
use super::{Place, Work, delay, native};
use crate::Engine;
use crate::identity::Identity;
use crate::policies::{self, Policy, PolicyId};

const ROLES: [&str; 2] = ["clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"];

pub(super) struct Scanner {
    pub engine: Arc<Engine>,
    pub leadership: Leadership,
    pub plan: RwLock<Arc<Plan>>,
    watched: RwLock<Watched>,
}

#[async_trait]
impl Controller for Scanner {
    type Key = Work;

    fn name(&self) -> &'static str {
        Identity::Reports.controller()
    }

    /// Scanning is all computation. These are enough that slow namespaces leave some to the others.
    fn concurrency(&self) -> usize {
        8
    }

    fn namespace(work: &Work) -> &str {
        match work {
            Work::Object((_, key)) | Work::Policy((_, key)) => &key.namespace,
            Work::Range((_, namespace)) => namespace.as_deref().unwrap_or_default(),
            Work::Plan | Work::Interval => "",
        }
    }

    fn sources(&self) -> Sources {
        Sources::All
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Work>) {
        for name in policies::COLLECTIONS {
            let all = registry.store.collection(name).snapshot();
            queue.extend(all.range(None, None).map(|it| Work::Policy((Str::new_static(name), it.key().clone()))));
        }
        let watched = self.watched.read();
        queue.extend(watched.policies.keys().filter_map(PolicyId::stored_at).map(Work::Policy));
        queue.extend(watched.exceptions.keys().cloned().map(Work::Policy));
        queue.add_after(Work::Plan, delay());
        queue.add_after(Work::Interval, delay());
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Work>) {
        let place = (Str::from(collection), event.object.key().clone());
        if policies::COLLECTIONS.contains(&collection) {
            queue.add(Work::Policy(place.clone()));
        }
        let decides_plan = ROLES.contains(&collection) || native::COLLECTIONS.as_flattened().contains(&collection);
        if decides_plan || collection.starts_with("customresourcedefinitions.") {
            queue.add_after(Work::Plan, delay());
        }
        let mut subjects = self.engine.reports.subjects.lock();
        let known = subjects.get_mut(&place).map(|it| it.admitted.take_if(|_| event.kind != EventKind::Added));
        drop(subjects);
        if known.is_some() || self.scans(collection, Some(&place.1.namespace)) {
            queue.add_after(Work::Object(place), delay());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        let registry = client.registry();
        match work {
            Work::Object(place) => self.report_on(registry, place).await?,
            Work::Policy(place) if policies::is_exception(&place.0) => self.follow_exception(registry, place),
            Work::Policy(place) => self.follow_policy(registry, place),
            Work::Range(range) => self.queue_objects(registry, range),
            Work::Plan => self.replan(registry).await,
            Work::Interval => {
                let plan = self.plan.read().clone();
                self.rescan(plan.listable.keys().filter(|it| self.scans(it, None)).map(|it| (it.clone(), None)));
                let known = Vec::from_iter(self.engine.reports.subjects.lock().keys().cloned());
                for place in known {
                    self.queue().add_after(Work::Object(place), 2 * delay());
                }
                return Ok(Progress::After(self.engine.settings.scan_interval));
            }
        }
        Ok(Progress::Done)
    }
}

impl Scanner {
    pub fn new(engine: &Arc<Engine>, runner: &Runner) -> Scanner {
        let leadership = runner.leadership.clone();
        Scanner { engine: engine.clone(), leadership, plan: RwLock::default(), watched: RwLock::default() }
    }

    fn queue(&self) -> &Queue<Work> {
        &self.engine.reports.queue
    }

    fn scans(&self, collection: &str, namespace: Option<&str>) -> bool {
        self.watched.read().scans(&self.plan.read(), collection, namespace)
    }

    fn rescan(&self, ranges: impl IntoIterator<Item = Range>) {
        for range in ranges {
            self.queue().add_after(Work::Range(range), delay());
        }
    }

    fn queue_objects(&self, registry: &Registry, (collection, namespace): &Range) {
        let all = registry.store.collection(collection).snapshot();
        for object in all.range(namespace.as_deref(), None) {
            wherry_budget::pace();
            let place = (collection.clone(), object.key().clone());
            let is_known = || self.engine.reports.subjects.lock().contains_key(&place);
            if self.scans(collection, Some(&place.1.namespace)) || is_known() {
                self.queue().add(Work::Object(place));
            }
        }
    }

    async fn replan(&self, registry: &Registry) {
        let has_policies = !self.watched.read().policies.is_empty();
        let plan = Arc::new(Plan::make(registry, &self.engine.settings, has_policies).await);
        let old = std::mem::replace(&mut *self.plan.write(), plan.clone());
        let newly_listable = plan.listable.keys().filter(|it| !old.listable.contains_key(*it) && self.scans(it, None));
        self.rescan(newly_listable.map(|collection| (collection.clone(), None)));
        if old.native_sources != plan.native_sources {
            let concerned = old.native_collections.union(&plan.native_collections);
            self.rescan(concerned.map(|collection| (collection.clone(), None)));
        }
    }

    fn follow_policy(&self, registry: &Registry, (collection, key): &Place) {
        let Some(id) = PolicyId::at(collection, key) else { return };
        let policy = self.engine.policies.get(&id);
        let earlier = self.watched.write().replace(&id, policy.clone());
        if policy.is_some() && policy.as_ref().map(Arc::as_ptr) == earlier.as_ref().map(Arc::as_ptr) {
            return;
        }
        if self.engine.settings.scans && self.plan.read().listable.is_empty() {
            self.queue().add(Work::Plan);
        }
        for policy in earlier.iter().chain(&policy) {
            self.rescan(plan::ranges(registry, policy));
        }
        let mut noted = self.engine.reports.noted.lock();
        let collections = if policy.is_some() { noted.get(&id).cloned() } else { noted.remove(&id) };
        let namespace = (!id.namespace.is_empty()).then_some(id.namespace);
        self.rescan(collections.into_iter().flatten().map(|collection| (collection, namespace.clone())));
    }

    fn follow_exception(&self, registry: &Registry, place: &Place) {
        let stored = registry.store.collection(&place.0).get(&place.1.namespace, &place.1.name);
        let current = stored.and_then(|it| Some((self.engine.policies.scope_of(&place.0, &it)?, it.parse())));
        let earlier = match &current {
            Some(current) => self.watched.write().exceptions.insert(place.clone(), current.clone()),
            None => self.watched.write().exceptions.remove(place),
        };
        for (scope, exception) in earlier.iter().chain(&current) {
            for policy in self.excused_by(exception) {
                let mut ranges = Vec::from_iter(plan::ranges(registry, &policy));
                if !scope.is_empty() {
                    ranges.retain_mut(|(_, namespace)| namespace.get_or_insert_with(|| scope.clone()) == scope);
                }
                self.rescan(ranges);
            }
        }
    }

    fn excused_by(&self, exception: &Value) -> Vec<Arc<Policy>> {
        let classic = exception["spec"]["exceptions"].items().iter().map(|entry| entry["policyName"].text());
        let cel = exception["spec"]["policyRefs"].items().iter().map(|entry| entry["name"].text());
        let names = foldhash::HashSet::from_iter(classic.chain(cel).filter_map(|key| key.rsplit('/').next()));
        self.watched.read().policies.values().filter(|it| names.contains(it.id.name.as_str())).cloned().collect()
    }
}
