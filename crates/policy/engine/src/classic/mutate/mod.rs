//! Mutate rules: patches, loops over them, and targets.

mod anchors;
mod json_patch;
mod merge;

pub use json_patch::parse_operations;
use wherry_object::{Str, Value, format_str};

use super::conditions::Conditions;
use super::foreach::Loop;
use super::variables::{Entry, Scope, Template};
use super::{Fault, Rule, RuleResponse};
use crate::{KindSelector, Outcome, Query, RuleResult, Target};

pub struct Mutation {
    change: Change,
    targets: Vec<TargetSpec>,
}

enum Change {
    Merge(Template),
    Operations(Result<Value, Fault>),
    /// YAML that can be read only once its variables are filled in.
    TemplatedOperations(Template),
    Loops(Vec<ChangeLoop>),
}

struct ChangeLoop {
    each: Loop,
    is_backwards: bool,
    change: Change,
}

struct TargetSpec {
    selector: Template,
    context: Vec<Entry>,
    preconditions: Conditions,
}

impl Mutation {
    pub fn compile(source: &Value) -> Mutation {
        let target = |source: &Value| {
            let mut selector = source.clone();
            let [context, preconditions] =
                ["context", "preconditions"].map(|field| selector.remove(field).unwrap_or_default());
            TargetSpec {
                selector: Template::compile(&selector),
                context: Entry::compile_all(&context),
                preconditions: Conditions::compile(&preconditions),
            }
        };
        let counterpart = if source["targets"].is_zero() { "request.object" } else { "target" };
        Mutation {
            change: Change::compile(source, counterpart),
            targets: source["targets"].items().iter().map(target).collect(),
        }
    }

    /// Leaves `object` as it was unless the outcome is `pass`.
    pub fn apply<'a>(&'a self, scope: &mut Scope<'a>, object: &mut Value) -> Result<RuleResponse, Fault> {
        let patched = self.change.apply(scope, object, 0, self.targets.is_empty())?;
        scope.budget().spend_on(&patched)?;
        if patched == *object {
            let is_loop = matches!(self.change, Change::Loops(_));
            return Ok((
                Outcome::Skip,
                Str::new_static(if is_loop { "0 elements processed" } else { "no patches applied" }),
            ));
        }
        *object = patched;
        let kind = object.kind();
        let name = object.name();
        Ok((
            Outcome::Pass,
            match object.namespace() {
                "" => format_str!("mutated {kind}/{name}"),
                namespace => format_str!("mutated {kind}/{name} in namespace {namespace}"),
            },
        ))
    }

    pub fn apply_to_targets<'a>(&'a self, rule: &Rule, scope: &mut Scope<'a>) -> Vec<RuleResult> {
        let mut results = Vec::new();
        for (index, spec) in self.targets.iter().enumerate() {
            let failed = |fault: Fault| fault.during(format_args!("failed to load target[{index}]"));
            let found = spec
                .find(scope)
                .map_err(|fault| results.push(rule.result(scope, Err(failed(fault)))))
                .unwrap_or_default();
            for entry in found.items() {
                if let Err(exhausted) = wherry_budget::checkpoint() {
                    return vec![rule.result(scope, Err(exhausted.into()))];
                }
                // Each target has a budget of its own, so that a rule can reach any number of them.
                let evaluation = scope.evaluation.afresh();
                let mut inner = scope.within(&evaluation);
                let mut patched = entry["object"].clone();
                inner.variables_mut().set("target", &patched);
                inner.declare(&spec.context);
                let response = spec.preconditions.unmet(&mut inner).and_then(|unmet| match unmet {
                    Some(reason) => Ok((Outcome::Skip, reason)),
                    None => self.apply(&mut inner, &mut patched),
                });
                let target = Some(Box::new(Target { found: entry.clone(), patched }));
                results.push(RuleResult { target, ..rule.result(&mut inner, response) });
            }
        }
        results
    }
}

