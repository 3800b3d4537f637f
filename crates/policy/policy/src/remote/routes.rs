//! The webhooks that the engine needs, and which policies each is for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use wherry_cluster::{ApiResource, Discovery};
use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value, json, value};
use wherry_policy_engine::Operation::{Create, Delete, Update};
use wherry_policy_engine::{Operation, RuleKind};

use super::rules::{self, Rules};
use crate::policies::{self, Body, Policy, PolicyId};
use crate::{NAMESPACE, Settings, cleanup, kinds, work};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// For a webhook that only takes note, and so is not worth a long wait.
const BRIEF_SECONDS: i64 = 3;
/// With a webhook that is down, a replica can still start and the engine can still be removed.
const WAY_OUT: &str = "!(request.resource.group == 'authorization.k8s.io' && \
    request.resource.resource.startsWith('selfsubject') || \
    request.operation == 'DELETE' && request.resource.group == 'rbac.authorization.k8s.io' && \
    request.resource.resource.startsWith('cluster') && has(request.name) && \
    (request.name == 'wherry' || request.name.startsWith('kyverno:')))";

/// What a webhook is called for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Duty {
    Mutate,
    /// Validates, and takes on the work of rules that the request triggers.
    Validate,
    /// Records the author of a namespaced policy.
    Sign,
    /// Checks a policy, and takes on the work that its change causes.
    CheckPolicy,
    /// Hears of changes to generated objects and their sources.
    Synchronize,
    Protect,
}

impl Duty {
    pub fn is_mutating(self) -> bool {
        matches!(self, Duty::Mutate | Duty::Sign)
    }

    fn word(self) -> &'static str {
        match self {
            Duty::Mutate => "mutate",
            Duty::Validate => "validate",
            Duty::Sign => "sign",
            Duty::CheckPolicy => "policyvalidate",
            Duty::Synchronize => "synchronize",
            Duty::Protect => "protect",
        }
    }

    fn rule_kinds(self) -> &'static [RuleKind] {
        use RuleKind::{Generate, Mutate, MutateExisting, Validate, VerifyImages};
        if self == Duty::Mutate { &[Mutate, VerifyImages] } else { &[Validate, VerifyImages, Generate, MutateExisting] }
    }
}

/// Some of the policies.
pub struct Selection(pub(crate) HashSet<PolicyId>);

pub struct Route {
    pub duty: Duty,
    pub ignores_errors: bool,
    /// Differs whenever the policies do, so that a replica can tell that it is behind.
    pub path: String,
    /// None stands for all policies.
    pub selection: Option<Selection>,
    /// As a configuration lists it, but without `clientConfig`. It may lack `timeoutSeconds`.
    pub webhook: Value,
}

impl Route {
    /// For a path that no known route has. It meets all policies.
    pub fn standing_in_for(path: &str) -> Option<Route> {
        use Duty::{CheckPolicy, Mutate, Protect, Sign, Synchronize, Validate};
        let mut segments = path.strip_prefix('/')?.split('/');
        let word = segments.next()?;
        let duty =
            [Mutate, Validate, Sign, CheckPolicy, Synchronize, Protect].into_iter().find(|it| it.word() == word)?;
        let ignores_errors = segments.next()? == "ignore";
        Some(Route { duty, ignores_errors, path: path.into(), selection: None, webhook: Value::Null })
    }

    fn new(name: &str, duty: Duty, ignores_errors: bool, rules: Value) -> Route {
        let webhook = value!({
            "name": name,
            "rules": rules,
            "failurePolicy": if ignores_errors { "Ignore" } else { "Fail" },
            "matchPolicy": "Equivalent",
            "sideEffects": "NoneOnDryRun",
            "admissionReviewVersions": ["v1"],
        });
        let path = format!("/{}/{}", duty.word(), failure_word(ignores_errors));
        Route { duty, ignores_errors, path, selection: None, webhook }
    }

    fn with(mut self, field: &'static str, value: impl Into<Value>) -> Route {
        let value = value.into();
        if !value.is_zero() {
            self.webhook.set(field, value);
        }
        self
    }
}

fn failure_word(ignores_errors: bool) -> &'static str {
    if ignores_errors { "ignore" } else { "fail" }
}

pub struct Routes {
    /// In the order in which they are to be called.
    pub all: Vec<Arc<Route>>,
    /// What the ConfigMap wants on the configurations.
    pub labels: Value,
    pub annotations: Value,
    pub(crate) stamps: HashMap<PolicyId, Str>,
    pub(crate) has_work: bool,
    pub(crate) computed_sources: BTreeSet<(Str, Str)>,
}

