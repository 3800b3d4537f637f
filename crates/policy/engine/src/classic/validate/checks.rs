//! `pattern`, `anyPattern`, `deny` and `foreach`.

use wherry_object::{Str, Value, format_str};

use crate::Outcome;
use crate::classic::conditions::Conditions;
use crate::classic::foreach::Loop;
use crate::classic::pattern::{Miss, Pattern};
use crate::classic::variables::{Scope, Template};
use crate::classic::{Absent, Fault, RuleResponse, join_present, printed};

pub enum Check {
    /// With whether they were written as `anyPattern`.
    Patterns(Patterns, bool),
    Deny(Conditions),
    Loops(Vec<CheckLoop>),
}

pub enum Patterns {
    Compiled(Vec<Pattern>),
    Templated(Template),
}

pub struct CheckLoop {
    each: Loop,
    /// Whether patterns apply to the element. By default they do if it is a map.
    is_scoped: Option<bool>,
    check: Check,
}

/// The messages of one rule.
pub struct Wording {
    rule: Str,
    written: Str,
    message: Template,
    passed: Str,
}

impl Wording {
    pub fn new(rule: &str, message: &Value) -> Wording {
        let written = message.text().into();
        let passed = format_str!("validation rule '{rule}' passed.");
        Wording { rule: rule.into(), written, message: Template::compile(message), passed }
    }

    fn pattern_failure(&self, scope: &mut Scope<'_>, detail: &str) -> Str {
        if self.written.is_empty() {
            return format_str!("validation error: {detail}");
        }
        match self.message.render(scope).map(|message| printed(&message)) {
            Ok(message) => format_str!("validation error: {}. {detail}", message.strip_suffix('.').unwrap_or(&message)),
            Err(_) => format_str!(
                "validation error: variables substitution error in rule {} execution error: {detail}",
                self.rule
            ),
        }
    }

    fn denial(&self, scope: &mut Scope<'_>, of_conditions: &str) -> Str {
        let rendered = match (self.written.as_str(), of_conditions) {
            ("", "") => return format_str!("validation error: rule {} failed", self.rule),
            (_, "") => self.message.render(scope).map(|message| printed(&message)),
            (own, _) => {
                Template::compile(&join_present([own, of_conditions], "; ").into()).render(scope).map(|it| printed(&it))
            }
        };
        rendered.unwrap_or_else(|_| join_present([&self.written, of_conditions], "; ").into())
    }
}

fn compile_patterns(source: &Value, is_list: bool) -> Vec<Pattern> {
    if is_list { source.items().iter().map(Pattern::compile).collect() } else { vec![Pattern::compile(source)] }
}

impl Check {
    pub fn compile(source: &Value) -> Check {
        if !source["deny"].is_null() {
            return Check::Deny(Conditions::compile(&source["deny"]["conditions"]));
        }
        let Some(field) = ["pattern", "anyPattern"].into_iter().find(|field| !source[*field].is_null()) else {
            let compile = |it: &Value| CheckLoop {
                each: Loop::compile(it),
                is_scoped: it["elementScope"].as_bool(),
                check: Check::compile(it),
            };
            return Check::Loops(source["foreach"].items().iter().map(compile).collect());
        };
        let is_list = field == "anyPattern";
        Check::Patterns(
            match Template::compile(&source[field]) {
                Template::Fixed(fixed) => Patterns::Compiled(compile_patterns(&fixed, is_list)),
                template => Patterns::Templated(template),
            },
            is_list,
        )
    }

    /// `subject` is what patterns apply to, and is null on a delete. None if there was nothing to judge.
    pub fn judge<'a>(
        &'a self,
        scope: &mut Scope<'a>,
        subject: &Value,
        wording: &Wording,
        nesting: usize,
    ) -> Result<Option<RuleResponse>, Fault> {
        match self {
            Check::Deny(conditions) => {
                let answer =
                    conditions.evaluate(scope).map_err(|fault| fault.during("failed to check deny conditions"))?;
                Ok(Some(match answer.holds {
                    true => (Outcome::Fail, wording.denial(scope, &answer.message)),
                    false => (Outcome::Pass, wording.passed.clone()),
                }))
            }
            Check::Patterns(..) if subject.is_null() => Ok(None),
            Check::Patterns(patterns, is_list) => {
                let rendered;
                let patterns = match patterns {
                    Patterns::Compiled(patterns) => patterns,
                    Patterns::Templated(template) => {
                        let source =
                            template.render(scope).map_err(|fault| fault.during("variable substitution failed"))?;
                        scope.budget().spend_on(&source)?;
                        rendered = compile_patterns(&source, *is_list);
                        &rendered
                    }
                };
                match &patterns[..] {
                    [pattern] if !is_list => match_one(pattern, subject, scope, wording).map(Some),
                    [] => Err(Fault::new("anyPattern is no list of patterns")),
                    _ => Ok(Some(match_any(patterns, subject, scope, wording))),
                }
            }
            Check::Loops(loops) => {
                let mut has_passed = false;
                for each in loops {
                    match each.judge(scope, subject, wording, nesting)? {
                        Some((Outcome::Pass, _)) => has_passed = true,
                        None => {}
                        failure => return Ok(failure),
                    }
                }
                Ok(has_passed.then_some((Outcome::Pass, Str::new_static("rule passed"))))
            }
        }
    }
}