impl TargetSpec {
    fn find(&self, scope: &mut Scope<'_>) -> Result<Value, Fault> {
        let spec = self.selector.render(scope)?;
        let home = scope.evaluation.namespace;
        let query = Query::Objects {
            kind: KindSelector::of(spec.api_version(), spec.kind()),
            namespace: if home.is_empty() { spec["namespace"].text() } else { home }.into(),
            name: spec["name"].text().into(),
            selector: spec["selector"].clone(),
        };
        // An empty name selects everything, which a variable without a value must not bring about.
        match ["name", "namespace"].into_iter().find(|field| spec.get(field).is_some_and(|it| it.as_str().is_none())) {
            Some(field) => Err(Fault::new(format!("its {field} is no string"))),
            None => scope.ask(query).map_err(Fault::grave),
        }
    }
}

impl Change {
    fn compile(source: &Value, counterpart: &str) -> Change {
        if !source["foreach"].is_zero() {
            let compile = |source: &Value| ChangeLoop {
                each: Loop::compile(source),
                // A merge puts the element that it names first, so going backwards keeps the order of a list.
                is_backwards: source["order"]
                    .as_str()
                    .map_or(!source["patchStrategicMerge"].is_null(), |it| it == "Descending"),
                change: Change::compile(source, counterpart),
            };
            return Change::Loops(source["foreach"].items().iter().map(compile).collect());
        }
        if !source["patchStrategicMerge"].is_null() {
            return Change::Merge(Template::compile_over(&source["patchStrategicMerge"], counterpart));
        }
        match Template::compile(&source["patchesJson6902"]) {
            Template::Fixed(text) if text.is_zero() => Change::Operations(Err(Fault::new("empty mutate rule"))),
            Template::Fixed(text) => Change::Operations(parse_operations(text.text())),
            template => Change::TemplatedOperations(template),
        }
    }

    fn apply<'a>(
        &'a self,
        scope: &mut Scope<'a>,
        object: &Value,
        nesting: usize,
        is_request: bool,
    ) -> Result<Value, Fault> {
        wherry_budget::checkpoint()?;
        let unresolved = |fault: Fault| fault.during("variable substitution failed");
        let patched = match self {
            Change::Merge(template) => {
                let patch = template.render(scope).map_err(unresolved)?.into_owned();
                match anchors::resolve(patch, object, scope.budget()) {
                    Some(patch) => merge::apply(object, &patch, scope.budget()),
                    None => Ok(object.clone()),
                }
            }
            Change::Operations(operations) => {
                json_patch::apply(object, operations.as_ref().map_err(Fault::clone)?, scope.budget())
            }
            Change::TemplatedOperations(template) => {
                let operations = match template.render(scope).map_err(unresolved)?.into_owned() {
                    Value::String(text) => parse_operations(&text),
                    listed => Ok(listed),
                };
                operations.and_then(|operations| json_patch::apply(object, &operations, scope.budget()))
            }
            Change::Loops(loops) => {
                return loops.iter().try_fold(object.clone(), |object, each| {
                    let patched = each.run(scope, object, nesting, is_request)?;
                    if is_request {
                        scope.set_in_request("object", patched.clone());
                    }
                    Ok(patched)
                });
            }
        };
        patched.map_err(|fault| fault.during("failed to patch resource"))
    }
}

impl ChangeLoop {
    fn run<'a>(
        &'a self,
        scope: &mut Scope<'a>,
        mut object: Value,
        nesting: usize,
        is_request: bool,
    ) -> Result<Value, Fault> {
        let failed = |fault: Fault| fault.during("failed to mutate elements");
        let elements = self.each.elements(scope)?;
        for turn in 0..elements.len() {
            let index = if self.is_backwards { elements.len() - 1 - turn } else { turn };
            if let Some(mut inner) = self.each.enter(scope, &elements[index], index, nesting).map_err(failed)? {
                object = self.change.apply(&mut inner, &object, nesting + 1, is_request).map_err(failed)?;
            }
        }
        Ok(object)
    }
}