/// Policies that have this in common share a webhook.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    duty: Duty,
    is_cel: bool,
    is_namespaced: bool,
    prefix: &'static str,
    ignores_errors: bool,
    chosen_versions: BTreeSet<Str>,
    /// As JSON: its selectors, match conditions and reinvocation policy.
    narrowing: String,
}

/// What one policy needs.
pub(super) struct Needs {
    pub policy: Arc<Policy>,
    by_class: Vec<(Class, Rules)>,
}

impl Needs {
    pub fn of(policy: &Arc<Policy>, discovery: &Discovery) -> Needs {
        let mut by_class = Vec::new();
        for duty in [Duty::Mutate, Duty::Validate].into_iter().filter(|_| policy.runs_at_admission()) {
            let rules = Rules::of(policy, duty.rule_kinds(), discovery);
            if rules.is_empty() {
                continue;
            }
            let class = Class {
                duty,
                is_cel: !policy.id.is_classic(),
                is_namespaced: !policy.id.namespace.is_empty(),
                prefix: prefix(&policy.id, duty),
                ignores_errors: policy.ignores_errors,
                chosen_versions: rules::chosen_versions(policy, duty.rule_kinds(), discovery),
                narrowing: narrowing(policy, duty).to_string(),
            };
            by_class.push((class, rules));
        }
        Needs { policy: policy.clone(), by_class }
    }
}

/// Refusals quote these names, and scripts search for them.
fn prefix(id: &PolicyId, duty: Duty) -> &'static str {
    match (id.kind.as_str(), duty) {
        ("ValidatingPolicy", _) => "vpol.validate",
        ("MutatingPolicy", _) => "mpol.validate",
        ("GeneratingPolicy", _) => "gpol.validate",
        ("ImageValidatingPolicy", Duty::Mutate) => "ivpol.mutate",
        ("ImageValidatingPolicy", _) => "ivpol.validate",
        (_, Duty::Mutate) => "mutate",
        _ => "validate",
    }
}

/// The engine applies all of this again, so leaving a part out only costs calls. Nothing of a namespaced policy is
/// taken, since a value that the server refuses would hold up everybody's policies.
fn narrowing(policy: &Policy, duty: Duty) -> Value {
    let spec = &policy.source["spec"];
    let mut narrowing = Value::empty_map();
    if duty == Duty::Mutate {
        let is_repeated = policy.id.is_classic() || spec["reinvocationPolicy"] == "IfNeeded";
        narrowing.set("reinvocationPolicy", if is_repeated { "IfNeeded" } else { "Never" });
    }
    if !policy.id.namespace.is_empty() || policy.work.iter().any(|rule| rule.synchronizes) {
        return narrowing;
    }
    let Body::Cel(cel) = &policy.body else {
        narrowing.copy_from(&spec["webhookConfiguration"], "matchConditions");
        return narrowing;
    };
    let constraints = &spec["matchConstraints"];
    narrowing.copy_from(constraints, "namespaceSelector");
    // For a controller, the object selector is about the template, which the API server does not look at.
    if cel.match_constraints().count() == 1 {
        narrowing.copy_from(constraints, "objectSelector");
        // The API server refuses a request on which a condition fails, so this is not for a policy that only audits.
        let denies = policy.id.kind == "ValidatingPolicy" && cel.has_action("Deny");
        if denies && spec["matchConditions"].items().iter().all(is_for_any_server) {
            narrowing.copy_from(spec, "matchConditions");
        }
    }
    narrowing.make_map().retain(|_, selector| !selector.is_zero());
    narrowing
}

/// Whether a condition names nothing but what an API server gives to those of a webhook.
fn is_for_any_server(condition: &Value) -> bool {
    const KNOWN: [&str; 8] = ["object", "oldObject", "request", "has", "size", "true", "false", "null"];
    wherry_cel::mentions(condition["expression"].text()).iter().all(|mention| KNOWN.contains(&mention.name))
}

fn timeout_seconds(policy: &Policy) -> Option<i64> {
    let spec = &policy.source["spec"];
    let given = spec["webhookConfiguration"]["timeoutSeconds"].as_int().or(spec["webhookTimeoutSeconds"].as_int());
    given.map(|seconds| seconds.clamp(1, 30))
}

fn requirement(key: &str, operator: &str, values: impl IntoIterator<Item: Into<Value>>) -> Value {
    value!({"matchExpressions": [{"key": key, "operator": operator, "values": Value::from_iter(values)}]})
}

