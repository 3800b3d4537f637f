use std::str::FromStr;

use wherry_store::Store;

use crate::node::Nodes;
use crate::rbac::{HeldRules, Rbac, Rule};
use crate::user::MASTERS;
use crate::{Attributes, Decision, Reason, User};

/// One link of the chain, as `--authorization-mode` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Mode, String> {
        match name {
            "AlwaysAllow" => Ok(Mode::AlwaysAllow),
            "AlwaysDeny" => Ok(Mode::AlwaysDeny),
            "Node" => Ok(Mode::Node),
            "RBAC" => Ok(Mode::Rbac),
            "ABAC" | "Webhook" => Err(format!("the mode {name} is not supported yet")),
            _ => Err(format!("{name:?} is not one of AlwaysAllow, AlwaysDeny, Node and RBAC")),
        }
    }
}

/// Allows `system:masters` everything, and asks its modes in order about everyone else.
pub struct Authorizer {
    modes: Vec<Mode>,
    rbac: Rbac,
    nodes: Nodes,
}

impl Authorizer {
    /// Reads nothing until it is asked.
    pub fn new(store: &Store, modes: &[Mode]) -> Authorizer {
        Authorizer { modes: modes.into(), rbac: Rbac::new(store), nodes: Nodes::new(store) }
    }

    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// The stored roles and bindings. Escalation checks read them whatever the modes are.
    pub fn rbac(&self) -> &Rbac {
        &self.rbac
    }

    pub async fn authorize(&self, request: &Attributes<'_>) -> Decision {
        if request.user.is_in(MASTERS) {
            return Decision::allow_if(true);
        }
        let mut reasons = Reason::default();
        for mode in &self.modes {
            let decision = match mode {
                Mode::AlwaysAllow => Decision::allow_if(true),
                Mode::AlwaysDeny => Decision::NoOpinion("Everything is forbidden.".into()),
                Mode::Node => self.nodes.authorize(request),
                Mode::Rbac => self.rbac.authorize(request),
            };
            let Decision::NoOpinion(reason) = decision else { return decision };
            reasons = reasons.and(reason);
        }
        Decision::NoOpinion(reasons)
    }

    /// What the modes can list of a user's permissions in a namespace, for a rules review.
    pub fn rules_for(&self, user: &User, namespace: &str) -> HeldRules {
        let mut held = HeldRules::default();
        for mode in &self.modes {
            match mode {
                Mode::AlwaysAllow => held.rules.extend(Rule::everything()),
                Mode::Node if user.node_name().is_some() => {
                    held.incomplete = true;
                    held.errors.push("node authorizer does not support user rule resolution".into());
                }
                Mode::Rbac => {
                    let HeldRules { rules, errors, .. } = self.rbac.rules_for(user, namespace);
                    held.rules.extend(rules);
                    held.errors.extend(errors);
                }
                Mode::AlwaysDeny | Mode::Node => {}
            }
        }
        held
    }
}
