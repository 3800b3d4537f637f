//! DaemonSets, which keep a pod on each node that suits their template.

mod plan;
mod pods;

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::{HashMap, HashSet};
use plan::{Daemon, Plan, Post, Welcome};
pub use pods::daemon_pod;
use pods::{GENERATION_LABEL, template_generation};
use wherry_cluster::Runner;
use wherry_cluster::placement::{NodeAffinity, repels, untolerated};
use wherry_cluster::resources::{DAEMON_SETS, NODES};
use wherry_object::selector::LabelSelector;
use wherry_object::time::Timestamp;
use wherry_object::{Status, Str, Value, value};
use wherry_views::View;
use wherry_views::apps_v1::DaemonSet;
use wherry_views::core_v1::Node;

use crate::adoption::Claim;
use crate::driver::{self, Identity, Workload};
use crate::history::{History, REVISION_LABEL, hash_of};
use crate::index::{Dependents, Facts};
use crate::pass::{Pass, seconds_after};
use crate::pod::{Phase, Pod};
use crate::{Shared, hash, share};

const LONGEST_BACKOFF_SECONDS: i64 = 900;

struct DaemonSets {
    nodes: Arc<Dependents<Taints>>,
}

#[derive(PartialEq)]
struct Taints(Value);

impl Facts for Taints {
    fn read(node: Value) -> Taints {
        Taints(Node::of(&node).spec().taints().raw().clone())
    }
}

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let nodes = Dependents::new(&*runner.cluster, &NODES);
    let identity =
        Identity { resource: &DAEMON_SETS, account: "daemon-set-controller", component: "daemonset-controller" };
    let queue = driver::start(runner, shared, identity, DaemonSets { nodes: Arc::clone(&nodes) });
    shared.pods.route_to(&*runner.cluster, &DAEMON_SETS, &queue);
    shared.revisions.route_to(&*runner.cluster, &DAEMON_SETS, &queue);
    nodes.subscribe(move |change| {
        let states = change.before.zip(change.after);
        if states.is_none_or(|(before, after)| before.labels != after.labels || before.facts != after.facts) {
            queue.resurvey();
        }
    });
    runner.start(nodes);
}

/// For each node, how long its next failed pod is kept, and until when.
#[derive(Default)]
struct Backoffs {
    generation: i64,
    by_node: HashMap<Str, (i64, Timestamp)>,
}

#[async_trait]
impl Workload for DaemonSets {
    type Memory = Backoffs;

    async fn reconcile(&self, pass: &Pass<'_>, set: Value, backoffs: &mut Backoffs) -> Result<(), Status> {
        if set.is_deleting() {
            return Ok(());
        }
        let spec = DaemonSet::of(&set).spec();
        let hash = |collisions| hash::of_template(spec.template(), collisions, pass.shared.release.version());
        let history = History::record(pass, &set, REVISION_LABEL, hash).await?;
        let hash = hash_of(&history.latest);
        let claim = Claim::among(&pass.shared.pods);
        let mut pods = claim.settle(pass, &set).await?;
        let (mut posts, homeless) = self.posts(pass, &set, hash, &pods);

        let mut plan = plan(&set, &posts);
        plan.delete.extend(homeless);
        backoffs.retire_ended(pass, &set, &posts, &mut plan);
        let missing = plan.create.clone().into_iter().map(|node: Str| daemon_pod(&set, hash, &node));
        let created = pass.create_pods(set.namespace(), missing).await;
        let deleted = pass.delete_pods(&plan.delete).await;
        if !plan.is_empty() {
            pods = claim.settle(pass, &set).await?;
            (posts, _) = self.posts(pass, &set, hash, &pods);
        }
        pass.write_status(&mut set.clone(), status(&set, &posts, history.collisions)).await?;

        let in_use = HashSet::from_iter(pods.iter().map(|pod| pod.label(REVISION_LABEL)));
        let limit = usize::try_from(spec.revision_history_limit().get()).unwrap_or(usize::MAX);
        history.trim(pass, history.earlier.len().saturating_sub(limit), &in_use).await?;
        created.and(deleted)
    }
}

