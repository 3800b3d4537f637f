//! Keeps the routes in step with the policies, on every replica.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use futures_util::StreamExt;
use parking_lot::Mutex;
use wherry_cache::{Event, EventKind};
use wherry_cluster::resources::CONFIG_MAPS;
use wherry_cluster::{
    ApiResource, Client, Cluster, Controller, Discovery, Following, Progress, Queue, Runner, Sources,
};
use wherry_object::{Status, Value, names};
use wherry_policy_engine::Operation::{Create, Delete, Update};

use super::routes::{CloneSources, Needs};
use super::{Remote, Routes};
use crate::policies::{self, Policy, PolicyId};
use crate::{Engine, work};

/// Gathers the policies of one `kubectl apply`.
const DELAY: Duration = Duration::from_millis(10);
/// A new version of a resource is not announced.
const INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Router {
    engine: Arc<Engine>,
    remote: Arc<Remote>,
    following: OnceLock<Following>,
    /// With the ID of the discovery that they are from.
    known: Mutex<(u64, HashMap<PolicyId, Arc<Needs>>)>,
}

impl Router {
    pub fn start(engine: &Arc<Engine>, remote: &Arc<Remote>, runner: &Runner) {
        let router = Arc::new(Router {
            engine: engine.clone(),
            remote: remote.clone(),
            following: OnceLock::new(),
            known: Mutex::default(),
        });
        let queue = Queue::default();
        router.following.get_or_init(|| Following::new(&router, &queue));
        let mut changes = engine.cluster.discovery_changes();
        runner.start_on(router, queue.clone());
        tokio::spawn(async move {
            while changes.next().await.is_some() {
                queue.add(());
            }
        });
    }

    fn needs(&self, discovery: &Discovery) -> Vec<Arc<Needs>> {
        let mut known = self.known.lock();
        let (basis, earlier) = std::mem::take(&mut *known);
        let needs = |policy: &Arc<Policy>| {
            let same = earlier.get(&policy.id).filter(|it| basis == discovery.id() && Arc::ptr_eq(&it.policy, policy));
            same.cloned().unwrap_or_else(|| Arc::new(Needs::of(policy, discovery)))
        };
        let all = Vec::from_iter(self.engine.policies.all().iter().map(needs));
        *known = (discovery.id(), all.iter().map(|it| (it.policy.id.clone(), it.clone())).collect());
        all
    }

    /// Where a policy computes them, they are known from the labels of the clones.
    async fn clone_sources(&self, needs: &[Arc<Needs>], discovery: &Discovery) -> CloneSources {
        let mut sources = CloneSources::default();
        let mut computing = None;
        for policy in needs.iter().map(|it| &it.policy).filter(|it| it.work.iter().any(|rule| rule.synchronizes)) {
            match work::generated_kinds(policy) {
                Some(_) => add_named_sources(&mut sources, policy, discovery),
                None => computing = Some(policy),
            }
        }
        let mut followed = vec![(Arc::new(CONFIG_MAPS.clone()), self.engine.configuration.config_maps.clone())];
        if let Some(policy) = computing {
            if let Err(failure) = work::watch_generated(&self.engine, Some(policy)).await {
                tracing::warn!(error = ?failure.message, "cannot watch generated objects");
            }
            for (resource, cache, namespaces) in self.engine.downstream.source_namespaces() {
                if !namespaces.is_empty() {
                    sources.rules.add_resource(&resource, "", &[Update, Delete]);
                }
                sources.computed.extend(namespaces.iter().map(|it| (resource.name.clone(), it.clone())));
                sources.are_anywhere |= namespaces.iter().any(|it| it == work::ANYWHERE);
                sources.namespaces.extend(namespaces.into_iter().filter(|it| !it.is_empty() && it != work::ANYWHERE));
                // Under a name of its own, since the configuration is a ConfigMap too.
                let name = wherry_object::format_str!("generated {}", resource.name);
                followed.push((Arc::new(ApiResource { name, ..(*resource).clone() }), cache));
            }
        }
        if let Some(following) = self.following.get() {
            following.set(followed);
        }
        sources
    }
}

fn add_named_sources(sources: &mut CloneSources, policy: &Policy, discovery: &Discovery) {
    for target in work::generate_targets(policy) {
        let source = if target["cloneList"].is_zero() { &target["clone"] } else { &target["cloneList"] };
        if source.is_zero() {
            continue;
        }
        for kind in work::kinds_of(target) {
            sources.rules.add_kind(&kind, &[Create, Update, Delete], discovery);
        }
        let home = &policy.id.namespace;
        match if home.is_empty() { source["namespace"].text() } else { home } {
            "" => {}
            namespace if names::dns1123_label(namespace).is_empty() => _ = sources.namespaces.insert(namespace.into()),
            _ => sources.are_anywhere = true,
        }
    }
}

#[async_trait]
impl Controller for Router {
    type Key = ();

    fn name(&self) -> &'static str {
        "kyverno-routes"
    }

    fn sources(&self) -> Sources {
        Sources::Named(policies::RESOURCES.into_iter().filter(|it| !policies::is_exception(it)).collect())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<()>) {
        queue.add(());
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<()>) {
        let is_generated = resource.name.starts_with("generated ");
        if !is_generated || event.kind != EventKind::Deleted && work::is_clone(&event.object) {
            queue.add_after((), DELAY);
        }
    }

    async fn reconcile(&self, client: &Client<'_>, (): &()) -> Result<Progress, Status> {
        let discovery = client.cluster.discovery();
        self.engine.downstream.forget_idle();
        let needs = self.needs(&discovery);
        let sources = self.clone_sources(&needs, &discovery).await;
        let data = Value::Map(self.engine.configuration.data());
        let routes = Routes::new(&needs, &sources, &self.engine.settings, &data);
        self.remote.routes.send_replace(Some(Arc::new(routes)));
        Ok(Progress::After(INTERVAL))
    }
}
