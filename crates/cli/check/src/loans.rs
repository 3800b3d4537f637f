//! What a unit needs of the others: their definitions, namespaces, accounts, classes, quotas and policies.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use wherry_object::Value;
use wherry_repository::{Manifest, Unit};

use crate::kinds::is_misspelt;
use crate::policies::{is_kyvernos, is_policy};
use crate::sandbox::{group_of, is_definition};

/// The fields of a pod that name what admission looks up, each with its kind.
const REFERENCES: [(&str, &str); 4] = [
    ("serviceAccountName", "ServiceAccount"),
    ("serviceAccount", "ServiceAccount"),
    ("priorityClassName", "PriorityClass"),
    ("runtimeClassName", "RuntimeClass"),
];

#[derive(Clone, Copy)]
pub(crate) struct Loan<'a> {
    pub unit: &'a Unit,
    pub manifest: &'a Manifest,
}

/// Why an object would be borrowed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need<'a> {
    /// A group and a kind.
    Definition(&'a str, &'a str),
    /// A name, a kind and a namespace: what tells most of them apart comes first.
    Object(&'a str, &'a str, &'a str),
    /// The quotas and limits of a namespace.
    Limits(&'a str),
    /// The policies of a namespace, or of the cluster.
    Policies(&'a str),
    /// The roles, bindings and constraints of a namespace, or of the cluster.
    Rights(&'a str),
    /// What a policy may read by this name.
    Parameter(&'a str),
}

type Identity<'a> = (&'a str, &'a str, &'a str);

pub(crate) struct Lenders<'a> {
    offers: BTreeMap<Need<'a>, Vec<Loan<'a>>>,
}

fn namespace_of<'a>(unit: &'a Unit, object: &'a Value) -> &'a str {
    let kind = object.kind();
    let is_cluster_wide = kind.starts_with("Cluster")
        || kind.ends_with("Class")
        || ["Namespace", "CustomResourceDefinition", "SecurityContextConstraints"].contains(&kind);
    match object.namespace() {
        _ if is_cluster_wide => "",
        "" => unit.namespace.as_deref().unwrap_or_default(),
        own => own,
    }
}

fn identity<'a>(unit: &'a Unit, object: &'a Value) -> Identity<'a> {
    (object.kind(), namespace_of(unit, object), object.name())
}

fn identities(unit: &Unit) -> impl Iterator<Item = Identity<'_>> {
    unit.manifests.iter().map(|manifest| identity(unit, &manifest.document.value))
}

fn need_for<'a>(unit: &'a Unit, object: &'a Value, parameter_kinds: &HashSet<&str>) -> Option<Need<'a>> {
    let (kind, namespace, name) = identity(unit, object);
    Some(match kind {
        _ if is_definition(object) => Need::Definition(object["spec"]["group"].text(), object["spec"]["names"].kind()),
        _ if unit.is_undeployed => return None,
        "Policy" if is_policy(object) => Need::Policies(namespace),
        _ if is_policy(object) => Need::Policies(if kind.starts_with("Namespaced") { namespace } else { "" }),
        "Namespace" | "ServiceAccount" | "PriorityClass" | "RuntimeClass" => Need::Object(name, kind, namespace),
        // Without a namespace, nothing tells that it is meant for the borrower's.
        "ResourceQuota" | "LimitRange" | "Role" | "RoleBinding" if namespace.is_empty() => return None,
        "ResourceQuota" | "LimitRange" => Need::Limits(namespace),
        "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding" | "SecurityContextConstraints" => {
            Need::Rights(namespace)
        }
        _ if kind == "ConfigMap" || parameter_kinds.contains(kind) => Need::Parameter(name),
        _ => return None,
    })
}

impl<'a> Lenders<'a> {
    pub fn new(units: &'a [Unit]) -> Lenders<'a> {
        let all = || units.iter().flat_map(|unit| unit.manifests.iter().map(move |manifest| Loan { unit, manifest }));
        let parameter_kinds = all().map(|loan| loan.object()["spec"]["paramKind"].kind()).collect();
        let mut offers = BTreeMap::<_, Vec<_>>::new();
        for loan in all() {
            if let Some(need) = need_for(loan.unit, loan.object(), &parameter_kinds) {
                offers.entry(need).or_default().push(loan);
            }
        }
        Lenders { offers }
    }

    /// The definitions alone.
    pub fn definitions_for(&self, unit: &'a Unit) -> Vec<Loan<'a>> {
        let mut borrower = Borrower::new(self, unit);
        borrower.take_definitions();
        borrower.loans
    }

    /// `needs_rights` tells whether verdicts depend on who may do what, even without policies.
    pub fn loans_for(&self, unit: &'a Unit, needs_rights: bool) -> Vec<Loan<'a>> {
        let mut borrower = Borrower::new(self, unit);
        let mut namespaces = BTreeSet::from([""]);
        let mut named = BTreeSet::new();
        for object in unit.manifests.iter().map(|manifest| &manifest.document.value) {
            let namespace = namespace_of(unit, object);
            namespaces.insert(namespace);
            let spec = &object["spec"];
            for pod in [spec, &spec["template"]["spec"], &spec["jobTemplate"]["spec"]["template"]["spec"]] {
                for (field, kind) in REFERENCES {
                    let home = if kind == "ServiceAccount" { namespace } else { "" };
                    named.extend(pod[field].as_str().map(|name| Need::Object(name, kind, home)));
                }
            }
        }
        for need in named {
            borrower.take(need);
        }
        for namespace in &namespaces {
            borrower.take(Need::Object(namespace, "Namespace", ""));
            borrower.take(Need::Limits(namespace));
            borrower.take(Need::Policies(namespace));
        }
        let policies = Vec::from_iter(borrower.objects().filter(|object| is_policy(object)));
        if needs_rights || policies.iter().any(|policy| is_kyvernos(policy)) {
            for namespace in namespaces {
                borrower.take(Need::Rights(namespace));
            }
            // Kyverno's own settings.
            borrower.take(Need::Parameter("kyverno"));
        }
        let mut names = BTreeSet::new();
        for policy in policies {
            gather_names(&policy["spec"], &mut names);
        }
        for name in names {
            borrower.take(Need::Parameter(name));
        }
        borrower.take_definitions();
        borrower.loans
    }
}

fn gather_names<'a>(part: &'a Value, names: &mut BTreeSet<&'a str>) {
    names.extend(part["name"].as_str());
    for inner in part.items().iter().chain(part.entries().values()) {
        gather_names(inner, names);
    }
}

impl<'a> Loan<'a> {
    pub fn object(&self) -> &'a Value {
        &self.manifest.document.value
    }
}

struct Borrower<'a, 'l> {
    lenders: &'l Lenders<'a>,
    unit: &'a Unit,
    own: HashSet<Identity<'a>>,
    borrowed: HashSet<Identity<'a>>,
    rivals: HashMap<*const Unit, bool>,
    loans: Vec<Loan<'a>>,
}

impl<'a, 'l> Borrower<'a, 'l> {
    fn new(lenders: &'l Lenders<'a>, unit: &'a Unit) -> Borrower<'a, 'l> {
        let own = identities(unit).collect();
        Borrower { lenders, unit, own, borrowed: HashSet::new(), rivals: HashMap::new(), loans: Vec::new() }
    }

    fn objects(&self) -> impl Iterator<Item = &'a Value> {
        self.unit.manifests.iter().map(|it| &it.document.value).chain(self.loans.iter().map(Loan::object))
    }

    fn take_definitions(&mut self) {
        let kinds = BTreeSet::from_iter(self.objects().map(|it| (group_of(it), it.kind())));
        for (group, kind) in kinds {
            let is_defined = self.lenders.offers.contains_key(&Need::Definition(group, kind));
            // One that may have been meant shows the mistake.
            for need in self.lenders.offers.range(Need::Definition(group, "")..).map(|(need, _)| *need) {
                match need {
                    Need::Definition(own, known) if own == group => {
                        if known == kind || !is_defined && is_misspelt(kind, known) {
                            self.take(need);
                        }
                    }
                    _ => break,
                }
            }
        }
    }

    /// Of several with one name, the nearest is taken.
    fn take(&mut self, need: Need<'a>) {
        let mut offers = self.lenders.offers.get(&need).cloned().unwrap_or_default();
        offers.retain(|loan| !self.own.contains(&identity(loan.unit, loan.object())));
        offers.sort_by_cached_key(|loan| std::cmp::Reverse(self.nearness(loan.unit)));
        for loan in offers {
            let is_fit = matches!(need, Need::Definition(..)) || self.goes_with(loan.unit, need);
            if is_fit && self.borrowed.insert(identity(loan.unit, loan.object())) {
                self.loans.push(loan);
            }
        }
    }

    fn nearness(&self, lender: &Unit) -> (bool, bool, usize) {
        let shared = self.unit.name.split('/').zip(lender.name.split('/')).take_while(|(own, other)| own == other);
        (lender.cluster == self.unit.cluster, !lender.is_undeployed, shared.count())
    }

    /// What can only help is also taken from a unit whose cluster is not known.
    fn goes_with(&mut self, lender: &'a Unit, need: Need<'_>) -> bool {
        let restricts = matches!(need, Need::Policies(_) | Need::Limits(_));
        let may_be_beside = !restricts && (lender.cluster.is_none() || self.unit.cluster.is_none());
        (lender.cluster == self.unit.cluster || may_be_beside) && !self.is_rival(lender)
    }

    /// Whether the two are variants of one thing, as overlays are.
    fn is_rival(&mut self, lender: &'a Unit) -> bool {
        *self.rivals.entry(lender).or_insert_with(|| {
            let shared = identities(lender).filter(|it| it.0 != "Namespace" && self.own.contains(it)).count();
            2 * shared > lender.manifests.len().min(self.own.len())
        })
    }
}
