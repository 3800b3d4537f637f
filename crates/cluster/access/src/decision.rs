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

    pub fn allow_if(allowed: bool) -> Decision {
        if allowed { Decision::Allow(Reason::default()) } else { Decision::NoOpinion(Reason::default()) }
    }
}

/// Why a decision fell as it did, often empty. Becomes text only when displayed.
#[derive(Clone, Debug, Default)]
pub struct Reason {
    text: Str,
    grant: Option<Arc<Grant>>,
    /// Why an authorizer could not decide. A request that is not allowed then fails with a 500.
    error: Option<Arc<str>>,
}

impl Reason {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.grant.is_none()
    }

    pub fn granted_by(grant: &Arc<Grant>) -> Reason {
        Reason { grant: Some(grant.clone()), ..Reason::default() }
    }

    pub fn failed(error: impl Display) -> Reason {
        Reason { error: Some(error.to_string().into()), ..Reason::default() }
    }

    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// Both reasons, a line each.
    pub fn and(self, other: Reason) -> Reason {
        let error = self.error.clone().or_else(|| other.error.clone());
        let joined = match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => format_str!("{self}\n{other}").into(),
        };
        Reason { error, ..joined }
    }
}

impl From<Str> for Reason {
    fn from(text: Str) -> Reason {
        Reason { text, ..Reason::default() }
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
