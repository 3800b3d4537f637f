use std::fmt::{self, Display};
use std::sync::Arc;

use wherry_object::{Str, format_str};

use crate::rbac::Grant;

#[derive(Clone, Debug)]
pub enum Decision {
    Allow(Reason),
    /// Later authorizers are not asked.
    Deny(Reason),
    /// From a whole chain, this refuses too.
    NoOpinion(Reason),
}

impl Decision {
    pub fn is_allowed(&self) -> bool {
        matches!(self, Decision::Allow(_))
    }

    pub fn reason(&self) -> &Reason {
        let (Decision::Allow(reason) | Decision::Deny(reason) | Decision::NoOpinion(reason)) = self;
        reason
    }

    pub(crate) fn allow_if(allowed: bool) -> Decision {
        if allowed { Decision::Allow(Reason::default()) } else { Decision::NoOpinion(Reason::default()) }
    }
}

/// Why a decision fell as it did, often empty. Becomes text only when displayed.
#[derive(Clone, Debug, Default)]
pub struct Reason {
    text: Str,
    grant: Option<Arc<Grant>>,
}

impl Reason {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.grant.is_none()
    }

    pub(crate) fn granted_by(grant: &Arc<Grant>) -> Reason {
        Reason { text: Str::default(), grant: Some(grant.clone()) }
    }

    /// Both reasons, a line each.
    pub(crate) fn and(self, other: Reason) -> Reason {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => format_str!("{self}\n{other}").into(),
        }
    }
}

impl From<Str> for Reason {
    fn from(text: Str) -> Reason {
        Reason { text, grant: None }
    }
}

impl From<&'static str> for Reason {
    fn from(text: &'static str) -> Reason {
        Str::new_static(text).into()
    }
}

impl Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.grant {
            Some(grant) => write!(out, "RBAC: allowed by {grant}"),
            None => out.write_str(&self.text),
        }
    }
}
