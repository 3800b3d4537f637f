//! One policy, classic or CEL, behind the questions that the server puts to both.

use std::sync::Arc;
use wherry_cluster::ApiResource;
use wherry_policy_pipeline::Rules;

use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value, format_str};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::{RuleKind, wildcard};

use super::PolicyId;
use crate::author::Author;
use crate::digest::label_value;
use crate::reports::Heading;
use crate::work::WorkRule;
use crate::{Settings, resources};

pub(crate) const ANY_SUBJECT: &str = "*";
/// A new value resumes a policy whose background work was stopped.
pub(crate) const RESUME: &str = "wherry.io/resume";

pub(crate) enum Body {
    Classic(wherry_policy_engine::Policy),
    Cel(CelPolicy),
}

pub(crate) struct Policy {
    pub id: PolicyId,
    pub source: Value,
    pub body: Body,
    /// None for a policy of the whole cluster.
    pub author: Option<Arc<Author>>,
    /// The kinds or plurals that it names, and [`ANY_SUBJECT`] for a wildcard. Sorted.
    pub subjects: Vec<Str>,
    /// Differs after each change that resumes its background work. It starts with the UID.
    pub stamp: Str,
    pub ignores_errors: bool,
    /// The rules that generate, or mutate existing objects.
    pub work: Vec<WorkRule>,
    pub reads_old_object: bool,
    pub reads_roles: bool,
    pub reviews_access: bool,
    pub heading: Arc<Heading>,
    reads_requester: bool,
    is_reported: bool,
    is_scanned: bool,
}

fn subjects(body: &Body) -> Vec<Str> {
    let named: Vec<&str> = match body {
        Body::Classic(policy) => {
            policy.rules().iter().flat_map(|rule| rule.kinds()).map(|it| it.kind.as_str()).collect()
        }
        Body::Cel(policy) => policy.named_resources(),
    };
    let subjects = named.into_iter().map(|name| if wildcard::is_pattern(name) { ANY_SUBJECT } else { name });
    std::collections::BTreeSet::from_iter(subjects).into_iter().map(Str::from).collect()
}

/// `spec` is that of the policy, as JSON.
fn reads_requester(source: &Value, spec: &str) -> bool {
    let mut matchers = source["spec"]["rules"].items().iter().flat_map(|rule| [&rule["match"], &rule["exclude"]]);
    ["userInfo", "serviceAccountName", "authorizer"].iter().any(|variable| spec.contains(variable))
        || matchers.any(|matcher| matcher.to_string().contains("\"subjects\""))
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
        let spec = source["spec"].to_string();
        let resumed = source.metadata()["annotations"][RESUME].text();
        Some(Policy {
            author: Author::of(source),
            subjects: subjects(&body),
            stamp: format_str!("{}/{}/{}", source.uid(), source.generation(), label_value(resumed)),
            reviews_access: spec.contains("authorizer"),
            ignores_errors: ignores_errors || settings.ignores_all_errors,
            work: WorkRule::all_of(source, &body),
            reads_old_object: spec.contains("oldObject"),
            reads_roles,
            reads_requester: reads_requester(source, &spec),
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

    /// Whether the rule needs no more of a request than the object that was written, and a second run does no harm.
    pub fn can_replay(&self, rule: &WorkRule) -> bool {
        !(self.reads_requester || self.reads_roles || self.reads_old_object || rule.accumulates)
    }

    pub fn is_reported(&self) -> bool {
        self.is_reported
    }

    fn has_subject(&self, subject: &str) -> bool {
        self.subjects.binary_search_by(|own| own.as_str().cmp(subject)).is_ok()
    }

    /// Whether it names the resource or its kind outright.
    pub fn names(&self, resource: &ApiResource) -> bool {
        self.has_subject(&resource.kind) || self.has_subject(resource.plural())
    }

    /// Quicker than [`Policy::may_cover`], and true whenever that is.
    pub fn is_about(&self, resource: &ApiResource) -> bool {
        self.names(resource) || self.has_subject(ANY_SUBJECT)
    }

    /// Whether [`Policy::may_match_in`] can be false.
    pub fn selects_namespaces(&self) -> bool {
        match &self.body {
            Body::Classic(policy) => policy.rules().iter().all(|rule| rule.selects_namespaces()),
            Body::Cel(policy) => !policy.spec()["matchConstraints"]["namespaceSelector"].is_zero(),
        }
    }

    /// Whether it could match an object in this Namespace.
    pub fn may_match_in(&self, namespace: &Value) -> bool {
        wherry_budget::pace();
        match &self.body {
            Body::Classic(policy) => policy.rules().iter().any(|rule| rule.may_match_in(namespace)),
            Body::Cel(policy) => {
                let selector = LabelSelector::from_value(&policy.spec()["matchConstraints"]["namespaceSelector"]);
                selector.map_or(true, |selector| selector.matches(namespace.labels()))
            }
        }
    }

    /// Whether a rule of one of these `kinds` could match a request to the resource.
    pub fn may_cover(&self, kinds: &[RuleKind], resource: &ApiResource, subresource: &str) -> bool {
        wherry_budget::pace();
        match &self.body {
            Body::Classic(policy) => {
                let (kind, rules) = (resources::gvk(resource), policy.rules().iter());
                let mut selectors = rules.filter(|rule| kinds.contains(&rule.kind())).flat_map(|rule| rule.kinds());
                selectors.any(|selector| selector.covers(&kind, subresource))
            }
            Body::Cel(policy) => {
                self.rules().have_any(kinds)
                    && policy.criteria().any(|criteria| resources::may_cover(criteria, resource, subresource))
            }
        }
    }

    pub fn rules(&self) -> Rules<'_> {
        match &self.body {
            Body::Classic(policy) => Rules::Classic(policy),
            Body::Cel(policy) => Rules::Cel(policy),
        }
    }
}
