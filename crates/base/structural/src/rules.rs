//! `x-kubernetes-validations`: CEL rules on the values of a custom resource.

use std::sync::Arc;

use wherry_cel::{CompileError, EvalError, ListSemantics, Program, Property, Shape, Type, Val};
use wherry_object::gofmt::Quoted;
use wherry_object::{Field, FieldErrors, FieldPath, Str, Value};
use wherry_object::{FieldError, FieldErrorKind};
use wherry_release::Version;

use super::{Libraries, Node, Place, resolve_field_path};

const OLD_SELF: usize = 1;
const MAX_MESSAGE_BYTES: usize = 5 * 1024;
const OUT_OF_BUDGET: &str = "running out of cost budget, no further validation rules will be run";

pub struct Rule {
    /// The rule as its author wrote it.
    pub written: Value,
    pub program: Result<Program, String>,
    pub message: Option<Result<Program, String>>,
}

impl Rule {
    pub fn reads_old_self(&self) -> bool {
        self.program.as_ref().is_ok_and(|program| program.uses(OLD_SELF))
    }

    /// How errors about the rule itself name it.
    fn title(&self) -> &str {
        Some(self.written["message"].text()).filter(|it| !it.is_empty()).unwrap_or(self.written["rule"].text()).trim()
    }
}

impl Node {
    pub(super) fn to_shape(&self) -> Shape {
        let shape_of = |node: &Node| node.shape.clone().unwrap_or_else(|| Arc::new(Shape::hidden()));
        let (shape, size_limit) = match (self.type_name(), &self.items, &self.additional) {
            _ if self.is("x-kubernetes-int-or-string") => (Shape::int_or_string(), "maxLength"),
            ("boolean", ..) => (Shape::boolean(), ""),
            ("integer", ..) => (Shape::integer(), ""),
            ("number", ..) => (Shape::number(), ""),
            ("string", ..) => (
                Shape::string(self.keywords["format"].text())
                    .one_of(self.keywords["enum"].items().iter().map(Value::text)),
                "maxLength",
            ),
            ("array", Some(items), _) => {
                let semantics = match self.list_type() {
                    "map" => ListSemantics::Map(self.list_keys().map(Str::new).collect()),
                    "set" => ListSemantics::Set,
                    _ => ListSemantics::Atomic,
                };
                (Shape::list(shape_of(items), semantics), "maxItems")
            }
            ("object", _, Some(values)) => (Shape::map(shape_of(values)), "maxProperties"),
            ("object", ..) => {
                let property = |(name, node): &(Str, Node)| {
                    let is_required = node.default_value().is_none()
                        && self.keywords["required"].items().iter().any(|it| *it == name.as_str());
                    Property { name: name.clone(), shape: shape_of(node), is_required }
                };
                let implicit = if self.is_resource { resource_properties() } else { Vec::new() };
                let declared = self.properties.iter().filter(|(name, _)| implicit.iter().all(|it| it.name != *name));
                (Shape::object(declared.map(property).chain(implicit.clone())), "")
            }
            _ => (Shape::hidden(), ""),
        };
        let shape = shape.nullable(self.is("nullable"));
        match self.keywords[size_limit].as_int() {
            Some(limit) => shape.limited_to(limit.try_into().unwrap_or(0)),
            None => shape,
        }
    }

    pub(super) fn compile_rules(&self, libraries: Libraries<'_>) -> Vec<Rule> {
        let Some(shape) = &self.shape else { return Vec::new() };
        let compile = |written: &Value, key: &str, wanted: Type, prefix: &str, mistyped: &str| {
            let own =
                shape.to_type("selfType0").ok_or("rule declared on schema that does not support validation rules")?;
            let old =
                if written["optionalOldSelf"] == Value::Bool(true) { Type::optional(own.clone()) } else { own.clone() };
            let scope = libraries(written[key].text())
                .with_input("self", own)
                .with_input("oldSelf", old)
                .with_size_hints(shape.clone());
            match scope.compile(written[key].text()) {
                Ok(program) if *program.result_type() == wanted => Ok(program),
                Ok(_) => Err(mistyped.to_owned()),
                Err(CompileError::Invalid(issues)) => Err(format!("{prefix}compilation failed: {issues}")),
                Err(CompileError::Instantiation(cause)) => {
                    Err(format!("{}instantiation failed: {cause}", if prefix.is_empty() { "program " } else { prefix }))
                }
            }
        };
        let rule = |written: &Value| {
            let program = compile(written, "rule", Type::Bool, "", "cel expression must evaluate to a bool");
            let message = written.get("messageExpression").filter(|_| program.is_ok());
            let message = message.map(|_| {
                compile(
                    written,
                    "messageExpression",
                    Type::String,
                    "messageExpression ",
                    "messageExpression must evaluate to a string",
                )
            });
            Rule { written: written.clone(), program, message }
        };
        self.keywords["x-kubernetes-validations"].items().iter().map(rule).collect()
    }

    /// Runs every rule. One that fails on a value that an update leaves as it was gives a warning, which is returned.
    pub fn validate_rules(
        &self,
        version: Version,
        errs: &mut FieldErrors,
        path: &Place<'_>,
        value: &Value,
        old: Option<&Value>,
    ) -> FieldErrors {
        let mut run = Run { version, errs, warnings: FieldErrors::new(), budget: Some(wherry_cel::RUNTIME_BUDGET) };
        run.walk(self, path, value, old, None);
        run.warnings
    }
}

/// Rules see no more of a resource's metadata than its names.
fn resource_properties() -> Vec<Property> {
    let property = |name: &str, shape| Property { name: name.into(), shape: Arc::new(shape), is_required: false };
    let text = |name| property(name, Shape::string(""));
    vec![text("apiVersion"), text("kind"), property("metadata", Shape::object([text("name"), text("generateName")]))]
}

