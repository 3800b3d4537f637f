//! The stored policies and exceptions, compiled, and which of them a resource has to ask.

mod policy;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
pub(crate) use policy::{Body, Judging, Policy, PolicyId};
use wherry_admission::{Target, equivalents};
use wherry_object::{Str, Value};
use wherry_policy_cel::CelException;
use wherry_policy_engine::{Exception, RuleKind};
use wherry_registry::Call;
use wherry_store::{Collection, Key, Revision, Store};

use crate::Settings;

/// The collections of the policies that judge requests, and then those of exceptions.
pub(crate) const COLLECTIONS: &[&str] = &[
    "clusterpolicies.kyverno.io",
    "policies.kyverno.io",
    "validatingpolicies.policies.kyverno.io",
    "namespacedvalidatingpolicies.policies.kyverno.io",
    "mutatingpolicies.policies.kyverno.io",
    "namespacedmutatingpolicies.policies.kyverno.io",
    "generatingpolicies.policies.kyverno.io",
    "namespacedgeneratingpolicies.policies.kyverno.io",
    "imagevalidatingpolicies.policies.kyverno.io",
    "namespacedimagevalidatingpolicies.policies.kyverno.io",
    "policyexceptions.kyverno.io",
    "policyexceptions.policies.kyverno.io",
];

pub(crate) fn is_exception(collection: &str) -> bool {
    collection.starts_with("policyexceptions.")
}

#[derive(Clone)]
enum Compiled {
    Policy(Arc<Policy>),
    Exception(Arc<Exception>, Value),
    CelException(Arc<CelException>),
    Ignored,
}

struct Known {
    revision: Revision,
    source: Value,
    compiled: Compiled,
}

pub(crate) struct Policies {
    collections: Vec<Collection>,
    settings: Settings,
    /// The latest change that `set` reflects.
    seen: AtomicU64,
    known: Mutex<HashMap<(usize, Key), Known>>,
    set: RwLock<Arc<PolicySet>>,
}

/// Replaced whenever a policy or an exception changes in more than its status.
#[derive(Default)]
pub(crate) struct PolicySet {
    pub version: u64,
    /// By kind, namespace and name, which is the order in which they run.
    pub all: Vec<Arc<Policy>>,
    pub exceptions: Vec<Arc<Exception>>,
    pub scan_exceptions: Vec<Arc<Exception>>,
    pub exception_sources: Vec<Value>,
    pub cel_exceptions: Vec<Arc<CelException>>,
    pub has_synchronizing_rules: bool,
    by_id: HashMap<PolicyId, Arc<Policy>>,
    /// For one generation of the catalog.
    by_endpoint: RwLock<(u64, HashMap<Endpoint, Arc<Applicable>>)>,
}

