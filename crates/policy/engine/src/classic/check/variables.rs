//! Checks of variables, context entries and conditions.

use wherry_jmespath::Expression;
use wherry_object::Value;

use super::{Checker, is_cut_short};
use crate::classic::conditions::Operator;
use crate::classic::variables::{Piece, pieces};
use crate::{ImageReference, Operation};

const RESERVED_NAMES: [&str; 6] =
    ["images", "request", "serviceAccountName", "serviceAccountNamespace", "element", "elementIndex"];
const REQUESTER_VARIABLES: [&str; 5] =
    ["serviceAccountName", "serviceAccountNamespace", "request.userInfo", "request.roles", "request.clusterRoles"];
const SOURCES: [&str; 5] = ["configMap", "apiCall", "globalReference", "imageRegistry", "variable"];

/// A variable as it was written, and where.
pub struct Found<'a> {
    source: &'a str,
    expression: &'a Expression,
    path: &'a str,
}

pub fn has_variables(text: &str) -> bool {
    pieces(text).iter().any(|piece| matches!(piece, Piece::Variable(_)))
}

pub fn with_placeholders(text: &str) -> String {
    pieces(text)
        .into_iter()
        .map(|piece| if let Piece::Literal(literal) = piece { literal } else { "placeholder" })
        .collect()
}

/// The names of all context entries and attestations, at any depth.
fn declared_names<'a>(part: &'a Value, names: &mut Vec<&'a str>) {
    names.extend(part["context"].items().iter().chain(part["attestations"].items()).map(|entry| entry["name"].text()));
    for inner in part.items().iter().chain(part.entries().values()) {
        declared_names(inner, names);
    }
}

/// The `list` of each loop and the `jmesPath` of each variable without a value, with their paths.
fn bare_expressions<'a>(holder: &'a Value, path: &str) -> Vec<(String, &'a str)> {
    let mut found = Vec::from_iter(holder["list"].as_str().map(|list| (format!("{path}.list"), list)));
    for (index, entry) in holder["context"].items().iter().enumerate() {
        let source = entry["variable"]["jmesPath"].as_str().filter(|_| entry["variable"]["value"].is_null());
        found.extend(source.map(|source| (format!("{path}.context[{index}].variable.jmesPath"), source)));
    }
    for action in ["validate", "mutate", "generate"].into_iter().filter(|action| !holder[*action].is_null()) {
        found.extend(bare_expressions(&holder[action], &format!("{path}.{action}")));
    }
    for (index, inner) in holder["foreach"].items().iter().enumerate() {
        found.extend(bare_expressions(inner, &format!("{path}.foreach[{index}]")));
    }
    found
}

/// Braces in CEL are no variables.
fn without_cel(rule: &Value) -> Value {
    let mut rule = rule.clone();
    rule.remove("celPreconditions");
    if let Some(validation) = rule.get_mut("validate") {
        validation.remove("cel");
    }
    rule
}

fn reads_target(expression: &Expression) -> bool {
    expression.root_names().iter().any(|root| root == "target")
}

