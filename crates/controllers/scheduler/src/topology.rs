//! The rules about where other pods are: affinity, anti-affinity and spreading.

use foldhash::HashMap;
use wherry_cluster::placement::repels;
use wherry_object::Str;
use wherry_object::selector::LabelSelector;
use wherry_views::View;
use wherry_views::core_v1::TopologySpreadConstraint;

use crate::fit::Obstacle;
use crate::layout::{Counts, Group, Layout, NodeInfo};
use crate::pod::{PodInfo, PodSelector, Request, Role, Term, label_selector};

/// A number for each value of each topology key.
#[derive(Default)]
struct Domains<'a>(HashMap<&'a str, Counts<&'a str>>);

impl<'a> Domains<'a> {
    fn add(&mut self, key: &'a str, node: &'a NodeInfo, amount: i64) {
        if let Some(value) = node.label(key) {
            *self.0.entry(key).or_default().entry(value).or_default() += amount;
        }
    }

    fn at(&self, node: &NodeInfo) -> impl Iterator<Item = i64> {
        self.0.iter().map(|(key, counts)| node.label(key).and_then(|value| counts.get(value)).copied().unwrap_or(0))
    }
}

struct Spread<'a> {
    constraint: TopologySpreadConstraint<'a>,
    key: &'a str,
    is_required: bool,
    group: Group,
    counts_itself: bool,
    /// Of each eligible domain, also an empty one.
    counts: Counts<&'a str>,
    least: i64,
}

pub(crate) struct Topology<'a> {
    request: &'a Request,
    layout: &'a Layout,
    /// The pods that match all of its affinity terms.
    partners: Group,
    near: Domains<'a>,
    near_total: i64,
    avoided: Domains<'a>,
    /// The anti-affinity of other pods to this one.
    avoiding: Domains<'a>,
    preferred: Domains<'a>,
    spreads: Vec<Spread<'a>>,
}

fn in_role(pod: &PodInfo, role: Role) -> impl Iterator<Item = &Term> {
    pod.terms.iter().filter(move |term| term.role == role)
}

impl<'a> Topology<'a> {
    pub fn new(request: &'a Request, layout: &'a Layout) -> Topology<'a> {
        let pod = &*request.info;
        let selectors = in_role(pod, Role::Affinity).map(|term| term.pods.clone()).collect();
        let constraints = request.pod().spec().topology_spread_constraints();
        let mut this = Topology {
            request,
            layout,
            partners: Group { selectors, counts_terminating: true },
            near: Domains::default(),
            near_total: 0,
            avoided: Domains::default(),
            avoiding: Domains::default(),
            preferred: Domains::default(),
            spreads: constraints.iter().map(|constraint| Spread::new(constraint, request, layout)).collect(),
        };
        if !this.partners.selectors.is_empty() {
            layout.tally(&this.partners.clone(), |node, members| this.add_partners(node, members));
        }
        for term in &pod.terms {
            let (domains, weight) = match term.role {
                Role::Affinity => continue,
                Role::AntiAffinity => (&mut this.avoided, 1),
                Role::Preference(weight) => (&mut this.preferred, weight),
            };
            let group = Group { selectors: vec![term.pods.clone()], counts_terminating: true };
            layout.tally(&group, |node, members| domains.add(&term.topology_key, node, weight * members));
            wherry_budget::pace();
        }
        for (term, holders) in layout.terms.iter().filter(|(term, _)| term.pods.matches(pod, &layout.namespaces)) {
            let (domains, weight) = match term.role {
                Role::Affinity => (&mut this.preferred, 1),
                Role::AntiAffinity => (&mut this.avoiding, 1),
                Role::Preference(weight) => (&mut this.preferred, weight),
            };
            for ((node, _), holders) in holders.iter().filter_map(|(name, count)| Some((layout.node(name)?, count))) {
                domains.add(&term.topology_key, node, weight * holders);
            }
        }
        this
    }

    fn add_partners(&mut self, node: &'a NodeInfo, members: i64) {
        for term in in_role(&self.request.info, Role::Affinity).filter(|it| node.label(&it.topology_key).is_some()) {
            self.near.add(&term.topology_key, node, members);
            self.near_total += members;
        }
    }

    /// Supposes that another pod has come to the node, with a `sign` of 1, or has left it.
    pub fn suppose(&mut self, other: &'a PodInfo, node: &'a NodeInfo, sign: i64) {
        let (pod, namespaces) = (&*self.request.info, &self.layout.namespaces);
        if self.partners.has(other, namespaces) {
            self.add_partners(node, sign);
        }
        for term in in_role(pod, Role::AntiAffinity).filter(|term| term.pods.matches(other, namespaces)) {
            self.avoided.add(&term.topology_key, node, sign);
        }
        for term in in_role(other, Role::AntiAffinity).filter(|term| term.pods.matches(pod, namespaces)) {
            self.avoiding.add(&term.topology_key, node, sign);
        }
        for spread in self.spreads.iter_mut().filter(|spread| spread.group.has(other, namespaces)) {
            spread.add(self.request, node, sign);
            spread.find_least();
        }
    }

    pub fn check(&self, node: &NodeInfo) -> Result<(), Obstacle> {
        for spread in self.spreads.iter().filter(|spread| spread.is_required) {
            let domain = node.label(spread.key).ok_or(Obstacle::SpreadLabel)?;
            let members = spread.counts.get(domain).copied().unwrap_or(0) + i64::from(spread.counts_itself);
            if members - spread.least > spread.constraint.max_skew().get() {
                return Err(Obstacle::Spread);
            }
        }
        if !self.has_partners_at(node) {
            Err(Obstacle::PodAffinity)
        } else if self.avoided.at(node).any(|pods| pods > 0) {
            Err(Obstacle::PodAntiAffinity)
        } else if self.avoiding.at(node).any(|pods| pods > 0) {
            Err(Obstacle::OthersAntiAffinity)
        } else {
            Ok(())
        }
    }

    fn has_partners_at(&self, node: &NodeInfo) -> bool {
        let pod = &*self.request.info;
        if self.partners.selectors.is_empty() {
            return true;
        }
        let has_labels = in_role(pod, Role::Affinity).all(|term| node.label(&term.topology_key).is_some());
        // The first of some pods that want to be together may go anywhere.
        match self.near_total {
            0 => has_labels && self.partners.has(pod, &self.layout.namespaces),
            _ => has_labels && self.near.at(node).all(|pods| pods > 0),
        }
    }

    pub fn has_preferences(&self) -> bool {
        !self.preferred.0.is_empty() || self.spreads.iter().any(|spread| !spread.is_required)
    }

    pub fn attraction(&self, node: &NodeInfo) -> i64 {
        self.preferred.at(node).sum()
    }

    /// By the constraints that are only preferences. None if the node lacks one of their labels.
    pub fn crowding(&self, node: &NodeInfo) -> Option<f64> {
        let of = |spread: &Spread<'_>| {
            let members = spread.counts.get(node.label(spread.key)?).copied().unwrap_or(0);
            Some(crowding(members, spread.counts.len(), spread.constraint.max_skew().get()))
        };
        self.spreads.iter().filter(|spread| !spread.is_required).map(of).sum()
    }
}