/// An API version, a plural and a subresource.
type Endpoint = (Str, Str, &'static str);

/// The policies that may be about requests to one endpoint, each with the version that it wants to see.
#[derive(Default)]
pub(crate) struct Applicable {
    pub mutating: Vec<(Arc<Policy>, Target)>,
    pub validating: Vec<(Arc<Policy>, Target)>,
    pub background: Vec<(Arc<Policy>, Target)>,
}

/// What decides how a policy behaves.
fn essence(mut object: Value) -> Value {
    object.remove("status");
    object.metadata_mut().retain(|key, _| !matches!(key.as_str(), "resourceVersion" | "managedFields"));
    object
}

impl Policies {
    pub fn new(store: &Store, settings: &Settings) -> Policies {
        let (seen, known, set) = Default::default();
        let collections = COLLECTIONS.iter().map(|name| store.collection(name)).collect();
        Policies { collections, settings: settings.clone(), seen, known, set }
    }

    pub fn current(&self) -> Arc<PolicySet> {
        let wanted = self.collections.iter().map(Collection::last_change).max().unwrap_or(0);
        if self.seen.load(Ordering::Acquire) < wanted {
            let mut known = self.known.lock();
            if self.seen.load(Ordering::Acquire) < wanted {
                self.refresh(&mut known);
                self.seen.store(wanted, Ordering::Release);
            }
        }
        self.set.read().clone()
    }

    fn refresh(&self, known: &mut HashMap<(usize, Key), Known>) {
        let (mut earlier, mut set, mut has_changed) = (std::mem::take(known), PolicySet::default(), false);
        for (index, collection) in self.collections.iter().enumerate() {
            for object in collection.snapshot().range(None, None) {
                let (place, revision) = ((index, object.key().clone()), object.revision());
                let entry = match earlier.remove(&place) {
                    Some(entry) if entry.revision == revision || entry.source == essence(object.parse()) => {
                        Known { revision, ..entry }
                    }
                    _ => {
                        has_changed = true;
                        let source = essence(object.parse());
                        Known { revision, compiled: self.compile(&source), source }
                    }
                };
                set.add(entry.compiled.clone());
                known.insert(place, entry);
            }
        }
        if has_changed || !earlier.is_empty() {
            crate::metrics::list_rules(&set.all);
            let mut current = self.set.write();
            *current = Arc::new(PolicySet { version: current.version + 1, ..set });
        }
    }

    fn compile(&self, source: &Value) -> Compiled {
        match source.kind() {
            "PolicyException" if !self.settings.honours_exceptions_in(source.namespace()) => Compiled::Ignored,
            "PolicyException" if source.api_version().starts_with("kyverno.io/") => {
                Compiled::Exception(Arc::new(Exception::compile(source)), source.clone())
            }
            "PolicyException" => Compiled::CelException(Arc::new(CelException::compile(source))),
            _ => Policy::compile(source, &self.settings).map_or(Compiled::Ignored, |it| Compiled::Policy(Arc::new(it))),
        }
    }
}

impl PolicySet {
    fn add(&mut self, compiled: Compiled) {
        match compiled {
            Compiled::Policy(policy) => {
                self.has_synchronizing_rules |= policy.work.iter().any(|rule| rule.synchronizes);
                self.by_id.insert(policy.id.clone(), policy.clone());
                self.all.push(policy);
            }
            Compiled::Exception(exception, source) => {
                self.scan_exceptions.extend(exception.applies_in_background.then(|| exception.clone()));
                self.exception_sources.push(source);
                self.exceptions.push(exception);
            }
            Compiled::CelException(exception) => self.cel_exceptions.push(exception),
            Compiled::Ignored => {}
        }
    }

    pub fn get(&self, id: &PolicyId) -> Option<&Arc<Policy>> {
        self.by_id.get(id)
    }

    pub fn applicable(&self, call: &Call<'_>) -> Arc<Applicable> {
        let (resource, generation) = (call.resource, call.registry.catalog.snapshot().generation());
        let key = (resource.kind.api_version.clone(), resource.id.resource.clone(), call.subresource_name());
        let cached = Some(self.by_endpoint.read())
            .filter(|cache| cache.0 == generation)
            .and_then(|cache| cache.1.get(&key).cloned());
        cached.unwrap_or_else(|| {
            let applicable = Arc::new(self.select(call));
            let mut cache = self.by_endpoint.write();
            if cache.0 != generation {
                *cache = (generation, HashMap::default());
            }
            cache.1.insert(key, applicable.clone());
            applicable
        })
    }

    /// A policy cannot be dodged by asking in another version than the one that it names.
    fn select(&self, call: &Call<'_>) -> Applicable {
        let targets = Vec::from_iter(
            [Target::Requested].into_iter().chain(equivalents(call).into_iter().map(Target::Equivalent)),
        );
        let having = |kinds: &[RuleKind]| {
            let choose = |policy: &Arc<Policy>| {
                let covers = |target: &&Target| policy.may_cover(kinds, target.resource(call), call.subresource_name());
                Some((policy.clone(), targets.iter().find(covers)?.clone()))
            };
            self.all.iter().filter(|policy| policy.runs_at_admission()).filter_map(choose).collect()
        };
        Applicable {
            mutating: having(&[RuleKind::Mutate, RuleKind::VerifyImages]),
            validating: having(&[RuleKind::Validate, RuleKind::VerifyImages]),
            background: having(&[RuleKind::Generate, RuleKind::MutateExisting]),
        }
    }
}
