//! Beside a running Kyverno: puts each request to both engines as a dry run, and tells where they differ.
//!
//! Its one webhook is called before all of Kyverno's, so it sees the request as they will. It answers at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use data_encoding::BASE64;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wherry_access::{AccessReviews, User};
use wherry_cache::{Collection, Revision};
use wherry_cel::Env;
use wherry_cel_admission::{Criteria, Endpoint, Inputs, MatchConditions, Matched, admission_scope};
use wherry_cluster::resources::{NAMESPACES, SERVICES};
use wherry_cluster::{ApiResource, CacheScope};
use wherry_metrics::Counter;
use wherry_object::{Status, Str, Value, json, value};
use wherry_policy::{Duty, NAMESPACE, Route, Routes};
use wherry_transport::Webhook;

use crate::registration::{MUTATING, VALIDATING};
use crate::review::{Judge, Review};
use crate::routing::Latest;
use crate::{own_client, patch};

pub(crate) const PATH: &str = "/shadow";
/// Configurations are called in the order of their names.
pub(crate) const CONFIGURATION: &str = "0-wherry-shadow";
const OF_KYVERNO: &str = "webhook.kyverno.io/managed-by=kyverno";
/// The requests that are being compared may hold this much. Each counts as at least a 256th of it.
const ROOM_BYTES: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

static REQUESTS: Counter<2> = Counter::new(
    "wherry_shadow_requests_total",
    "Requests by whether the engines agreed, differed, or were not compared.",
    ["outcome", "resource_kind"],
);

enum Answerer {
    Own(Arc<Route>),
    Kyverno { client: Result<Box<Webhook>, String>, service: Value },
}

/// One webhook of either engine.
struct Hook {
    is_mutating: bool,
    criteria: Criteria,
    conditions: MatchConditions,
    answerer: Answerer,
}

impl Hook {
    fn new(webhook: &Value, is_mutating: bool, answerer: Answerer) -> Hook {
        let scope = admission_scope(Env::for_stored_expressions(), false, true);
        let conditions = MatchConditions::compile(&scope, &webhook["matchConditions"]);
        Hook { is_mutating, criteria: Criteria::of_webhook(webhook), conditions, answerer }
    }
}

/// The webhooks of both engines, and what they were made from.
struct Hooks {
    routes: Arc<Routes>,
    revisions: [Revision; 2],
    own: Vec<Hook>,
    kyvernos: Vec<Hook>,
}

/// What an engine makes of a request: the object after its mutations, or why it refuses.
type Outcome = Result<Value, String>;

pub(crate) struct Shadow {
    judge: Arc<Judge>,
    routes: Latest,
    /// Kyverno's: the mutating ones, and the validating ones.
    pub configurations: [Collection; 2],
    hooks: Mutex<Option<Arc<Hooks>>>,
    services: Mutex<HashMap<Str, (Instant, Value)>>,
    room: Arc<Semaphore>,
}

impl Shadow {
    pub fn new(judge: Arc<Judge>, routes: Latest) -> Shadow {
        let scope = CacheScope { labels: OF_KYVERNO.into(), ..CacheScope::default() };
        let configurations = [&MUTATING, &VALIDATING].map(|resource| judge.cluster.scoped_cache(resource, &scope));
        let room = Arc::new(Semaphore::new(ROOM_BYTES));
        Shadow { judge, routes, configurations, hooks: Mutex::default(), services: Mutex::default(), room }
    }

    /// Those for ordinary resources, each with whether it mutates.
    fn kyvernos_webhooks(&self) -> Vec<(Value, bool)> {
        let mut all = Vec::new();
        for (cache, is_mutating) in self.configurations.iter().zip([true, false]) {
            for configuration in cache.snapshot().range(None, None).filter(|it| it.key().name != CONFIGURATION) {
                let webhooks = configuration.parse()["webhooks"].clone();
                let own = webhooks.items().iter().filter(|it| it["name"].text().contains(".kyverno.svc-"));
                all.extend(own.map(|webhook| (webhook.clone(), is_mutating)));
            }
        }
        all
    }

