//! One rule: what it is about, and the steps that come before its own work.

use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value, format_str};

use super::autogen::CONTROLLERS;
use super::conditions::Conditions;
use super::generate::Generation;
use super::matching::{Matcher, Role};
use super::mutate::Mutation;
use super::signatures::ImageRule;
use super::validate::Validation;
use super::variables::{Entry, Evaluation, Scope, Template};
use super::{Exception, Fault, RuleResponse, strings};
use crate::{FailureAction, KindSelector, Operation, Outcome, Request, RuleKind, RuleResult, wildcard};

pub(super) enum Work {
    Validate(Box<Validation>),
    Mutate(Mutation),
    Generate(Generation),
    VerifyImages(ImageRule),
}

pub struct Rule {
    source: Value,
    name: Str,
    kind: RuleKind,
    kinds: Vec<KindSelector>,
    is_derived: bool,
    matcher: Matcher,
    excluder: Matcher,
    context: Vec<Entry>,
    pub(super) preconditions: Conditions,
    properties: Template,
    /// The first that fits the request's namespace wins.
    overrides: Vec<Override>,
    pub(super) action: FailureAction,
    pub(super) work: Work,
}

struct Override {
    action: FailureAction,
    namespaces: Option<Vec<Str>>,
    selector: Option<LabelSelector>,
}

impl Rule {
    pub(super) fn compile(source: &Value, spec: &Value, is_derived: bool) -> Rule {
        let has = |field: &str| !source[field].is_zero();
        let (kind, work) = if has("mutate") {
            let kind = if source["mutate"]["targets"].is_zero() { RuleKind::Mutate } else { RuleKind::MutateExisting };
            (kind, Work::Mutate(Mutation::compile(&source["mutate"])))
        } else if has("generate") {
            (RuleKind::Generate, Work::Generate(Generation::compile(&source["generate"])))
        } else if has("verifyImages") {
            (RuleKind::VerifyImages, Work::VerifyImages(ImageRule::compile(source)))
        } else {
            (RuleKind::Validate, Work::Validate(Validation::compile(source).into()))
        };
        let checks = source["verifyImages"].items().iter().chain([&source["validate"]]);
        let own_actions = checks.filter_map(|check| FailureAction::parse(check["failureAction"].text()));
        let own_action = own_actions.max_by_key(|action| *action == FailureAction::Enforce);
        let inherited = if own_action.is_none() { spec["validationFailureActionOverrides"].items() } else { &[] };
        let matcher_of = |side: &str| match is_derived {
            true => Matcher::compile(&super::autogen::in_any_version(&source[side])).selecting_templates(),
            false => Matcher::compile(&source[side]),
        };
        let matcher = matcher_of("match");
        Rule {
            source: source.clone(),
            name: source["name"].text().into(),
            kind,
            kinds: matcher.kinds(),
            is_derived,
            matcher,
            excluder: matcher_of("exclude"),
            context: Entry::compile_all(&source["context"]),
            preconditions: Conditions::compile(&source["preconditions"]),
            properties: Template::compile(&source["reportProperties"]),
            overrides: source["validate"]["failureActionOverrides"]
                .items()
                .iter()
                .chain(inherited)
                .filter_map(Override::compile)
                .collect(),
            action: own_action.or(FailureAction::parse(spec["validationFailureAction"].text())).unwrap_or_default(),
            work,
        }
    }

    pub fn name(&self) -> &Str {
        &self.name
    }

    pub fn kind(&self) -> RuleKind {
        self.kind
    }

    /// The rule matches a request only if one of these [`covers`](KindSelector::covers) it.
    pub fn kinds(&self) -> &[KindSelector] {
        &self.kinds
    }

    /// As written, or as autogen derived it.
    pub fn source(&self) -> &Value {
        &self.source
    }

    pub fn is_derived(&self) -> bool {
        self.is_derived
    }

    /// Whether `match` lists the operation, rather than leaving operations open.
    pub fn names_operation(&self, operation: Operation) -> bool {
        self.matcher.names_operation(operation)
    }

    /// Whether `match` narrows the namespaces.
    pub fn selects_namespaces(&self) -> bool {
        self.matcher.selects_namespaces()
    }

    /// Whether `match` could hold for an object in this Namespace.
    pub fn may_match_in(&self, namespace: &Value) -> bool {
        self.matcher.may_match_in(namespace)
    }

    /// By `match` and `exclude` alone, with `object` in place of the request's own.
    pub fn matches(&self, request: &Request, object: &Value) -> bool {
        (!self.is_derived || CONTROLLERS.contains(&request.parent_kind.kind.as_str()))
            && self.matcher.matches(request, object, Role::Match)
            && !object.is_null()
            && !self.excluder.matches(request, object, Role::Exclude)
    }

    pub(super) fn scope<'a>(&'a self, evaluation: &'a Evaluation<'a>) -> Scope<'a> {
        let mut scope = evaluation.scope();
        scope.use_values_of(&self.name);
        scope.declare(&self.context);
        scope
    }

    /// Those that name this rule of `policy` and apply to the request.
    pub(super) fn exceptions<'a>(&self, policy: &str, scope: &mut Scope<'a>) -> Vec<&'a Exception> {
        let named = scope.case().exceptions.iter().filter(|exception| exception.names(policy, &self.name));
        let named = named.take_while(|_| wherry_budget::checkpoint().is_ok());
        named.filter(|exception| exception.applies(scope)).map(|exception| &**exception).collect()
    }

    pub(super) fn excused(&self, scope: &mut Scope<'_>, exceptions: &[&Exception]) -> RuleResult {
        let keys: Vec<Str> = exceptions.iter().map(|exception| exception.key.clone()).collect();
        let message = format_str!("rule is skipped due to policy exceptions {}", keys.join(", "));
        RuleResult { exceptions: keys, ..self.result(scope, Ok((Outcome::Skip, message))) }
    }

    pub(super) fn action_for(&self, request: &Request) -> FailureAction {
        self.overrides.iter().find(|it| it.fits(request)).map_or(self.action, |it| it.action)
    }

    pub(super) fn result(&self, scope: &mut Scope<'_>, response: Result<RuleResponse, Fault>) -> RuleResult {
        // Work that was cut short can look like any outcome.
        let response = scope.budget().spend(0).map_err(Fault::from).and(response);
        let (outcome, message) = response.unwrap_or_else(|fault| (Outcome::Error, fault.message.into()));
        let mut result = RuleResult::new(self.name.clone(), self.kind, outcome, message);
        result.action = self.action_for(scope.case().request);
        if self.properties.fixed().is_none_or(|properties| !properties.is_null()) {
            let rendered = self.properties.render(scope);
            let properties = rendered.as_deref().unwrap_or(&self.source["reportProperties"]).entries();
            result.properties = properties.iter().map(|(key, value)| (key.clone(), super::printed(value))).collect();
        }
        result
    }
}

impl Override {
    fn compile(source: &Value) -> Option<Override> {
        let selector = |given| LabelSelector::from_value(given).unwrap_or_else(|_| LabelSelector::nothing());
        Some(Override {
            action: FailureAction::parse(source["action"].text())?,
            namespaces: source["namespaces"].as_list().map(|_| strings(&source["namespaces"])),
            selector: source.get("namespaceSelector").filter(|given| !given.is_null()).map(selector),
        })
    }

    fn fits(&self, request: &Request) -> bool {
        self.namespaces.as_ref().is_none_or(|names| wildcard::any_matches(names, request.subject().namespace()))
            && self.selector.as_ref().is_none_or(|selector| selector.matches(request.namespace_labels()))
    }
}
