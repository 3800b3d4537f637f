//! The policies that have a say in one namespace, and which of them a resource has to ask.

use std::sync::{Arc, OnceLock};
use wherry_cluster::ApiResource;
use wherry_policy_pipeline::Environment;

use foldhash::HashMap;
use imbl::OrdMap;
use parking_lot::RwLock;
use wherry_object::{Str, Value};
use wherry_policy_cel::CelException;
use wherry_policy_engine::{Configuration, Exception, RuleKind, Session};

use super::{ANY_SUBJECT, Place, Policy, PolicyId};
use crate::Selection;
use crate::admission::{AdmissionRequest, Equivalent};
use crate::work::WorkRule;

#[derive(Clone)]
pub(super) enum Compiled {
    Policy(Arc<Policy>),
    Exception(Arc<Exception>, Value),
    CelException(Arc<CelException>),
}

/// In the order in which they run.
type Ordered = OrdMap<Place, Arc<Policy>>;

/// An API version, a plural and a subresource.
type Endpoint = (Str, Str, Str);

/// The ID of the discovery, and the version of the cluster's policies.
type Basis = (u64, u64);

/// One scope at one moment. Its successor shares all that did not change.
#[derive(Default)]
pub(super) struct Members {
    version: u64,
    policies: Ordered,
    by_subject: OrdMap<Str, Ordered>,
    synchronizing: Ordered,
    exceptions: OrdMap<Place, Compiled>,
    listed_exceptions: OnceLock<Arc<Exceptions>>,
    by_endpoint: RwLock<(Basis, HashMap<Endpoint, Arc<Applicable>>)>,
}

/// The policies that may be about requests to one endpoint, each with the version that it wants to see.
#[derive(Default)]
pub(crate) struct Applicable {
    pub mutating: Vec<(Arc<Policy>, Equivalent)>,
    pub validating: Vec<(Arc<Policy>, Equivalent)>,
    pub background: Vec<(Arc<Policy>, Equivalent)>,
}

#[derive(Clone, Default)]
pub(crate) struct Exceptions {
    pub classic: Vec<Arc<Exception>>,
    pub classic_in_scans: Vec<Arc<Exception>>,
    pub classic_sources: Vec<Value>,
    pub cel: Vec<Arc<CelException>>,
}

impl Exceptions {
    pub fn environment<'a>(&'a self, session: &'a Session, configuration: &'a Configuration) -> Environment<'a> {
        Environment { exceptions: &self.classic, cel_exceptions: &self.cel, ..Environment::new(session, configuration) }
    }

    fn with(mut self, members: &Members) -> Arc<Exceptions> {
        for compiled in members.exceptions.values() {
            match compiled {
                Compiled::Exception(exception, source) => {
                    self.classic_in_scans.extend(exception.applies_in_background.then(|| exception.clone()));
                    self.classic_sources.push(source.clone());
                    self.classic.push(exception.clone());
                }
                Compiled::CelException(exception) => self.cel.push(exception.clone()),
                Compiled::Policy(_) => {}
            }
        }
        Arc::new(self)
    }
}

/// Each key costs a map of its own, of some kilobytes. So a policy that names very many resources counts as a wildcard.
fn index_keys(policy: &Policy) -> &[Str] {
    const MAX_KEYS: usize = 32;
    static ANY: [Str; 1] = [Str::new_static(ANY_SUBJECT)];
    if policy.subjects.len() > MAX_KEYS { &ANY } else { &policy.subjects }
}

impl Members {
    pub fn successor(&self, version: u64) -> Members {
        Members {
            version,
            policies: self.policies.clone(),
            by_subject: self.by_subject.clone(),
            synchronizing: self.synchronizing.clone(),
            exceptions: self.exceptions.clone(),
            ..Members::default()
        }
    }

    pub fn put(&mut self, place: &Place, compiled: Option<Compiled>) {
        self.exceptions.remove(place);
        self.synchronizing.remove(place);
        for subject in self.policies.remove(place).iter().flat_map(|earlier| index_keys(earlier)) {
            let Some(about) = self.by_subject.get_mut(subject) else { continue };
            about.remove(place);
            if about.is_empty() {
                self.by_subject.remove(subject);
            }
        }
        match compiled {
            Some(Compiled::Policy(policy)) => {
                for subject in index_keys(&policy) {
                    self.by_subject.entry(subject.clone()).or_default().insert(place.clone(), policy.clone());
                }
                if policy.work.iter().any(|rule| rule.synchronizes) {
                    self.synchronizing.insert(place.clone(), policy.clone());
                }
                self.policies.insert(place.clone(), policy);
            }
            Some(exception) => drop(self.exceptions.insert(place.clone(), exception)),
            None => {}
        }
    }
}

#[derive(Clone)]
pub(crate) struct PolicySet {
    cluster: Arc<Members>,
    own: Option<Arc<Members>>,
}

impl PolicySet {
    pub(super) fn new(cluster: Arc<Members>, own: Option<Arc<Members>>) -> PolicySet {
        PolicySet { cluster, own }
    }