struct Run<'a> {
    version: Version,
    errs: &'a mut FieldErrors,
    warnings: FieldErrors,
    /// Gone once a limit has been passed.
    budget: Option<u64>,
}

impl Run<'_> {
    /// `enclosing` is the nearest value around this one that has a counterpart, with that counterpart.
    fn walk(
        &mut self,
        node: &Node,
        path: &Place<'_>,
        value: &Value,
        old: Option<&Value>,
        enclosing: Option<(&Value, &Value)>,
    ) {
        if !node.has_rules || value.is_null() {
            return;
        }
        let enclosing = old.map(|old| (value, old)).or(enclosing);
        for rule in &node.rules {
            let mut found = FieldErrors::new();
            if self.budget.is_some()
                && let Err(problem) = self.check(&mut found, node, rule, path, value, old.filter(|old| !old.is_null()))
            {
                self.errs.invalid((path, node.type_name()), problem);
            }
            let is_forgiven =
                !found.is_empty() && !rule.reads_old_self() && enclosing.is_some_and(|(new, old)| new == old);
            if is_forgiven { self.warnings.extend(found) } else { self.errs.extend(found) }
        }
        node.visit(path, value, old, |node, path, member, old| self.walk(node, path, member, old, enclosing));
    }

    /// Reports a broken rule to `found`. An error means that the rule could not be decided.
    fn check(
        &mut self,
        found: &mut FieldErrors,
        node: &Node,
        rule: &Rule,
        path: &Place<'_>,
        value: &Value,
        old: Option<&Value>,
    ) -> Result<(), String> {
        if rule.written["rule"].text().trim().is_empty() {
            return Ok(());
        }
        let program = rule.program.as_ref().map_err(|error| format!("rule compile error: {error}"))?;
        let is_optional = rule.written["optionalOldSelf"] == Value::Bool(true);
        let Some(shape) = node.shape.as_deref().filter(|_| old.is_some() || is_optional || !rule.reads_old_self())
        else {
            return Ok(());
        };
        let failed = |error: EvalError| match &error {
            _ if error.is_no_such_overload() => format!(
                "'{error}': call arguments did not match a supported operator, function or macro signature for rule: {}",
                rule.title()
            ),
            _ if error.is_cancelled() => format!(
                "'{error}': no further validation rules will be run due to call cost exceeds limit for rule: {}",
                rule.title()
            ),
            _ => format!("{error} evaluating rule: {}", rule.title()),
        };
        let old = old
            .filter(|_| rule.reads_old_self() || rule.message.is_some())
            .map(|old| Val::shaped(old, shape))
            .transpose()
            .map_err(failed)?;
        let old = if is_optional { Val::optional(old).map_err(failed)? } else { old.unwrap_or(Val::Null) };
        let inputs = [Val::shaped(value, shape).map_err(failed)?, old];
        let result = self.spend(program, &inputs).ok_or_else(|| format!("validation failed due to {OUT_OF_BUDGET}"))?;
        if result.map_err(failed)?.as_bool() == Some(true) {
            return Ok(());
        }
        let message = self.message(rule, &inputs)?;
        let below = resolve_field_path(node, rule.written["fieldPath"].text(), true)
            .map_or(FieldPath::default(), |(below, _)| below);
        let path = if below.as_str().is_empty() { path.field_path() } else { path.field_path().child(below.as_str()) };
        // Since 1.35 a scalar is quoted, in place of its type.
        let shown = match node.type_name() {
            name if self.version < Version::V1_35 => Some(name.into()),
            "object" | "array" => None,
            _ => Some(value.clone()),
        };
        match rule.written["reason"].text() {
            "FieldValueForbidden" => found.forbidden(path, message),
            "FieldValueRequired" => found.required(path, message),
            "FieldValueDuplicate" => {
                found.push(FieldError { kind: FieldErrorKind::Duplicate, path, value: shown, detail: String::new() });
            }
            _ => found.push(FieldError {
                kind: FieldErrorKind::Invalid,
                path,
                value: shown,
                detail: message.to_string(),
            }),
        }
        Ok(())
    }

    /// `None` if the evaluation used up the budget.
    fn spend<'a>(&mut self, program: &'a Program, inputs: &[Val<'a>]) -> Option<Result<Val<'a>, EvalError>> {
        let outcome = program.eval(inputs);
        self.budget = self.budget?.checked_sub(outcome.cost);
        self.budget?;
        if outcome.result.as_ref().is_err_and(EvalError::is_cancelled) {
            self.budget = None;
        }
        Some(outcome.result)
    }

    /// A computed message that is no single line of text gives way to the fixed one.
    fn message<'a>(&mut self, rule: &'a Rule, inputs: &[Val<'a>]) -> Result<String, String> {
        if let Some(Ok(program)) = &rule.message {
            let result = self
                .spend(program, inputs)
                .ok_or_else(|| format!("messageExpression evaluation failed due to {OUT_OF_BUDGET}"))?;
            if self.budget.is_none() {
                let source = Quoted(rule.written["messageExpression"].text());
                return Err(format!(
                    "no further validation rules will be run due to call cost exceeds limit for messageExpression: {source}"
                ));
            }
            let text = result.as_ref().ok().and_then(Val::as_str).unwrap_or_default().trim();
            if (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains(['\n', '\r']) {
                return Ok(text.into());
            }
        }
        Ok(format!("{}{}", if rule.written["message"].is_zero() { "failed rule: " } else { "" }, rule.title()))
    }
}
