//! Admission webhooks: which to call, and what their failures mean.

mod metrics;
mod mutating;
mod review;
mod validating;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub(crate) use mutating::MutatingWebhooks;
pub(crate) use validating::ValidatingWebhooks;
use wherry_cel::Env;
use wherry_cel_admission::{Criteria, MatchConditions, admission_scope};
use wherry_cluster::simulated::confirm_real_webhook;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Str, Value, names};
use wherry_registry::admission::Attempt;
use wherry_store::{Collection, Mirror, Store};
use wherry_transport::Webhook;

use self::review::{Review, Verdict};
use super::GROUP;
use super::access::Access;
use super::compiled::{ByName, Compile, mirror};
use super::matching;
use super::target::{Objects, Target};

struct Hook {
    configuration: Str,
    name: Str,
    criteria: Criteria,
    conditions: MatchConditions,
    source: Value,
    /// Made on the first call, since it may have to read the system's authorities.
    client: OnceLock<Result<Webhook, String>>,
}

struct Configuration(Vec<Arc<Hook>>);

impl Compile for Configuration {
    fn compile(object: &Value) -> Configuration {
        let scope = admission_scope(Env::for_stored_expressions(), false, true);
        let compile = |source: &Value| Hook {
            configuration: object.name().into(),
            name: source["name"].text().into(),
            criteria: Criteria::of_webhook(source),
            conditions: MatchConditions::compile(&scope, &source["matchConditions"]),
            source: source.clone(),
            client: OnceLock::new(),
        };
        Configuration(object["webhooks"].items().iter().map(compile).map(Arc::new).collect())
    }
}

/// A webhook whose rules match a request.
struct Candidate {
    /// Its place among all webhooks of its sort.
    index: usize,
    hook: Arc<Hook>,
    target: Target,
}

enum Failure {
    /// The webhook gave no usable answer, so its failure policy decides.
    Call(String),
    Refusal(Status),
}

impl From<Status> for Failure {
    fn from(refusal: Status) -> Failure {
        Failure::Refusal(refusal)
    }
}

/// All mutating webhooks, or all validating ones.
struct Hooks {
    configurations: Mirror<ByName<Configuration>>,
    namespaces: Collection,
    services: Collection,
    nodes: Collection,
    may_patch: bool,
}

impl Hooks {
    fn new(store: &Store, plural: &str, may_patch: bool) -> Hooks {
        let (namespaces, services) = (store.collection("namespaces"), store.collection("services"));
        Hooks {
            configurations: mirror(store, plural),
            namespaces,
            services,
            nodes: store.collection("nodes"),
            may_patch,
        }
    }

    fn candidates(&self, attempt: &Attempt<'_>) -> Vec<Candidate> {
        // A broken webhook must not stand in the way of its own repair.
        if attempt.call.resource.id.group == GROUP {
            return Vec::new();
        }
        let configurations = self.configurations.read();
        let hooks = configurations.0.values().flat_map(|configuration| &configuration.0).enumerate();
        let candidate = |(index, hook): (usize, &Arc<Hook>)| {
            matching::target(&hook.criteria, attempt).map(|target| Candidate { index, hook: hook.clone(), target })
        };
        hooks.filter_map(candidate).collect()
    }

    /// What to send to the webhook, unless its selectors or its conditions leave the request out.
    async fn select(
        &self,
        Candidate { hook, target, .. }: &Candidate,
        attempt: &Attempt<'_>,
        object: &Value,
    ) -> Result<Option<Objects>, Status> {
        if !matching::selects(&hook.criteria, &self.namespaces, attempt, object)? {
            return Ok(None);
        }
        let (objects, access) = (target.objects(attempt, object).await?, Access::new(&attempt.call));
        match access.evaluate(attempt, target, &objects, |inputs| hook.conditions.hold(inputs)).await {
            Ok(hold) => Ok(hold.then_some(objects)),
            Err(_) if hook.fails_open() => Ok(None),
            Err(cause) => Err(Status::forbidden(&attempt.call.resource.id, attempt.name, cause)),
        }
    }