impl Checker<'_> {
    /// There is a target only in a rule with `targets`, and only once it has been chosen.
    fn uses_of_target(&mut self, rule: &Value, path: &str) {
        let has_targets = !rule["mutate"]["targets"].is_zero();
        let problem = |source: &str| match has_targets {
            true => format!("invalid variables defined at mutate.targets: {source} is used before a target is chosen"),
            false => format!("variable {source} can be used only in a rule with mutate.targets"),
        };
        let is_too_early = |source: &str, place: &str| {
            let place = place.strip_prefix(path).unwrap_or(place);
            let in_target = place.strip_prefix(".mutate.targets[").and_then(|rest| rest.split_once("]."));
            place.starts_with(".preconditions")
                // Kyverno lets a call through here, and the entry is loaded once there is a target.
                || place.starts_with(".context") && !source.contains('(')
                || in_target.is_some_and(|(_, field)| !field.starts_with("context") && !field.starts_with("preconditions"))
        };
        self.variables(rule, path, &|source, place| match Expression::compile(source) {
            Ok(expression) if reads_target(&expression) && (!has_targets || is_too_early(source, place)) => {
                Err(problem(source))
            }
            _ => Ok(()),
        });
        if !has_targets {
            for (place, source) in bare_expressions(rule, path) {
                if Expression::compile(source).is_ok_and(|expression| reads_target(&expression)) {
                    self.refuse(place, format_args!("policy contains invalid variables: {}", problem(source)));
                }
            }
        }
    }

    pub fn rule_variables(&mut self, rule: &Value, path: &str) {
        let written = rule;
        let rule = &without_cel(rule);
        let mut names = vec!["request", "serviceAccountName", "serviceAccountNamespace", "image", "element"];
        declared_names(rule, &mut names);
        if !names.contains(&"target") {
            self.uses_of_target(rule, path);
            names.push("target");
        }
        self.expressions(rule, path, &|Found { source, expression, path }| {
            let roots = expression.root_names();
            let is_known = |root: &str| names.iter().any(|name| !name.is_empty() && root.starts_with(name));
            if !roots.is_empty()
                && !source.contains('(')
                && !roots.iter().any(|root| is_known(root))
                && !path.contains(".attestations[")
            {
                return Err(format!("variable {source} must match a context entry or one of the built-in variables"));
            }
            let is_element = |root: &str| {
                matches!(root.trim_end_matches(|it: char| it.is_ascii_digit()), "element" | "elementIndex")
            };
            match roots.first().is_some_and(|root| is_element(root)) && !path.contains(".foreach[") {
                true => Err(format!("variable '{source}' present outside of foreach")),
                false => Ok(()),
            }
        });
        let has_targets = || self.spec()["rules"].items().iter().any(|rule| !rule["mutate"]["targets"].is_zero());
        let mut requester_variable = None;
        crate::classic::any_string(rule, &mut |text| {
            let is_requester = |source: &&str| {
                REQUESTER_VARIABLES
                    .iter()
                    .any(|name| source.match_indices(name).any(|(at, _)| !source[..at].ends_with('.')))
            };
            let mut sources = pieces(text)
                .into_iter()
                .filter_map(|piece| if let Piece::Variable(it) = piece { Some(it) } else { None });
            requester_variable = sources.find(is_requester).map(str::to_owned);
            requester_variable.is_some()
        });
        if let Some(source) = requester_variable.filter(|_| !has_targets()) {
            self.forbid_in_background(rule, path, &format!("variable {{{{{source}}}}} is not allowed"));
        }
        if !rule["context"].is_zero() && !written["validate"]["cel"].is_zero() {
            self.refuse(path, "context variables are not supported for CEL expressions in validate rules");
        }
        for (index, entry) in rule["context"].items().iter().enumerate() {
            let name = entry["name"].text();
            let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_word && !rule["validate"]["assert"].is_zero() {
                // This names its entry and so needs no index, and tools match Kyverno's text for it.
                self.refuse(path, format_args!("context entry name {name} is invalid, it must be a single word when the validation rule uses `assert`"));
            } else if let Err(problem) = check_entry(entry) {
                self.refuse(format_args!("{path}.context[{index}]"), problem);
            }
        }
        self.conditions(&rule["preconditions"], &format!("{path}.preconditions"));
    }

    /// For what only a requester can supply, if the rule also runs when there is none.
    pub fn forbid_in_background(&mut self, rule: &Value, path: &str, cause: &str) {
        let on_update =
            rule["mutate"].get("mutateExistingOnPolicyUpdate").unwrap_or(&self.spec()["mutateExistingOnPolicyUpdate"]);
        if self.runs_in_background() {
            self.refuse(path, format_args!("only select variables are allowed in background mode. Set spec.background=false to disable background mode for this policy rule: {cause}"));
        } else if *on_update == Value::Bool(true) {
            self.refuse(path, format_args!("only select variables are allowed in on policy update. Set spec.mutateExistingOnPolicyUpdate=false to disable update policy mode for this policy rule: {cause}"));
        }
    }

    /// Compiles each variable in `part`, and has `judge` look at it.
    pub fn expressions(&mut self, part: &Value, path: &str, judge: &dyn Fn(Found<'_>) -> Result<(), String>) {
        self.variables(part, path, &|source, path| {
            let compiled = Expression::compile(source);
            let expression = compiled.map_err(|cause| format!("invalid JMESPath query {source}: {cause}"))?;
            judge(Found { source, expression: &expression, path })
        });
    }

    /// Has `judge` look at the text and the path of each variable in `part`.
    fn variables(&mut self, part: &Value, path: &str, judge: &dyn Fn(&str, &str) -> Result<(), String>) {
        for (index, item) in part.items().iter().enumerate().take_while(|_| !is_cut_short()) {
            self.variables(item, &format!("{path}[{index}]"), judge);
        }
        for (key, item) in part.entries().iter().take_while(|_| !is_cut_short()) {
            self.variables(&key.into(), path, judge);
            self.variables(item, &format!("{path}.{key}"), judge);
        }
        for piece in pieces(part.text()).into_iter().take_while(|_| !is_cut_short()) {
            let Piece::Variable(source) = piece else { continue };
            if let Err(problem) = judge(source.trim_start_matches('-').trim(), path) {
                self.refuse(path, format_args!("policy contains invalid variables: {problem}"));
            }
        }
    }

    pub fn conditions(&mut self, source: &Value, path: &str) {
        for (list, conditions) in [("", source), (".any", &source["any"]), (".all", &source["all"])] {
            for (index, condition) in conditions.items().iter().enumerate() {
                self.condition(condition, &format!("{path}{list}[{index}]"));
            }
        }
    }

    fn condition(&mut self, condition: &Value, path: &str) {
        let key = &condition["key"];
        let operator = condition["operator"].text();
        let value = &condition["value"];
        let known = Operator::NAMED.map(|(name, _)| name);
        if operator.is_empty() || (key.is_null() || value.is_null()) && !path.contains(".foreach[") {
            self.refuse(path, "entered value of `key`, `value` or `operator` is missing or misspelled");
        } else if !known.contains(&operator) {
            self.refuse(path, format_args!("entered value of `operator` is invalid. valid values: {known:?}"));
        } else if matches!(operator, "In" | "NotIn") {
            self.warn(format!("Operator {operator} has been deprecated and will be removed soon. Use these instead: [\"All{operator}\" \"Any{operator}\"]"));
        }
        if key.text().replace(' ', "") == "{{request.operation}}" {
            let values = value.as_list().unwrap_or(std::slice::from_ref(value)).iter().map(Value::text);
            for unknown in values.filter(|text| Operation::parse(text).is_none() && !has_variables(text)) {
                self.refuse(path, format_args!("unknown value '{unknown}' found under the 'value' field. Only the following values are allowed: [CREATE, UPDATE, DELETE, CONNECT]"));
            }
        }
    }
}