impl DaemonSets {
    /// Each node, and the pods that wait for a node that does not exist.
    fn posts(&self, pass: &Pass<'_>, set: &Value, hash: &str, pods: &[Pod]) -> (Vec<Post>, Vec<Pod>) {
        let spec = DaemonSet::of(set).spec();
        let generation = template_generation(set);
        let mut by_node = HashMap::<&Str, Vec<Daemon>>::default();
        for pod in pods.iter().filter(|pod| !(pod.has_ended() && pod.is_deleting)) {
            by_node.entry(&pod.intended_node).or_default().push(Daemon {
                pod: Pod::clone(pod),
                is_updated: pod.label(REVISION_LABEL) == hash || Some(pod.label(GENERATION_LABEL)) == generation,
                is_available: pod.is_available(spec.min_ready_seconds().get(), pass),
            });
        }
        let pod_spec = spec.template().spec();
        let affinity = NodeAffinity::of_pod(pod_spec.raw());
        let tolerations = pods::tolerations(pod_spec);
        let mut posts = Vec::new();
        for node in self.nodes.selected("", &LabelSelector::default()) {
            wherry_budget::pace();
            let name = &node.key().name;
            let taints = node.facts.0.items();
            let suits = ["", name].contains(&pod_spec.node_name().get()) && affinity.matches(name, &node.labels);
            let welcome = if !suits || untolerated(taints, &tolerations, &["NoExecute"]).next().is_some() {
                Welcome::Unwanted
            } else if repels(taints, &tolerations) {
                Welcome::Tolerated
            } else {
                Welcome::Wanted
            };
            let mut daemons = by_node.remove(name).unwrap_or_default();
            // Times have whole seconds, so a pod and its replacement are often of one age.
            daemons.sort_by_key(|it| (it.pod.node.is_empty(), it.pod.created, !it.pod.is_ready(), it.is_updated));
            posts.push(Post { node: name.clone(), welcome, daemons });
        }
        let others = by_node.into_values().flatten().map(|daemon| daemon.pod);
        (posts, others.filter(|pod| pod.node.is_empty() && !pod.intended_node.is_empty() && !pod.is_deleting).collect())
    }
}

fn plan(set: &Value, posts: &[Post]) -> Plan {
    let strategy = DaemonSet::of(set).spec().update_strategy();
    let is_rolling = strategy.type_() == "RollingUpdate";
    let wanted = posts.iter().filter(|post| post.welcome == Welcome::Wanted).count() as i64;
    let surge = share::rounded_up(strategy.rolling_update().max_surge(), wanted) as usize;
    let unavailable = share::rounded_up(strategy.rolling_update().max_unavailable(), wanted) as usize;
    let mut plan = Plan::default();
    for post in posts {
        plan.cover(post, is_rolling && surge > 0);
    }
    match surge {
        _ if !is_rolling || !plan.is_empty() => {}
        0 => plan.roll(posts, unavailable.max(1)),
        _ => plan.surge(posts, surge),
    }
    plan
}

impl Backoffs {
    fn retire_ended(&mut self, pass: &Pass<'_>, set: &Value, posts: &[Post], plan: &mut Plan) {
        if std::mem::replace(&mut self.generation, set.generation()) != set.generation() {
            self.by_node.clear();
        }
        self.by_node.retain(|_, (_, until)| seconds_after(*until, LONGEST_BACKOFF_SECONDS) > pass.now);
        for post in posts.iter().filter(|post| post.welcome != Welcome::Unwanted) {
            for pod in post.daemons.iter().map(|daemon| &daemon.pod).filter(|pod| pod.has_ended()) {
                let (seconds, until) = self.by_node.entry(post.node.clone()).or_insert((1, pass.now));
                if !pass.has_come(*until) {
                    continue;
                }
                *until = seconds_after(pass.now, *seconds);
                *seconds = (2 * *seconds).min(LONGEST_BACKOFF_SECONDS);
                let place = format!("daemon pod {} on node {}", pod.key(), post.node);
                if pod.phase == Phase::Failed {
                    pass.warn("FailedDaemonPod", format!("Found failed {place}, will try to kill it"));
                } else {
                    pass.report("SucceededDaemonPod", format!("Found succeeded {place}, will try to delete it"));
                }
                plan.delete.push(Pod::clone(pod));
            }
        }
    }
}

fn status(set: &Value, posts: &[Post], collisions: Option<i64>) -> Value {
    let (wanted, others): (Vec<&Post>, Vec<&Post>) = posts.iter().partition(|post| post.welcome == Welcome::Wanted);
    let scheduled = wanted.iter().filter_map(|post| post.daemons.first());
    let available = scheduled.clone().filter(|daemon| daemon.is_available).count();
    value!({
        "observedGeneration": set.generation(),
        "desiredNumberScheduled": wanted.len(),
        "currentNumberScheduled": scheduled.clone().count(),
        "numberMisscheduled": others.iter().filter(|post| !post.daemons.is_empty()).count(),
        "numberReady": scheduled.clone().filter(|daemon| daemon.pod.is_ready()).count(),
        "updatedNumberScheduled": scheduled.filter(|daemon| daemon.is_updated).count(),
        "numberAvailable": available,
        "numberUnavailable": wanted.len() - available,
        "collisionCount": collisions,
        "conditions": DaemonSet::of(set).status().conditions().raw(),
    })
}