    /// For all that either engine wants to see.
    pub fn webhook(&self, routes: &Routes) -> Value {
        let kyvernos = self.kyvernos_webhooks();
        let webhooks = judging(routes).map(|route| &route.webhook).chain(kyvernos.iter().map(|(webhook, _)| webhook));
        let mut seen = BTreeSet::new();
        let rules = webhooks.flat_map(|it| it["rules"].items()).filter(|rule| seen.insert(rule.to_string()));
        let left_out =
            value!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", NAMESPACE]});
        value!({
            "name": "shadow.wherry.io",
            "rules": Value::from_iter(rules.cloned()),
            "namespaceSelector": {"matchExpressions": [left_out]},
            "failurePolicy": "Ignore",
            "timeoutSeconds": 1,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    }

    fn hooks(&self) -> Option<Arc<Hooks>> {
        let routes = self.routes.borrow().clone()?;
        let revisions = self.configurations.each_ref().map(Collection::last_change);
        let mut known = self.hooks.lock();
        if let Some(hooks) = known.as_ref().filter(|it| Arc::ptr_eq(&it.routes, &routes) && it.revisions == revisions) {
            return Some(hooks.clone());
        }
        let own = judging(&routes).map(|it| Hook::new(&it.webhook, it.duty.is_mutating(), Answerer::Own(it.clone())));
        let mut own = Vec::from_iter(own);
        own.sort_by_key(|hook| !hook.is_mutating);
        let kyvernos = self.kyvernos_webhooks().into_iter().map(|(webhook, is_mutating)| {
            let config = &webhook["clientConfig"];
            let bundle = BASE64.decode(config["caBundle"].text().as_bytes()).unwrap_or_default();
            Hook::new(
                &webhook,
                is_mutating,
                Answerer::Kyverno {
                    client: Webhook::new(config, &bundle).map(Box::new),
                    service: config["service"].clone(),
                },
            )
        });
        Some(known.insert(Arc::new(Hooks { kyvernos: kyvernos.collect(), own, routes, revisions })).clone())
    }

    /// `size` is that of the review, in bytes.
    pub fn compare_later(self: &Arc<Self>, review: &Review, size: usize) {
        let kind = Str::from(review.request["kind"]["kind"].text());
        let Ok(room) = self.room.clone().try_acquire_many_owned(size.max(ROOM_BYTES / 256) as u32) else {
            return REQUESTS.with(["skipped", &kind]).inc();
        };
        let (shadow, mut review) = (self.clone(), review.clone());
        review.request.set("dryRun", true);
        tokio::spawn(async move {
            let outcome = match shadow.compare(&review).await {
                Ok(None) => "agreed",
                Ok(Some(difference)) => {
                    let [operation, namespace, name] =
                        ["operation", "namespace", "name"].map(|it| review.request[it].text());
                    let user = review.request["userInfo"]["username"].text();
                    tracing::warn!(
                        operation,
                        kind = kind.as_str(),
                        namespace,
                        name,
                        user,
                        difference,
                        "the engines differ"
                    );
                    "differed"
                }
                Err(cause) => {
                    tracing::debug!(cause, "cannot compare the engines");
                    "skipped"
                }
            };
            REQUESTS.with([outcome, &kind]).inc();
            drop(room);
        });
    }

    async fn compare(&self, review: &Review) -> Result<Option<String>, String> {
        let cluster = &*self.judge.cluster;
        for cache in &self.configurations {
            cluster.wait_for_sync(cache).await.map_err(|cause| cause.to_string())?;
        }
        let hooks = self.hooks().ok_or("there are no routes")?;
        let resource = review.resource(cluster).await.map_err(|cause| cause.to_string())?;
        let (ours, theirs) =
            tokio::join!(self.put_to(&hooks.own, &resource, review), self.put_to(&hooks.kyvernos, &resource, review));
        // A message may quote the object.
        let told = |message: String| if resource.kind == "Secret" { "(withheld)".into() } else { message };
        Ok(match (ours?, theirs?) {
            (Err(_), Err(_)) => None,
            (Err(message), Ok(_)) => Some(format!("only wherry refuses: {}", told(message))),
            (Ok(_), Err(message)) => Some(format!("only Kyverno refuses: {}", told(message))),
            (Ok(ours), Ok(theirs)) => {
                let changes = patch::between(&theirs, &ours);
                let paths = Vec::from_iter(changes.iter().map(|change| change["path"].text()));
                (!paths.is_empty()).then(|| format!("the mutations differ at {}", paths.join(", ")))
            }
        })
    }

    /// As an API server would, but without defaults between the steps, and without a second round of mutation.
    async fn put_to(&self, hooks: &[Hook], resource: &ApiResource, review: &Review) -> Result<Outcome, String> {
        let mut review = review.clone();
        for hook in hooks {
            if !self.is_called(hook, resource, &review.request).await? {
                continue;
            }
            let response = match &hook.answerer {
                Answerer::Own(route) => self.judge.respond(route, &review, Instant::now() + TIMEOUT).await,
                Answerer::Kyverno { client, service } => {
                    let service = self.service(service).await.map_err(|cause| cause.to_string())?;
                    client.as_ref()?.call(&review.to_value(), TIMEOUT, |_, _| service).await?["response"].clone()
                }
            };
            if response["allowed"].as_bool() != Some(true) {
                return Ok(Err(response["status"]["message"].text().into()));
            }
            let patch = BASE64.decode(response["patch"].text().as_bytes()).map_err(|cause| cause.to_string())?;
            let patch = json::parse(&patch).unwrap_or_default();
            if hook.is_mutating && !patch.is_zero() {
                let patched = wherry_patch::json_patch(&review.request["object"], &patch)
                    .map_err(|_| "a patch does not apply")?;
                review.request.set("object", patched);
            }
        }
        Ok(Ok(review.request["object"].clone()))
    }

    async fn is_called(&self, hook: &Hook, resource: &ApiResource, request: &Value) -> Result<bool, String> {
        let cluster = &*self.judge.cluster;
        let endpoint = Endpoint {
            operation: request["operation"].text(),
            group: resource.group(),
            version: resource.version(),
            resource: resource.plural(),
            subresource: request["subResource"].text(),
            is_namespaced: resource.namespaced,
            name: request["name"].text(),
        };
        let discovery = cluster.discovery();
        let equivalents = || discovery.equivalents(resource.at(endpoint.subresource)).cloned().collect();
        match hook.criteria.target(&endpoint, equivalents, |it: &Arc<ApiResource>| (it.group(), it.version())) {
            None => return Ok(false),
            Some(Matched::Equivalent(_)) => return Err("a webhook wants the object in another version".into()),
            Some(Matched::Requested) => {}
        }
        let (object, old) = (&request["object"], &request["oldObject"]);
        let namespace = if resource.namespaced { request["namespace"].text() } else { endpoint.name };
        let labels = || {
            let cached = cluster
                .cache(&NAMESPACES)
                .get("", namespace)
                .ok_or_else(|| Status::not_found(&NAMESPACES.id(), namespace))?;
            Ok(cached.tree().labels().clone())
        };
        if !hook.criteria.selects(&endpoint, [object, old], labels).map_err(|cause| cause.to_string())? {
            return Ok(false);
        }
        let user = User::from_value(&request["userInfo"]);
        let access = AccessReviews::new(cluster, &user);
        let request = || request.clone();
        let inputs = || Inputs { authorizer: Some(&access), ..Inputs::new(object, old, &request) };
        access.settle(|| hook.conditions.hold(inputs())).await.map_err(|cause| cause.to_string())
    }

    /// None for a webhook that has a URL.
    async fn service(&self, reference: &Value) -> Result<Option<Value>, Status> {
        let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
        if name.is_empty() {
            return Ok(None);
        }
        if let Some((_, known)) = self.services.lock().get(name).filter(|(read, _)| read.elapsed() < TIMEOUT) {
            return Ok(Some(known.clone()));
        }
        let service = own_client(&*self.judge.cluster).get(&SERVICES, namespace, name).await?;
        self.services.lock().insert(name.into(), (Instant::now(), service.clone()));
        Ok(Some(service))
    }
}

fn judging(routes: &Routes) -> impl Iterator<Item = &Arc<Route>> {
    routes.all.iter().filter(|route| matches!(route.duty, Duty::Mutate | Duty::Validate))
}
