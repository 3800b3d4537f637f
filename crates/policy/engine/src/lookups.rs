//! What a rule may ask of the world, and the bridge from synchronous rules to asynchronous answers.

use std::collections::HashSet;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use wherry_object::{Map, Str, Value, value};

use crate::{ApiPath, KindSelector, Outcome, Request, pod_template_path};

/// How many different things one session may ask.
const MAX_QUERIES: usize = 2000;
/// How many answers one evaluation may wait for. Each wait evaluates it again.
const MAX_WAITS: usize = 200;
/// Roughly the memory of the answers that one session keeps. Beyond it, what can be read again at once is not kept.
const MAX_KEPT_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Get,
    Post,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HttpCall {
    pub method: Method,
    pub url: Str,
    /// PEM, or empty for the system's roots.
    pub ca_bundle: Str,
    pub headers: Vec<(Str, Str)>,
    /// Sent as JSON with a POST.
    pub body: Value,
    /// For CEL, where the policy itself judges the status.
    pub takes_any_status: bool,
}

impl HttpCall {
    /// What the rule gets of an answer. `body` is `None` if it is not JSON.
    pub fn answer(&self, status: u16, body: Option<Value>) -> Result<Value, String> {
        if !self.takes_any_status {
            return match status {
                200..300 => body.ok_or_else(|| "the answer is not JSON".into()),
                _ => Err(format!("HTTP {status}")),
            };
        }
        let mut answer = match body {
            Some(Value::Map(members)) => members,
            other => Map::from_iter([("body", other.unwrap_or_default())]),
        };
        answer.insert("statusCode", i64::from(status));
        Ok(answer.into())
    }
}

/// A question for a registry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageQuery {
    pub reference: Str,
    /// `{allowInsecureRegistry, providers, secrets}`, or null.
    pub credentials: Value,
    /// `{namespace, imagePullSecrets}` of the pod or pod template under review, or null.
    pub pod: Value,
    /// Null asks for `{image, resolvedImage, registry, repository, identifier, manifestList, manifest, configData}`.
    /// Anything else is a check of signatures, as the `images` crate describes it.
    pub check: Value,
}

impl ImageQuery {
    /// For an image of the request's object, whose own pull secrets may be used.
    pub fn of_request(request: &Request, reference: Str, credentials: Value, check: Value) -> ImageQuery {
        let subject = request.subject();
        let template = pod_template_path(subject.kind()).map(|path| path.iter().fold(subject, |it, key| &it[*key]));
        let secrets = template.and_then(|it| it["spec"].get("imagePullSecrets"));
        let pod = secrets.map(|it| value!({"namespace": &request.namespace, "imagePullSecrets": it}));
        ImageQuery { reference, credentials, pod: pod.unwrap_or_default(), check }
    }
}

/// Each is answered with a value, as noted. An empty namespace means all of them, or none.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// A path of the API with its query string: the decoded answer.
    Path {
        method: Method,
        path: Str,
        body: Value,
    },
    /// The object. ConfigMaps, Secrets and Namespaces are asked for in this way too.
    Get {
        api_version: Str,
        resource: Str,
        namespace: Str,
        name: Str,
    },
    /// A list object with `items`, of those that have all of `labels`.
    List {
        api_version: Str,
        resource: Str,
        namespace: Str,
        labels: Map,
    },
    /// The answer to a create.
    Post {
        api_version: Str,
        resource: Str,
        namespace: Str,
        body: Value,
    },
    /// `{group, version, resource, namespaced}` of a kind.
    Resource {
        api_version: Str,
        kind: Str,
    },
    /// An array of `{group, version, resource, subresource, object}`. `namespace` and `name` may hold wildcards or be
    /// empty, and `selector` is a label selector or null for everything. Nothing found is an empty array.
    Objects {
        kind: KindSelector,
        namespace: Str,
        name: Str,
        selector: Value,
    },
    /// The data of a GlobalContextEntry, or of one of its projections if that is not empty.
    GlobalContext {
        name: Str,
        projection: Str,
    },
    /// What [`HttpCall::answer`] makes of the answer.
    Http(HttpCall),
    Image(ImageQuery),
    /// The object with the defaults of its kind.
    Defaulted(Value),
    /// An array of the IP addresses that a host name has, as strings.
    Addresses {
        host: Str,
    },
}

