use std::sync::Arc;

use async_trait::async_trait;
use wherry_store::Store;

use crate::node::Nodes;
use crate::rbac::{HeldRules, Rbac, Rule};
use crate::user::MASTERS;
use crate::{Attributes, Decision, Reason, User};

/// The authorizers that need nothing but the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Allows `system:masters` everything. It comes first in a chain that does not give it a place.
    SystemMasters,
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
}

/// An authorizer from elsewhere. It is lent the stored roles.
#[async_trait]
pub trait Authorize: Send + Sync {
    async fn authorize(&self, request: &Attributes<'_>, rbac: &Rbac) -> Decision;

    /// Adds what it can list of a user's permissions, for a rules review.
    fn add_rules(&self, _user: &User, _namespace: &str, _held: &mut HeldRules) {}
}

/// One link of the chain.
#[derive(Clone)]
pub enum Link {
    Mode(Mode),
    Other(Arc<dyn Authorize>),
}

/// Asks its links in order, until one has an opinion.
pub struct Authorizer {
    links: Vec<Link>,
    modes: Vec<Mode>,
    rbac: Rbac,
    nodes: Nodes,
}

impl Authorizer {
    pub fn new(store: &Store, release: wherry_release::Release, modes: &[Mode]) -> Authorizer {
        Authorizer::chain(store, release, modes.iter().copied().map(Link::Mode).collect())
    }

    /// Reads nothing until it is asked.
    pub fn chain(store: &Store, release: wherry_release::Release, mut links: Vec<Link>) -> Authorizer {
        let modes = Vec::from_iter(links.iter().filter_map(|link| match link {
            Link::Mode(mode) => Some(*mode),
            Link::Other(_) => None,
        }));
        if !modes.contains(&Mode::SystemMasters) {
            links.insert(0, Link::Mode(Mode::SystemMasters));
        }
        Authorizer { links, modes, rbac: Rbac::new(|name| store.collection(name)), nodes: Nodes::new(store, release) }
    }

    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// The stored roles and bindings. Escalation checks read them whatever the modes are.
    pub fn rbac(&self) -> &Rbac {
        &self.rbac
    }

    pub async fn authorize(&self, request: &Attributes<'_>) -> Decision {
        let mut reasons = Reason::default();
        for link in &self.links {
            let decision = match link {
                Link::Mode(Mode::SystemMasters) => Decision::allow_if(request.user.is_in(MASTERS)),
                Link::Mode(Mode::AlwaysAllow) => Decision::allow_if(true),
                Link::Mode(Mode::AlwaysDeny) => Decision::NoOpinion("Everything is forbidden.".into()),
                Link::Mode(Mode::Node) => self.nodes.authorize(request),
                Link::Mode(Mode::Rbac) => self.rbac.authorize(request),
                Link::Other(other) => other.authorize(request, &self.rbac).await,
            };
            match decision {
                Decision::NoOpinion(reason) => reasons = reasons.and(reason),
                decided => return decided,
            }
        }
        Decision::NoOpinion(reasons)
    }

    /// What the links can list of a user's permissions in a namespace, for a rules review.
    pub fn rules_for(&self, user: &User, namespace: &str) -> HeldRules {
        let mut held = HeldRules::default();
        for link in &self.links {
            match link {
                Link::Mode(Mode::AlwaysAllow) => held.rules.extend(Rule::everything()),
                Link::Mode(Mode::Node) if user.node_name().is_some() => {
                    held.incomplete = true;
                    held.errors.push("node authorizer does not support user rule resolution".into());
                }
                Link::Mode(Mode::Rbac) => {
                    let HeldRules { rules, errors, .. } = self.rbac.rules_for(user, namespace);
                    held.rules.extend(rules);
                    held.errors.extend(errors);
                }
                Link::Mode(_) => {}
                Link::Other(other) => other.add_rules(user, namespace, &mut held),
            }
        }
        held
    }
}

#[async_trait]
impl wherry_access::Reviewer for Authorizer {
    async fn review_access(&self, attributes: &Attributes<'_>) -> Decision {
        self.authorize(attributes).await
    }
}
