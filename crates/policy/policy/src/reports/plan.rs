//! What is scanned, and what a change to a policy makes worth scanning again.

use crate::kinds::{OPEN_REPORTS, is_report_group};
use std::sync::Arc;
use wherry_cluster::resources::NAMESPACES;
use wherry_cluster::{ApiResource, Cluster};

use foldhash::{HashMap, HashSet};
use wherry_cache::{Collection, Key, Revision};
use wherry_object::{Str, Value};
use wherry_policy_engine::RuleKind;

use super::native::{self, Scanned};
use crate::identity::Identity;
use crate::policies::{ANY_SUBJECT, Policy, PolicyId, PolicySet};
use crate::remote::Rights;
use crate::{Settings, resources};

const SCANNED: &[RuleKind] = &[RuleKind::Validate, RuleKind::VerifyImages, RuleKind::Mutate];

/// A version of a resource, and the policies that see its objects in that version.
pub(super) type Version<'a> = (&'a Arc<ApiResource>, Vec<&'a Arc<Policy>>);

/// The objects of a collection in one namespace, or in all.
pub(super) type Range = (Str, Option<Str>);

/// What does not depend on Kyverno's policies.
#[derive(Default)]
pub(super) struct Plan {
    /// The versions of each collection that the reports identity may list, the most mature first.
    pub listable: HashMap<Str, Vec<Arc<ApiResource>>>,
    pub native: Vec<Scanned>,
    pub native_collections: HashSet<Str>,
    /// What `native` was compiled from.
    pub native_sources: Vec<(Key, Revision)>,
    /// Keeps the caches of their parameters filled.
    parameters: Vec<Collection>,
}

impl Plan {
    /// Stays empty while there is nothing to scan with.
    pub async fn make(cluster: &dyn Cluster, settings: &Settings, has_policies: bool, rights: Option<&Rights>) -> Plan {
        let mut plan = Plan { native: Scanned::all(cluster, settings), ..Plan::default() };
        if !settings.scans || !has_policies && plan.native.is_empty() {
            return plan;
        }
        for resource in native::RESOURCES.as_flattened().iter().filter(|_| !plan.native.is_empty()) {
            let all = cluster.cache(resource).snapshot();
            plan.native_sources.extend(all.range(None, None).map(|it| (it.key().clone(), it.revision())));
        }
        for kind in Vec::from_iter(plan.native.iter().map(|it| it.heading.policy["spec"]["paramKind"].clone())) {
            if let Ok(resource) = resources::of_kind(cluster, kind.api_version(), kind.kind()) {
                let cache = cluster.cache(&resource);
                // Without them, the scan says that the parameters are missing.
                _ = cluster.wait_for_sync(&cache).await;
                plan.parameters.push(cache);
            }
        }
        for resource in cluster.discovery().iter() {
            let Some(collection) = collection_of(resource) else { continue };
            let may_list = match rights {
                Some(rights) => rights.allow(&["list", "watch"], resource),
                None => Identity::Reports.lacks(cluster, &["list"], resource, [""; 3]).await.is_empty(),
            };
            if !may_list {
                continue;
            }
            if plan.is_native_about(resource) {
                plan.native_collections.insert(collection.clone());
            }
            plan.listable.entry(collection.clone()).or_default().push(resource.clone());
        }
        plan
    }

    fn is_native_about(&self, resource: &ApiResource) -> bool {
        self.native.iter().any(|it| resources::may_cover(&it.policy.head().criteria, resource, ""))
    }

    /// Each policy sees an object once.
    pub fn versions<'a>(&'a self, set: &'a PolicySet, collection: &str) -> Vec<Version<'a>> {
        let Some(resources) = self.listable.get(collection) else { return Vec::new() };
        let mut left = resources.first().map(|resource| set.about(resource)).unwrap_or_default();
        let mut versions = Vec::new();
        for resource in resources {
            let chosen = Vec::from_iter(left.extract_if(.., |policy| is_scanned(policy, resource)));
            if !chosen.is_empty() || self.is_native_about(resource) {
                versions.push((resource, chosen));
            }
        }
        versions
    }
}