/// Selects what all of the valid ones do.
fn conjunction(selectors: &[&Value]) -> Value {
    let mut requirements = Vec::new();
    for selector in selectors.iter().filter(|it| !it.is_zero() && LabelSelector::from_value(it).is_ok()) {
        let labels = selector["matchLabels"].entries().iter();
        requirements.extend(labels.map(|(key, value)| value!({"key": key, "operator": "In", "values": [value]})));
        requirements.extend_from_slice(selector["matchExpressions"].items());
    }
    requirements.dedup();
    if requirements.is_empty() { Value::Null } else { value!({"matchExpressions": requirements}) }
}

/// The objects that synchronized rules clone.
#[derive(Default)]
pub(super) struct CloneSources {
    pub rules: Rules,
    pub namespaces: BTreeSet<Str>,
    pub are_anywhere: bool,
    /// The resources and namespaces that are known only from clones.
    pub computed: BTreeSet<(Str, Str)>,
}

/// What the ConfigMap puts in front of all policies.
struct Front {
    selectors: Value,
    conditions: Value,
}

impl Front {
    fn narrow(&self, route: Route, rules: &Rules, own: &Value) -> Route {
        let not_at_home = requirement(NAME_LABEL, "NotIn", [NAMESPACE]);
        let namespaces = [&self.selectors["namespaceSelector"], &own["namespaceSelector"], &not_at_home];
        let objects = [&self.selectors["objectSelector"], &own["objectSelector"]];
        let given = self.conditions.items().iter().chain(own["matchConditions"].items());
        let mut expressions = Vec::from_iter(given.map(|condition| condition["expression"].text()));
        if rules.cover_group("authorization.k8s.io") || rules.cover_group(wherry_access::rbac::GROUP) {
            expressions.insert(0, WAY_OUT);
        }
        let condition =
            |(index, text): (usize, &str)| value!({"name": format!("condition-{index}"), "expression": text});
        route
            .with("namespaceSelector", conjunction(&namespaces))
            .with("objectSelector", conjunction(&objects))
            .with("matchConditions", Value::from_iter(expressions.into_iter().enumerate().map(condition)))
            .with("reinvocationPolicy", &own["reinvocationPolicy"])
    }
}

impl Routes {
    /// `data` is the ConfigMap's.
    pub(super) fn new(needs: &[Arc<Needs>], sources: &CloneSources, settings: &Settings, data: &Value) -> Routes {
        let document = |key: &str| json::parse(data[key].text().as_bytes()).unwrap_or_default();
        let selectors = document("webhooks");
        let selectors = selectors.items().first().unwrap_or(&selectors).clone();
        let front = Front { selectors, conditions: document("matchConditions") };
        let mut classes = BTreeMap::<&Class, (Rules, Vec<&Policy>)>::new();
        for Needs { policy, by_class } in needs.iter().map(|it| &**it) {
            for (class, rules) in by_class {
                let (all_rules, members) = classes.entry(class).or_default();
                all_rules.extend(rules);
                members.push(policy);
            }
        }
        let mut all = Vec::new();
        let mut uses_of_names = HashMap::<_, usize>::default();
        for (class, (rules, members)) in classes {
            let mut name = format!("{}.kyverno.svc-{}", class.prefix, failure_word(class.ignores_errors));
            let uses = uses_of_names.entry((class.duty, name.clone())).or_default();
            *uses += 1;
            if *uses > 1 {
                name += &format!("-{uses}");
            }
            all.push(shared_route(&name, class, &rules, &members, &front));
        }
        all.extend(own_kind_routes());
        if needs.iter().any(|it| it.policy.work.iter().any(|rule| rule.synchronizes)) {
            all.extend(synchronizing_routes(sources));
        }
        if settings.protects_managed_resources {
            let rules = everything(&[Create, Update, Delete]);
            let route =
                Route::new("protect.kyverno.svc", Duty::Protect, settings.ignores_all_errors, rules.to_value("*"));
            let managed = value!({"objectSelector": {"matchLabels": {"app.kubernetes.io/managed-by": "kyverno"}}});
            all.push(front.narrow(route, &rules, &managed));
        }
        Routes {
            all: all.into_iter().map(Arc::new).collect(),
            labels: document("webhookLabels"),
            annotations: document("webhookAnnotations"),
            stamps: needs.iter().map(|it| (it.policy.id.clone(), it.policy.stamp.clone())).collect(),
            computed_sources: sources.computed.clone(),
            has_work: needs.iter().any(|it| !it.policy.work.is_empty()),
        }
    }
}