impl Query {
    pub fn core_object(resource: &'static str, namespace: &str, name: &str) -> Query {
        let (api_version, resource) = (Str::new_static("v1"), Str::new_static(resource));
        Query::Get { api_version, resource, namespace: namespace.into(), name: name.into() }
    }

    /// Refuses a query of the API that leaves `home`. Outgoing HTTP is for the [`Lookups`] to allow or refuse.
    fn check_stays_in(&self, home: &str) -> Result<(), LookupError> {
        let refusal = match self {
            Query::Path { path, .. } => match ApiPath::parse(path).as_ref().and_then(ApiPath::scope) {
                Some(namespace) if namespace == home => return Ok(()),
                Some(other) => format!(
                    "path {path} refers to namespace {other}, which is different from the policy namespace {home}"
                ),
                None => {
                    format!(
                        "path {path} does not contain a namespace segment, which is required for namespaced policies"
                    )
                }
            },
            Query::Get { namespace, .. }
            | Query::List { namespace, .. }
            | Query::Post { namespace, .. }
            | Query::Objects { namespace, .. }
                if namespace != home =>
            {
                format!("namespace {namespace:?} is different from the policy namespace {home}")
            }
            _ => return Ok(()),
        };
        Err(LookupError::Failed(refusal))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LookupError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
    /// Nothing answers such queries here. A classic rule leaves the context entry unset.
    #[error("this look-up is not available here")]
    Unavailable,
    /// The answer is on its way. [`Session::resolve`] discards whatever the evaluation makes of this error.
    #[error("the answer to a look-up was not awaited")]
    Pending,
}

#[async_trait::async_trait]
pub trait Lookups: Send + Sync {
    /// `policy_namespace` is empty unless a namespaced policy asks. It bounds its own time.
    async fn answer(&self, query: &Query, policy_namespace: &str) -> Result<Value, LookupError>;

    /// False if every query of this sort is [`LookupError::Unavailable`].
    fn can_answer(&self, _sort: &Query) -> bool {
        true
    }
}

pub struct NoLookups;

#[async_trait::async_trait]
impl Lookups for NoLookups {
    async fn answer(&self, _: &Query, _: &str) -> Result<Value, LookupError> {
        Err(LookupError::Unavailable)
    }
}

struct Answered {
    query: Query,
    policy_namespace: Str,
    answer: Result<Value, LookupError>,
}

#[derive(Default)]
struct Memory {
    answered: Vec<Answered>,
    awaited: Option<Pin<Box<dyn Future<Output = Answered> + Send>>>,
    has_given_up: bool,
    kept_bytes: usize,
    /// Kept so that an evaluation which is run again draws the same numbers, and so asks the same things.
    random: Vec<u64>,
    drawn: usize,
}

impl Memory {
    /// `is_repeatable` is for an answer that came at once. One that is kept all the same counts against the budget.
    fn keep(&mut self, answered: Answered, is_repeatable: bool) {
        let bytes = match (&answered.query, &answered.answer) {
            // All requests share it.
            (Query::GlobalContext { .. }, _) | (_, Err(_)) => 0,
            (_, Ok(found)) => weight(found),
        };
        let is_write = matches!(answered.query, Query::Post { .. } | Query::Path { method: Method::Post, .. });
        if is_repeatable && !is_write && bytes > 0 && self.kept_bytes + bytes > MAX_KEPT_BYTES {
            return;
        }
        self.kept_bytes += bytes;
        self.answered.push(answered);
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::List(items) => items.iter().map(weight).sum(),
            Value::Map(map) => map.iter().map(|(key, item)| size_of::<Str>() + key.len() + weight(item)).sum(),
            scalar => scalar.text().len(),
        }
}

/// The look-ups of one request. Clones share the answers.
#[derive(Clone)]
pub struct Session {
    lookups: Arc<dyn Lookups>,
    memory: Arc<Mutex<Memory>>,
    images: Arc<Mutex<ImageNotes>>,
}

/// What the policies at one request tell each other about its images.
#[derive(Default)]
struct ImageNotes {
    /// What became of each, for the annotation that all `verifyImages` rules share. Null if no rule has said.
    outcomes: Map,
    /// The places in the object for which only a cluster-wide policy's outcome counts.
    reserved: HashSet<String>,
    /// Whether an ImageValidatingPolicy has verified it, of those that one has tried.
    verifications: Map,
}

impl Session {
    pub fn new(lookups: Arc<dyn Lookups>) -> Session {
        Session { lookups, memory: Arc::default(), images: Arc::default() }
    }