fn collection_of(resource: &ApiResource) -> Option<&Str> {
    let is_report = is_report_group(resource.group()) || resource.group() == OPEN_REPORTS[0].group();
    resource.stored_as.as_ref().filter(|_| !is_report && resource.kind != "Event")
}

fn is_scanned(policy: &Policy, resource: &ApiResource) -> bool {
    let kinds = if policy.id.is_classic() { &SCANNED[..2] } else { SCANNED };
    policy.runs_in_background() && policy.is_reported() && policy.may_cover(kinds, resource, "")
}

/// Where a scan with the policy could find something.
pub(super) fn ranges(cluster: &dyn Cluster, policy: &Policy) -> HashSet<Range> {
    let home = &policy.id.namespace;
    let namespaces = if home.is_empty() { selected_namespaces(cluster, policy) } else { vec![Some(home.clone())] };
    let mut ranges = HashSet::default();
    for resource in cluster.discovery().iter().filter(|it| policy.is_about(it) && is_scanned(policy, it)) {
        let Some(collection) = collection_of(resource) else { continue };
        if resource.namespaced {
            ranges.extend(namespaces.iter().map(|namespace| (collection.clone(), namespace.clone())));
        } else if home.is_empty() {
            ranges.insert((collection.clone(), None));
        }
    }
    ranges
}

fn selected_namespaces(cluster: &dyn Cluster, policy: &Policy) -> Vec<Option<Str>> {
    if !policy.selects_namespaces() {
        return vec![None];
    }
    let all = cluster.cache(&NAMESPACES).snapshot();
    let selected = all.range(None, None).filter(|namespace| policy.may_match_in(&namespace.tree()));
    selected.map(|namespace| Some(namespace.key().name.clone())).collect()
}

/// The policies and exceptions that scans have been planned for.
#[derive(Default)]
pub(super) struct Watched {
    pub policies: HashMap<PolicyId, Arc<Policy>>,
    /// Each with the namespace in which it holds, which is empty for all.
    pub exceptions: HashMap<super::Place, (Str, Value)>,
    /// How many policies scan each subject in each namespace, which is empty for all.
    subjects: HashMap<Str, HashMap<Str, usize>>,
}

impl Watched {
    /// Returns the policy that it takes the place of.
    pub fn replace(&mut self, id: &PolicyId, policy: Option<Arc<Policy>>) -> Option<Arc<Policy>> {
        fn scanned(policy: &Option<Arc<Policy>>) -> impl Iterator<Item = &Str> {
            policy.iter().filter(|policy| policy.runs_in_background()).flat_map(|policy| &policy.subjects)
        }
        let earlier = self.policies.remove(id);
        for subject in scanned(&policy) {
            *self.subjects.entry(subject.clone()).or_default().entry(id.namespace.clone()).or_default() += 1;
        }
        for subject in scanned(&earlier) {
            let namespaces = self.subjects.entry(subject.clone()).or_default();
            let count = namespaces.entry(id.namespace.clone()).or_insert(1);
            *count -= 1;
            if *count == 0 {
                namespaces.remove(&id.namespace);
            }
            if namespaces.is_empty() {
                self.subjects.remove(subject);
            }
        }
        self.policies.extend(policy.map(|policy| (id.clone(), policy)));
        earlier
    }

    /// Whether any policy may scan the collection in this namespace, or in any.
    pub fn scans(&self, plan: &Plan, collection: &str, namespace: Option<&str>) -> bool {
        let Some(resource) = plan.listable.get(collection).and_then(|versions| versions.first()) else { return false };
        let is_here = |namespaces: &HashMap<Str, usize>| {
            namespace.is_none_or(|namespace| namespaces.contains_key("") || namespaces.contains_key(namespace))
        };
        let subjects = [resource.kind.as_str(), resource.plural(), ANY_SUBJECT];
        subjects.into_iter().filter_map(|subject| self.subjects.get(subject)).any(is_here)
            || plan.native_collections.contains(collection)
    }
}