fn check_entry(entry: &Value) -> Result<(), String> {
    let name = entry["name"].text();
    let ensure = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(problem.to_owned()) };
    ensure(!name.is_empty(), "a name is required for context entries")?;
    if let Some(reserved) = RESERVED_NAMES.into_iter().find(|reserved| name.split('.').next() == Some(reserved)) {
        return Err(format!("entry name {name} is invalid as it conflicts with a pre-defined variable {reserved}"));
    }
    let [source] = SOURCES.into_iter().filter(|source| !entry[*source].is_null()).collect::<Vec<_>>()[..] else {
        return Err(
            "exactly one of configMap or apiCall or imageRegistry or variable is required for context entries".into()
        );
    };
    let fields = &entry[source];
    let has = |field: &str| !fields[field].is_zero();
    let path = fields["jmesPath"].text();
    if !path.is_empty() && !has_variables(path) {
        Expression::compile(path).map_err(|cause| format!("failed to parse JMESPath {path}: {cause}"))?;
    }
    match source {
        "configMap" => {
            ensure(has("name"), "a name is required for configMap context entry")?;
            ensure(has("namespace"), "a namespace is required for configMap context entry")
        }
        "globalReference" => ensure(has("name"), "a name is required for globalReference context entry"),
        "apiCall" => ensure(!(has("urlPath") && has("service")), "a URLPath cannot be used for service API calls"),
        "imageRegistry" => match fields["reference"].text() {
            "" => Err("a ref is required for imageRegistry context entry".into()),
            reference if has_variables(reference) => Ok(()),
            reference => {
                ImageReference::parse(reference).map(drop).map_err(|cause| format!("bad image: {reference}: {cause}"))
            }
        },
        "variable" if path.is_empty() => {
            ensure(!fields["value"].is_null(), "a variable must define a value or a jmesPath expression")?;
            ensure(
                fields["default"].is_null(),
                "a variable must define a default value only when a jmesPath expression is defined",
            )
        }
        _ => Ok(()),
    }
}
