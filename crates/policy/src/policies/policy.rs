//! One policy, classic or CEL, behind the questions that the server puts to both.

use std::sync::Arc;

use wherry_admission::Access;
use wherry_object::{Str, Value, format_str};
use wherry_policy_cel::{CelCase, CelPolicy, Sort};
use wherry_policy_engine::{Case, Configuration, Exception, Mutated, Request, RuleKind, RuleResult, Session};
use wherry_registry::Resource;
use wherry_schema::Schema;

use super::PolicySet;
use crate::reports::Heading;
use crate::work::WorkRule;
use crate::{Settings, resources};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct PolicyId {
    /// Without `Cluster` or `Namespaced`, which the namespace tells.
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
}

impl PolicyId {
    pub fn new(kind: &str, namespace: &str, name: &str) -> PolicyId {
        let kind = kind.trim_start_matches("Cluster").trim_start_matches("Namespaced");
        PolicyId { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(policy: &Value) -> PolicyId {
        PolicyId::new(policy.kind(), policy.namespace(), policy.name())
    }

    pub fn is_classic(&self) -> bool {
        self.kind == "Policy"
    }

    /// `name` or `namespace/name`
    pub fn key(&self) -> Str {
        if self.namespace.is_empty() { self.name.clone() } else { format_str!("{}/{}", self.namespace, self.name) }
    }
}

pub(crate) enum Body {
    Classic(wherry_policy_engine::Policy),
    Cel(CelPolicy),
}

pub(crate) struct Policy {
    pub id: PolicyId,
    pub source: Value,
    pub body: Body,
    pub ignores_errors: bool,
    /// The rules that generate, or mutate existing objects.
    pub work: Vec<WorkRule>,
    pub reads_old_object: bool,
    pub reads_roles: bool,
    pub heading: Arc<Heading>,
    is_reported: bool,
    is_scanned: bool,
}

/// A request, and all that policies need to judge it. What classic policies derive from it is worked out once.
pub(crate) struct Judging<'a> {
    pub classic: Case<'a>,
    pub cel: CelCase<'a>,
    access: Option<&'a Access<'a>>,
}

impl<'a> Judging<'a> {
    pub fn new(
        request: &'a Request,
        session: &'a Session,
        configuration: &'a Configuration,
        set: &'a PolicySet,
    ) -> Self {
        Judging {
            classic: Case::new(request, configuration, session).with_exceptions(&set.exceptions),
            cel: CelCase { exceptions: &set.cel_exceptions, ..CelCase::new(request, session) },
            access: None,
        }
    }

    pub fn with_schema(self, schema: &'a Schema) -> Self {
        Judging { cel: CelCase { schema: Some(schema), ..self.cel }, ..self }
    }

    pub fn with_access(self, access: &'a Access<'a>) -> Self {
        Judging { classic: self.classic.with_authorizer(access), access: Some(access), ..self }
    }

    pub fn with_exceptions(self, exceptions: &'a [Arc<Exception>]) -> Self {
        Judging { classic: self.classic.with_exceptions(exceptions), ..self }
    }

    pub fn request(&self) -> &'a Request {
        self.cel.request
    }

    /// Runs `evaluate` until it has had an answer to all that it asks.
    pub async fn resolve<T>(&self, evaluate: impl Fn() -> T) -> T {
        loop {
            let result = self.cel.session.resolve(&evaluate).await;
            match self.access {
                Some(access) if access.catch_up().await => {}
                _ => return result,
            }
        }
    }
}

impl Policy {
    pub fn compile(source: &Value, settings: &Settings) -> Option<Policy> {
        let id = PolicyId::of(source);
        let body = match id.is_classic() {
            true => Body::Classic(wherry_policy_engine::Policy::compile(source)),
            false => Body::Cel(CelPolicy::compile(source)?),
        };
        let (ignores_errors, reads_roles, is_scanned) = match &body {
            Body::Classic(policy) => (policy.ignores_errors(), policy.needs_roles(), policy.runs_in_background()),
            Body::Cel(policy) => (policy.ignores_errors(), false, policy.runs_in_background()),
        };
        Some(Policy {
            ignores_errors: ignores_errors || settings.ignores_all_errors,
            work: WorkRule::all_of(source, &body),
            reads_old_object: source["spec"].to_string().contains("oldObject"),
            reads_roles,
            is_scanned,
            heading: Heading::of_own(source, is_scanned),
            is_reported: !source.labels().contains_key("reports.kyverno.io/disabled"),
            source: source.clone(),
            body,
            id,
        })
    }

    /// `ClusterPolicy name` or `Policy namespace/name`
    pub fn title(&self) -> impl std::fmt::Display {
        std::fmt::from_fn(|out| write!(out, "{} {}", self.source.kind(), self.id.key()))
    }

    pub fn runs_at_admission(&self) -> bool {
        match &self.body {
            Body::Classic(policy) => policy.runs_at_admission(),
            Body::Cel(policy) => policy.runs_at_admission(),
        }
    }

    pub fn runs_in_background(&self) -> bool {
        self.is_scanned
    }

    pub fn is_reported(&self) -> bool {
        self.is_reported
    }

    /// Whether it has a say in this namespace, which is empty for a cluster-scoped object.
    pub fn reaches(&self, namespace: &str) -> bool {
        self.id.namespace.is_empty() || self.id.namespace == namespace
    }

    /// Whether a rule of one of these `kinds` could match a request to the resource.
    pub fn may_cover(&self, kinds: &[RuleKind], resource: &Resource, subresource: &str) -> bool {
        match &self.body {
            Body::Classic(policy) => {
                let (kind, rules) = (resources::gvk(resource), policy.rules().iter());
                let mut selectors = rules.filter(|rule| kinds.contains(&rule.kind())).flat_map(|rule| rule.kinds());
                selectors.any(|selector| selector.covers(&kind, subresource))
            }
            Body::Cel(policy) => {
                let own: &[RuleKind] = match policy.sort {
                    Sort::Mutating if policy.mutates_existing() => &[RuleKind::Mutate, RuleKind::MutateExisting],
                    Sort::Mutating => &[RuleKind::Mutate],
                    Sort::Generating => &[RuleKind::Generate],
                    _ if policy.verifies_images() => &[RuleKind::VerifyImages],
                    _ => &[RuleKind::Validate],
                };
                own.iter().any(|kind| kinds.contains(kind))
                    && policy.criteria().any(|criteria| resources::may_cover(criteria, resource, subresource))
            }
        }
    }

    pub async fn validate(&self, judging: &Judging<'_>) -> Vec<RuleResult> {
        let validate = || match &self.body {
            Body::Classic(policy) => policy.validate(&judging.classic),
            Body::Cel(policy) => Vec::from_iter(policy.validate(&judging.cel)),
        };
        judging.resolve(validate).await
    }

    pub async fn mutate(&self, judging: &Judging<'_>) -> Mutated {
        let mutate = || match &self.body {
            Body::Classic(policy) => policy.mutate(&judging.classic),
            // With targets of its own, the request is only its trigger.
            Body::Cel(policy) if policy.has_targets() && policy.mutates_existing() => {
                Mutated { object: judging.request().object.clone(), results: Vec::new() }
            }
            Body::Cel(policy) => policy.mutate(&judging.cel),
        };
        judging.resolve(mutate).await
    }
}