fn shared_route(name: &str, class: &Class, rules: &Rules, members: &[&Policy], front: &Front) -> Route {
    let mut own = json::parse(class.narrowing.as_bytes()).unwrap_or_default();
    if class.is_namespaced {
        let homes = BTreeSet::from_iter(members.iter().map(|policy| &policy.id.namespace));
        own.set("namespaceSelector", requirement(NAME_LABEL, "In", homes));
    }
    let scope = if class.is_namespaced { "Namespaced" } else { "*" };
    let mut route =
        front.narrow(Route::new(name, class.duty, class.ignores_errors, rules.to_value(scope)), rules, &own);
    route = route.with("timeoutSeconds", members.iter().filter_map(|policy| timeout_seconds(policy)).max());
    let stamps = BTreeSet::from_iter(members.iter().map(|policy| policy.stamp.as_str()));
    route.path += &format!("/{}", crate::digest(Vec::from_iter(stamps).join(" ")));
    route.selection = Some(Selection(members.iter().map(|policy| policy.id.clone()).collect()));
    route
}

fn everything(operations: &[Operation]) -> Rules {
    let mut rules = Rules::default();
    rules.add(["*", "*", "*"], operations);
    rules
}

fn own_kind_routes() -> [Route; 5] {
    let on = |resources: &[&ApiResource], operations: &[Operation]| {
        let mut rules = Rules::default();
        for resource in resources {
            rules.add([resource.group(), "*", resource.plural()], operations);
        }
        rules.to_value("*")
    };
    let (exceptions, judging): (Vec<_>, Vec<_>) =
        policies::RESOURCES.into_iter().partition(|it| policies::is_exception(it));
    let (classic_cleanup, deleting) = cleanup::POLICIES.split_at(2);
    let signed = Vec::from_iter(policies::RESOURCES.into_iter().chain(cleanup::POLICIES).filter(|it| it.namespaced));
    let check =
        |name, resources: &[&ApiResource]| Route::new(name, Duty::CheckPolicy, false, on(resources, &[Create, Update]));
    [
        Route::new("author.kyverno.svc", Duty::Sign, false, on(&signed, &[Create, Update]))
            .with("reinvocationPolicy", "IfNeeded"),
        check("validate-policy.kyverno.svc", &[&judging, deleting].concat()),
        check("kyverno-svc.kyverno.svc", &[&exceptions[..], &[&kinds::GLOBAL_CONTEXT_ENTRIES]].concat()),
        check("kyverno-cleanup-controller.kyverno.svc", classic_cleanup),
        // A policy can be deleted while no replica runs.
        Route::new("remove-policy.kyverno.svc", Duty::CheckPolicy, true, on(&judging, &[Delete]))
            .with("timeoutSeconds", BRIEF_SECONDS),
    ]
}

fn synchronizing_routes(sources: &CloneSources) -> Vec<Route> {
    let route = |name, rules: &Rules| {
        Route::new(name, Duty::Synchronize, true, rules.to_value("*")).with("timeoutSeconds", BRIEF_SECONDS)
    };
    let is_generated = value!({"matchExpressions": [{"key": work::POLICY_NAME, "operator": "Exists"}]});
    let mut routes =
        vec![route("generated.kyverno.svc", &everything(&[Update, Delete])).with("objectSelector", is_generated)];
    if !sources.rules.is_empty() {
        let is_narrow = !sources.are_anywhere && !sources.namespaces.is_empty();
        let namespaces = is_narrow.then(|| requirement(NAME_LABEL, "In", &sources.namespaces));
        routes.push(route("sources.kyverno.svc", &sources.rules).with("namespaceSelector", namespaces));
    }
    routes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_selector_narrows_a_webhook_only_without_forms_for_controllers() {
        let is_narrowed = |resource: &str| {
            let rule =
                value!({"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]});
            let constraints = value!({"resourceRules": [rule], "objectSelector": {"matchLabels": {"app": "web"}}});
            let source = value!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "spec": {"matchConstraints": constraints}});
            let policy = Policy::compile(&source, &Settings::default()).unwrap();
            !narrowing(&policy, Duty::Validate)["objectSelector"].is_null()
        };
        assert_eq!(["secrets", "pods"].map(is_narrowed), [true, false]);
    }

    #[test]
    fn a_condition_is_left_to_the_server_only_if_it_means_the_same_there() {
        let is_registered = |(action, expression): (&str, &str)| {
            let conditions = value!([{"name": "a", "expression": expression}]);
            let spec = value!({"validationActions": [action], "matchConditions": conditions});
            let source = value!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "spec": spec});
            let policy = Policy::compile(&source, &Settings::default()).unwrap();
            !narrowing(&policy, Duty::Validate)["matchConditions"].is_null()
        };
        let cases =
            [("Deny", "has(object.data)"), ("Audit", "has(object.data)"), ("Deny", "has(namespaceObject.spec)")];
        assert_eq!(cases.map(is_registered), [true, false, false]);
    }
}