fn match_one(
    pattern: &Pattern,
    subject: &Value,
    scope: &mut Scope<'_>,
    wording: &Wording,
) -> Result<RuleResponse, Fault> {
    let rule = &wording.rule;
    match pattern.check(subject, scope.budget()) {
        Ok(()) => Ok((Outcome::Pass, wording.passed.clone())),
        Err(Miss::Skipped(reason)) => Ok((Outcome::Skip, reason.into())),
        Err(Miss::Violated(path)) => {
            Ok((Outcome::Fail, wording.pattern_failure(scope, &format!("rule {rule} failed at path {path}"))))
        }
        Err(Miss::Unclear(detail)) => {
            Err(Fault::new(wording.pattern_failure(scope, &format!("rule {rule} execution error: {detail}"))))
        }
    }
}

fn match_any(patterns: &[Pattern], subject: &Value, scope: &mut Scope<'_>, wording: &Wording) -> RuleResponse {
    let rule = &wording.rule;
    let mut misses = Vec::new();
    for (index, pattern) in patterns.iter().enumerate() {
        if scope.budget().is_spent() {
            break;
        }
        match pattern.check(subject, scope.budget()) {
            Ok(()) => return (Outcome::Pass, format_str!("validation rule '{rule}' anyPattern[{index}] passed.")),
            Err(miss) => misses.push(miss),
        }
    }
    let mut skips = Vec::new();
    let mut failures = Vec::new();
    for (index, miss) in misses.into_iter().enumerate() {
        match miss {
            Miss::Skipped(reason) => skips.push(format!("rule {rule}[{index}] skipped: {reason}")),
            Miss::Violated(path) => failures.push(format!("rule {rule}[{index}] failed at path {path}")),
            Miss::Unclear(detail) => failures.push(format!("rule {rule}[{index}] failed: {detail}")),
        }
    }
    if failures.is_empty() {
        (Outcome::Skip, skips.join(" ").into())
    } else {
        (Outcome::Fail, wording.pattern_failure(scope, &failures.join(" ")))
    }
}

impl CheckLoop {
    /// Policies rely on two leniencies: a list whose key is missing is empty, and preconditions about what an
    /// element lacks are not met.
    fn judge<'a>(
        &'a self,
        scope: &mut Scope<'a>,
        subject: &Value,
        wording: &Wording,
        nesting: usize,
    ) -> Result<Option<RuleResponse>, Fault> {
        let elements = match self.each.elements(scope) {
            Err(fault) if fault.absent == Some(Absent::Key) => return Ok(None),
            elements => elements?,
        };
        let mut passed = None;
        for (index, element) in elements.iter().enumerate() {
            let is_map = element.as_map().is_some();
            if self.is_scoped == Some(true) && !is_map && !element.is_null() {
                return Err(Fault::new("failed to process foreach: elementScope is true, but an element is no map"));
            }
            let subject = if self.is_scoped.unwrap_or(is_map) { element } else { subject };
            let response = match self.each.enter(scope, element, index, nesting) {
                Ok(Some(mut inner)) => self.check.judge(&mut inner, subject, wording, nesting + 1),
                Err(fault) if fault.absent.is_none() => Err(fault),
                _ => Ok(None),
            };
            match response {
                Ok(Some((Outcome::Fail, message))) => {
                    return Ok(Some((Outcome::Fail, format_str!("validation failure: {message}"))));
                }
                Ok(pass @ Some((Outcome::Pass, _))) => passed = pass,
                Err(fault) => return Err(fault.during("validation failure")),
                _ => {}
            }
        }
        Ok(passed)
    }
}