    /// For a policy at the same request that has other rights, and so shares no answers.
    pub fn beside(&self, lookups: Arc<dyn Lookups>) -> Session {
        Session { lookups, memory: Arc::default(), images: self.images.clone() }
    }

    /// Runs `evaluate`, and again after each answer that it had to wait for. It must have no effects of its own.
    pub async fn resolve<T>(&self, mut evaluate: impl FnMut() -> T) -> T {
        let mut waits = 0;
        loop {
            let awaited = {
                let result = evaluate();
                let mut memory = self.memory.lock();
                let Some(awaited) = memory.awaited.take() else {
                    memory.has_given_up = false;
                    memory.random.clear();
                    memory.drawn = 0;
                    return result;
                };
                awaited
            };
            let answered = awaited.await;
            waits += 1;
            let mut memory = self.memory.lock();
            memory.keep(answered, false);
            memory.has_given_up = waits >= MAX_WAITS;
            memory.drawn = 0;
        }
    }

    pub fn can_answer(&self, sort: &Query) -> bool {
        self.lookups.can_answer(sort)
    }

    /// Keeps a `fail`, whatever other rules make of the image.
    pub(crate) fn note_image(&self, image: Str, outcome: Outcome) {
        let images = &mut self.images.lock().outcomes;
        if self.memory.lock().awaited.is_none() && images.get(&image).is_none_or(|known| *known != "fail") {
            images.insert(image, outcome.as_str());
        }
    }

    /// An image that the request has put in place has no outcome from before.
    pub(crate) fn note_new_image(&self, image: Str) {
        self.images.lock().outcomes.entry(&image);
    }

    pub(crate) fn reserve_image(&self, pointer: &str) {
        self.images.lock().reserved.insert(pointer.into());
    }

    pub(crate) fn is_image_reserved(&self, pointer: &str) -> bool {
        self.images.lock().reserved.contains(pointer)
    }

    pub(crate) fn noted_images(&self) -> Map {
        self.images.lock().outcomes.clone()
    }

    /// Keeps a success, whatever other checks make of the image.
    pub fn note_verification(&self, image: &str, is_verified: bool) {
        let verifications = &mut self.images.lock().verifications;
        if is_verified || !verifications.contains_key(image) {
            verifications.insert(image, is_verified);
        }
    }

    /// None if no policy has tried.
    pub fn verification_of(&self, image: &str) -> Option<bool> {
        self.images.lock().verifications.get(image)?.as_bool()
    }

    /// An unpredictable number, or none if the system has no source for them.
    pub fn random(&self) -> Option<u64> {
        let mut memory = self.memory.lock();
        if memory.drawn == memory.random.len() {
            let bytes: [u8; 256] = ring::rand::generate(&ring::rand::SystemRandom::new()).ok()?.expose();
            memory.random.extend(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        }
        memory.drawn += 1;
        memory.random.get(memory.drawn - 1).copied()
    }

    /// For use inside [`Session::resolve`]. `policy_namespace` is empty unless a namespaced policy asks.
    pub fn ask(&self, query: Query, policy_namespace: &str) -> Result<Value, LookupError> {
        if !policy_namespace.is_empty() {
            query.check_stays_in(policy_namespace)?;
        }
        let exhausted = |cause: wherry_budget::Exhausted| LookupError::Failed(cause.to_string());
        wherry_budget::checkpoint().map_err(exhausted)?;
        let mut memory = self.memory.lock();
        let is_same = |known: &&Answered| known.query == query && known.policy_namespace == policy_namespace;
        if let Some(known) = memory.answered.iter().find(is_same) {
            return known.answer.clone();
        }
        if memory.awaited.is_some() {
            return Err(LookupError::Pending);
        }
        if memory.has_given_up || memory.answered.len() >= MAX_QUERIES {
            return Err(LookupError::Failed("too many look-ups for one request".into()));
        }
        wherry_budget::spend_lookup().map_err(exhausted)?;
        let (lookups, policy_namespace) = (self.lookups.clone(), Str::from(policy_namespace));
        let mut asking = Box::pin(async move {
            let answer = lookups.answer(&query, &policy_namespace).await;
            Answered { query, policy_namespace, answer }
        });
        // Most answers come from memory, and need no second evaluation.
        match asking.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answered) => {
                let answer = answered.answer.clone();
                memory.keep(answered, true);
                answer
            }
            Poll::Pending => {
                memory.awaited = Some(asking);
                Err(LookupError::Pending)
            }
        }
    }
}