    fn scopes(&self) -> impl Iterator<Item = &Members> {
        [&self.cluster].into_iter().chain(&self.own).map(|members| &**members)
    }

    /// The namespace's own, or without any those of the cluster.
    fn innermost(&self) -> &Members {
        self.own.as_ref().unwrap_or(&self.cluster)
    }

    /// Differs once a policy or an exception has changed in more than its status.
    pub fn version(&self) -> [u64; 2] {
        [self.cluster.version, self.innermost().version]
    }

    pub fn is_empty(&self) -> bool {
        self.scopes().all(|members| members.policies.is_empty())
    }

    /// Those of the namespace itself, or for the empty one those of the cluster.
    pub fn own_policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.innermost().policies.values()
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.scopes().flat_map(|members| members.policies.values())
    }

    pub fn get(&self, id: &PolicyId) -> Option<&Arc<Policy>> {
        let place = id.place()?;
        self.scopes().find_map(|members| members.policies.get(&place))
    }

    pub fn has_synchronizing_rules(&self) -> bool {
        self.scopes().any(|members| !members.synchronizing.is_empty())
    }

    pub fn synchronizing_rules(&self) -> impl Iterator<Item = (&Arc<Policy>, &WorkRule)> {
        let policies = self.scopes().flat_map(|members| members.synchronizing.values());
        policies.flat_map(|policy| policy.work.iter().filter(|rule| rule.synchronizes).map(move |rule| (policy, rule)))
    }

    pub fn exceptions(&self) -> Arc<Exceptions> {
        let everywhere = self.cluster.listed_exceptions.get_or_init(|| Exceptions::default().with(&self.cluster));
        match self.own.as_ref().filter(|own| !own.exceptions.is_empty()) {
            Some(own) => Exceptions::clone(everywhere).with(own),
            None => everywhere.clone(),
        }
    }

    /// Those that name the resource or its kind or have a wildcard for it, in the order in which they run.
    pub fn about(&self, resource: &ApiResource) -> Vec<&Arc<Policy>> {
        let mut found = Vec::new();
        for members in self.scopes() {
            for subject in [resource.kind.as_str(), resource.plural(), ANY_SUBJECT] {
                found.extend(members.by_subject.get(subject).into_iter().flatten());
            }
        }
        found.sort_by_key(|(place, _)| *place);
        found.dedup_by_key(|(place, _)| *place);
        found.into_iter().map(|(_, policy)| policy).filter(|policy| policy.is_about(resource)).collect()
    }

    pub fn applicable(&self, call: &AdmissionRequest<'_>) -> Arc<Applicable> {
        let all = self.applicable_at_endpoint(call);
        let Some(Selection(selected)) = call.selection else { return all };
        let among = |policies: &[(Arc<Policy>, Equivalent)]| {
            policies.iter().filter(|(policy, _)| selected.contains(&policy.id)).cloned().collect()
        };
        Arc::new(Applicable {
            mutating: among(&all.mutating),
            validating: among(&all.validating),
            background: among(&all.background),
        })
    }

    fn applicable_at_endpoint(&self, call: &AdmissionRequest<'_>) -> Arc<Applicable> {
        let basis = (call.cluster.discovery().id(), self.cluster.version);
        let key = (call.resource.api_version.clone(), call.resource.plural().into(), call.subresource.into());
        let by_endpoint = &self.innermost().by_endpoint;
        let cache = by_endpoint.read();
        if cache.0 == basis
            && let Some(applicable) = cache.1.get(&key)
        {
            return applicable.clone();
        }
        drop(cache);
        let applicable = Arc::new(wherry_budget::unmetered(|| self.select(call)));
        let mut cache = by_endpoint.write();
        if cache.0 != basis {
            *cache = (basis, HashMap::default());
        }
        cache.1.insert(key, applicable.clone());
        applicable
    }

    /// A policy cannot be dodged by asking in another version than the one that it names.
    fn select(&self, call: &AdmissionRequest<'_>) -> Applicable {
        let candidates = self.about(call.resource);
        let discovery = call.cluster.discovery();
        let others = discovery.equivalents(call.resource.at(call.subresource)).cloned().map(Some);
        let versions = Vec::from_iter([None].into_iter().chain(others));
        let having = |kinds: &[RuleKind]| {
            let choose = |policy: &&Arc<Policy>| {
                let covers = |it: &&Equivalent| policy.may_cover(kinds, call.endpoint(it).resource, call.subresource);
                Some((Arc::clone(policy), versions.iter().find(covers)?.clone()))
            };
            candidates.iter().filter(|policy| policy.runs_at_admission()).filter_map(choose).collect()
        };
        Applicable {
            mutating: having(&[RuleKind::Mutate, RuleKind::VerifyImages]),
            validating: having(&[RuleKind::Validate, RuleKind::VerifyImages]),
            background: having(&[RuleKind::Generate, RuleKind::MutateExisting]),
        }
    }
}