    /// Asks the webhook, and returns its verdict if that allows the request.
    async fn call(&self, candidate: &Candidate, attempt: &Attempt<'_>, objects: &Objects) -> Result<Verdict, Failure> {
        let began = Instant::now();
        let outcome = self.ask(candidate, attempt, objects).await;
        metrics::count(&candidate.hook, self.may_patch, attempt, began.elapsed(), outcome.as_ref().err());
        outcome
    }

    async fn ask(
        &self,
        Candidate { hook, target, .. }: &Candidate,
        attempt: &Attempt<'_>,
        objects: &Objects,
    ) -> Result<Verdict, Failure> {
        let call = &attempt.call;
        if call.is_dry_run() && !matches!(hook.source["sideEffects"].text(), "None" | "NoneOnDryRun") {
            let refusal = format!("admission webhook {} does not support dry run", Quoted(&hook.name));
            return Err(Status::bad_request(refusal).into());
        }
        let failed = |step: &'static str| move |cause: String| Failure::Call(format!("{step}: {cause}"));
        let review = Review::new(&hook.source["admissionReviewVersions"], target.request(attempt), objects)
            .map_err(failed("could not create admission objects"))?;
        let client = hook.client().map_err(failed("could not get REST client"))?;
        let timeout = Duration::from_secs(hook.source["timeoutSeconds"].as_int().map_or(10, i64::unsigned_abs));
        confirm_real_webhook(&self.nodes, &self.services, &hook.source["clientConfig"])
            .map_err(failed("failed to call webhook"))?;
        let find_service = |namespace: &str, name: &str| Some(self.services.get(namespace, name)?.tree());
        let answer = client.call(review.body(), timeout, find_service).await.and_then(review::check_types);
        let answer = answer.map_err(failed("failed to call webhook"))?;
        let verdict = review.read(&answer, self.may_patch).map_err(failed("received invalid webhook response"))?;

        for (key, text) in verdict.annotations() {
            let key = format!("{}/{key}", hook.name);
            if names::qualified_name(&key).is_empty() {
                call.notes.annotate(key, text.text());
            }
        }
        verdict.warnings().for_each(|warning| call.warn(warning));
        verdict.refusal(&hook.name).map_or(Ok(verdict), |refusal| Err(refusal.into()))
    }
}

impl Hook {
    fn fails_open(&self) -> bool {
        self.source["failurePolicy"] == "Ignore"
    }

    fn client(&self) -> Result<&Webhook, String> {
        let config = &self.source["clientConfig"];
        let connect = || Webhook::new(config, &wherry_schema::decode_bytes(config["caBundle"].text())?);
        self.client.get_or_init(connect).as_ref().map_err(String::clone)
    }

    /// Refuses the request, or notes under `audit_key` that the failure was ignored.
    fn apply_failure_policy(&self, attempt: &Attempt<'_>, failure: Failure, audit_key: &str) -> Result<(), Status> {
        match failure {
            Failure::Refusal(refusal) => Err(refusal),
            Failure::Call(cause) if self.fails_open() => {
                tracing::warn!(webhook = ?self.name, ?cause, "ignoring a failed call to a webhook");
                attempt.call.notes.annotate(format!("failed-open.{audit_key}"), &*self.name);
                Ok(())
            }
            Failure::Call(cause) => {
                Err(Status::internal(format_args!("failed calling webhook {}: {cause}", Quoted(&self.name))))
            }
        }
    }
}

/// A webhook on the reviews that authentication and authorization rest on could lock everyone out.
fn is_hidden(attempt: &Attempt<'_>) -> bool {
    matches!(attempt.call.resource.id.group.as_str(), "authentication.k8s.io" | "authorization.k8s.io")
        && attempt.call.release().has(wherry_release::Gate::ExcludeAdmissionWebhookVirtualResources)
}