/// Among many domains each pod counts for more, and a larger skew waters the differences down.
pub(crate) fn crowding(members: i64, domains: usize, max_skew: i64) -> f64 {
    members as f64 * (domains as f64 + 2.0).ln() + (max_skew - 1) as f64
}

impl<'a> Spread<'a> {
    fn new(constraint: TopologySpreadConstraint<'a>, request: &'a Request, layout: &'a Layout) -> Spread<'a> {
        let pod = &*request.info;
        let given = label_selector(constraint.label_selector().raw());
        let own = constraint.match_label_keys().texts().filter_map(|key| Some((Str::new(key), pod.labels.get(key)?)));
        let selectors = [given.clone(), LabelSelector::from_labels(&own.collect())];
        let counts_itself = given.matches(&pod.labels);
        // An empty selector counts no pod.
        let is_empty = selectors.iter().all(LabelSelector::is_empty);
        let selectors = selectors.map(|it| if is_empty { LabelSelector::nothing() } else { it });
        let selectors = selectors.map(|labels| PodSelector::within(&pod.key.namespace, labels)).into();
        let mut spread = Spread {
            constraint,
            key: constraint.topology_key().get(),
            is_required: constraint.when_unsatisfiable() == "DoNotSchedule",
            group: Group { selectors, counts_terminating: false },
            counts_itself,
            counts: Counts::default(),
            least: 0,
        };
        for (node, _) in layout.nodes() {
            spread.add(request, node, 0);
        }
        layout.tally(&spread.group.clone(), |node, members| spread.add(request, node, members));
        spread.find_least();
        wherry_budget::pace();
        spread
    }

    fn add(&mut self, request: &Request, node: &'a NodeInfo, members: i64) {
        let constraints = request.pod().spec().topology_spread_constraints().iter();
        let mut alike = constraints.filter(|it| (it.when_unsatisfiable() == "DoNotSchedule") == self.is_required);
        let is_eligible = alike.all(|it| node.label(it.topology_key().get()).is_some())
            && (self.constraint.node_affinity_policy() == "Ignore" || request.nodes.matches(&node.name, &node.labels))
            && (self.constraint.node_taints_policy() != "Honor" || !repels(&node.taints, request.tolerations()));
        if let Some(domain) = node.label(self.key).filter(|_| is_eligible) {
            *self.counts.entry(domain).or_default() += members;
        }
    }

    fn find_least(&mut self) {
        let has_enough_domains = self.counts.len() as i64 >= self.constraint.min_domains().get();
        self.least = self.counts.values().copied().min().filter(|_| has_enough_domains).unwrap_or(0);
    }
}
