//! Decides when an object's report is made again: when the object changes, when its policies do, and on the interval.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use wherry_cache::Key;
use wherry_cluster::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CUSTOM_RESOURCE_DEFINITIONS};

use async_trait::async_trait;
use futures_util::StreamExt;
use parking_lot::RwLock;
use wherry_cache::{Event, EventKind};
use wherry_cluster::{
    ApiResource, Client, Cluster, Controller, Following, Leadership, Progress, Queue, Runner, Sources,
};
use wherry_object::time::Timestamp;
use wherry_object::{Status, Value};
use wherry_policy_cel::CelException;

use super::plan::{self, Plan, Range, Watched};
use super::{Place, Work, delay, native};
use crate::identity::Identity;
use crate::policies::{self, Policy, PolicyId};
use crate::remote::Rights;
use crate::{Engine, resources};

static ROLES: [&ApiResource; 2] = [&CLUSTER_ROLES, &CLUSTER_ROLE_BINDINGS];

pub(super) struct Scanner {
    pub engine: Arc<Engine>,
    pub leadership: Leadership,
    pub plan: RwLock<Arc<Plan>>,
    watched: RwLock<Watched>,
    pub is_planned: AtomicBool,
    /// For another server, of which only what is scanned is watched.
    pub following: OnceLock<Following>,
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
        let named = [&policies::RESOURCES[..], &ROLES, native::RESOURCES.as_flattened()].concat();
        if self.following.get().is_some() { Sources::Named(named) } else { Sources::All(named) }
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Work>) {
        let work = |resource: &ApiResource, key: &Key| Work::Policy((resource.name.clone(), key.clone()));
        for resource in policies::RESOURCES {
            queue.extend(cluster.cache(resource).snapshot().range(None, None).map(|it| work(resource, it.key())));
        }
        let watched = self.watched.read();
        queue.extend(
            watched.policies.keys().filter_map(PolicyId::stored_at).map(|(resource, key)| work(resource, &key)),
        );
        queue.extend(watched.exceptions.keys().cloned().map(Work::Policy));
        for resource in self.engine.settings.report_resources() {
            let Some(reports) = self.following.get().and_then(|it| it.cache(&resource.name)) else { continue };
            for report in reports.snapshot().range(None, None) {
                self.notice_report(report, false);
            }
        }
        queue.add_after(Work::Plan, delay());
        queue.add_after(Work::Interval, delay());
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Work>) {
        if self.react_to_report(resource, event) {
            return;
        }
        let place = (resource.name.clone(), event.object.key().clone());
        if policies::RESOURCES.iter().any(|it| it.is(resource)) {
            queue.add(Work::Policy(place.clone()));
        }
        let mut planned = ROLES.iter().chain(native::RESOURCES.as_flattened());
        if planned.any(|it| it.is(resource)) || resource.is(&CUSTOM_RESOURCE_DEFINITIONS) {
            queue.add_after(Work::Plan, delay());
        }
        let mut subjects = self.engine.reports.subjects.lock();
        let known = subjects.get_mut(&place).map(|it| it.admitted.take_if(|_| event.kind != EventKind::Added));
        drop(subjects);
        if known.is_some() || self.scans(&resource.name, Some(&place.1.namespace)) {
            queue.add_after(Work::Object(place), delay());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        let cluster = client.cluster;
        match work {
            Work::Object(place) if self.following.get().is_some() => return self.report_shared(cluster, place).await,
            Work::Object(place @ (collection, key)) => {
                let cache = cluster.discovery().storage_version(collection).map(|resource| cluster.cache(resource));
                self.report_on(cluster, place, cache.and_then(|cache| cache.get(&key.namespace, &key.name))).await?;
            }
            Work::Policy(place) => match resources::named(&policies::RESOURCES, &place.0) {
                Some(resource) if policies::is_exception(resource) => self.follow_exception(cluster, resource, place),
                Some(resource) => self.follow_policy(cluster, resource, &place.1),
                None => {}
            },
            Work::Range(range) => self.queue_objects(cluster, range),
            Work::Plan => self.replan(cluster).await?,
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
    pub fn start(engine: &Arc<Engine>, runner: &Runner) {
        let scanner = Arc::new(Scanner {
            engine: engine.clone(),
            leadership: runner.leadership.clone(),
            plan: RwLock::default(),
            watched: RwLock::default(),
            is_planned: AtomicBool::new(false),
            following: OnceLock::new(),
        });
        let queue = engine.reports.queue.clone();
        if engine.remote().is_some() {
            scanner.following.get_or_init(|| Following::new(&scanner, &queue));
            tokio::spawn(replan_on_changes(runner.clone(), queue.clone()));
        }
        runner.on_every_replica().start_on(scanner, queue);
    }

    fn queue(&self) -> &Queue<Work> {
        &self.engine.reports.queue
    }

    pub fn scans(&self, collection: &str, namespace: Option<&str>) -> bool {
        self.watched.read().scans(&self.plan.read(), collection, namespace)
    }

    fn rescan(&self, ranges: impl IntoIterator<Item = Range>) {
        for range in ranges {
            self.queue().add_after(Work::Range(range), delay());
        }
    }

    fn queue_objects(&self, cluster: &dyn Cluster, (collection, namespace): &Range) {
        let Some(resource) = cluster.discovery().storage_version(collection).cloned() else { return };
        let cache =
            self.following.get().map_or_else(|| Some(cluster.metadata_cache(&resource)), |it| it.cache(collection));
        let Some(all) = cache.map(|cache| cache.snapshot()) else {
            return self.queue_known(|(own, key)| {
                own == collection && namespace.as_ref().is_none_or(|it| *it == key.namespace)
            });
        };
        for object in all.range(namespace.as_deref(), None) {
            wherry_budget::pace();
            let place = (collection.clone(), object.key().clone());
            let is_known = || self.engine.reports.subjects.lock().contains_key(&place);
            if self.scans(collection, Some(&place.1.namespace)) || is_known() {
                self.queue().add(Work::Object(place));
            }
        }
    }

    fn queue_known(&self, is_wanted: impl Fn(&Place) -> bool) {
        let known = Vec::from_iter(self.engine.reports.subjects.lock().keys().filter(|it| is_wanted(it)).cloned());
        self.queue().extend(known.into_iter().map(Work::Object));
    }

    async fn replan(&self, cluster: &dyn Cluster) -> Result<(), Status> {
        let rights = match self.following.get() {
            Some(_) => Some(Rights::of(cluster, Identity::Reports).await?),
            None => None,
        };
        let has_policies = rights.is_some() || !self.watched.read().policies.is_empty();
        let plan = Arc::new(Plan::make(cluster, &self.engine.settings, has_policies, rights.as_ref()).await);
        let old = std::mem::replace(&mut *self.plan.write(), plan.clone());
        self.is_planned.store(true, Ordering::Release);
        self.follow_scanned(cluster);
        let newly_listable = plan.listable.keys().filter(|it| !old.listable.contains_key(*it) && self.scans(it, None));
        self.rescan(newly_listable.map(|collection| (collection.clone(), None)));
        if old.native_sources != plan.native_sources {
            let concerned = old.native_collections.union(&plan.native_collections);
            self.rescan(concerned.map(|collection| (collection.clone(), None)));
        }
        Ok(())
    }

    fn follow_policy(&self, cluster: &dyn Cluster, resource: &ApiResource, key: &Key) {
        let Some(id) = PolicyId::at(resource, key) else { return };
        let policy = self.engine.policies.get(&id);
        let earlier = self.watched.write().replace(&id, policy.clone());
        if policy.is_some() && policy.as_ref().map(Arc::as_ptr) == earlier.as_ref().map(Arc::as_ptr) {
            return;
        }
        if self.engine.settings.scans && self.plan.read().listable.is_empty() {
            self.queue().add(Work::Plan);
        }
        self.follow_scanned(cluster);
        // Another replica may have written its results into any report.
        let is_shared = self.following.get().is_some();
        if is_shared && policy.is_none() && earlier.as_ref().is_some_and(|it| self.engine.has_lasting_results(it)) {
            self.queue_known(|(_, key)| id.namespace.is_empty() || key.namespace == id.namespace);
        }
        for policy in earlier.iter().chain(&policy) {
            self.rescan(plan::ranges(cluster, policy));
        }
        let mut noted = self.engine.reports.noted.lock();
        let collections = if policy.is_some() { noted.get(&id).cloned() } else { noted.remove(&id) };
        let namespace = (!id.namespace.is_empty()).then_some(id.namespace);
        self.rescan(collections.into_iter().flatten().map(|collection| (collection, namespace.clone())));
    }

    fn follow_exception(&self, cluster: &dyn Cluster, resource: &ApiResource, place: &Place) {
        let stored = cluster.cache(resource).get(&place.1.namespace, &place.1.name);
        let current = stored.and_then(|it| Some((self.engine.policies.scope_of(resource, &it)?, it.parse())));
        let earlier = match &current {
            Some(current) => self.watched.write().exceptions.insert(place.clone(), current.clone()),
            None => self.watched.write().exceptions.remove(place),
        };
        let end = current.as_ref().and_then(|(_, exception)| CelException::expiry(exception));
        if let Some(Ok(left)) = end.map(|end| Timestamp::now().duration_until(end).try_into()) {
            self.queue().add_after(Work::Policy(place.clone()), left);
        }
        for (scope, exception) in earlier.iter().chain(&current) {
            for policy in self.excused_by(exception) {
                let mut ranges = Vec::from_iter(plan::ranges(cluster, &policy));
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

/// Who leads decides who watches, and another server's resources come and go unseen by the sources.
async fn replan_on_changes(mut runner: Runner, queue: Queue<Work>) {
    let mut resources = runner.cluster.discovery_changes();
    loop {
        tokio::select! {
            _ = runner.leadership.changed() => queue.resurvey(),
            Some(_) = resources.next() => queue.add_after(Work::Plan, delay()),
        }
    }
}
