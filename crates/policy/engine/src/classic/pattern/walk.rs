//! Holds an object against a pattern.

use std::fmt::{self, Display};

use wherry_jmespath::Budget;
use wherry_object::{Map, Value};

use super::{Anchor, Member, Pattern};
use crate::classic::printed;
use crate::wildcard;

/// How many reasons for a skip are worded.
const MAX_REASONS: usize = 8;

/// Why an object does not match.
pub enum Miss {
    /// The pattern's conditions leave the object out.
    Skipped(String),
    /// With the path at which it differs.
    Violated(String),
    /// It differs, but keys that anchors name are nowhere in it, so the pattern may not have been meant for it.
    Unclear(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Difference,
    Negation,
    /// A conditional or global anchor does not hold. The map that it is in does not apply.
    Condition,
    /// All that lies below was left out by its conditions.
    ConditionsBelow,
}

struct Stop {
    cause: Cause,
    path: String,
    detail: String,
}

type Step = Result<(), Box<Stop>>;

/// Becomes a string only on a miss.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Display for Path<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Root => out.write_str("/"),
            Path::Key(parent, key) => write!(out, "{parent}{key}/"),
            Path::Index(parent, index) => write!(out, "{parent}{index}/"),
        }
    }
}

fn stop(cause: Cause, path: &Path<'_>, detail: String) -> Step {
    Err(Box::new(Stop { cause, path: path.to_string(), detail }))
}

impl Stop {
    fn is_skip(&self) -> bool {
        matches!(self.cause, Cause::Condition | Cause::ConditionsBelow)
    }
}

impl Pattern {
    /// If `budget` runs out, the answer means nothing.
    pub fn check(&self, object: &Value, budget: &Budget) -> Result<(), Miss> {
        let mut walk = Walk { budget, anchor_keys: Vec::new() };
        let Err(stop) = walk.value(self, object, &Path::Root) else { return Ok(()) };
        Err(match stop.cause {
            Cause::Condition | Cause::ConditionsBelow => Miss::Skipped(stop.detail),
            Cause::Difference if walk.anchor_keys.iter().any(|(_, was_found)| !was_found) => Miss::Unclear(stop.detail),
            Cause::Difference | Cause::Negation => Miss::Violated(stop.path),
        })
    }
}

struct Walk<'p> {
    budget: &'p Budget,
    /// The keys of the conditional and existence anchors that were met, and whether any map had them.
    anchor_keys: Vec<(&'p str, bool)>,
}

/// Counts the parts of a list or map that applied, and keeps the reasons of those that did not.
#[derive(Default)]
struct Tally {
    applied: usize,
    reasons: Vec<String>,
}

impl Tally {
    fn add(&mut self, step: Step) -> Step {
        match step {
            Ok(()) => self.applied += 1,
            Err(stop) if !stop.is_skip() => return Err(stop),
            Err(stop) => self.reasons.extend((self.reasons.len() < MAX_REASONS).then_some(stop.detail)),
        }
        Ok(())
    }

    fn finish(self, path: &Path<'_>) -> Step {
        if self.applied > 0 || self.reasons.is_empty() {
            Ok(())
        } else {
            stop(Cause::ConditionsBelow, path, self.reasons.join("; "))
        }
    }
}

impl<'p> Walk<'p> {
    fn value(&mut self, pattern: &'p Pattern, value: &Value, path: &Path<'_>) -> Step {
        let differs = |detail| stop(Cause::Difference, path, detail);
        if self.budget.spend(16).is_err() {
            return differs(String::new());
        }
        match (pattern, value) {
            (Pattern::Scalar(scalar), _) => {
                let mut candidates = value.as_list().unwrap_or(std::slice::from_ref(value)).iter();
                if candidates.all(|it| self.budget.spend(scalar.cost(it)).is_ok() && scalar.admits(it)) {
                    return Ok(());
                }
                let found = printed(value);
                self.budget.spend(found.len()).ok();
                differs(format!("resource value '{found}' does not match '{}' at path {path}", printed(&scalar.source)))
            }
            (Pattern::Map(members), Value::Map(map)) => self.map(members, map, path),
            (Pattern::Map(_), _) => differs(format!(
                "pattern and resource have different structures. Path: {path}. Expected an object, found {}",
                value.type_name()
            )),
            (Pattern::Each(each), Value::List(_)) if matches!(**each, Pattern::Scalar(_)) => {
                self.value(each, value, path)
            }
            (Pattern::Each(each), Value::List(items)) => self.elements(std::iter::repeat(&**each), items, path),
            (Pattern::Positional(patterns), Value::List(_)) if patterns.is_empty() => {
                differs("pattern Array empty".into())
            }
            (Pattern::Positional(patterns), Value::List(items)) if items.len() >= patterns.len() => {
                self.elements(patterns.iter(), items, path)
            }
            _ => differs(format!(
                "validation rule failed at path {path}, resource does not satisfy the expected overlay pattern"
            )),
        }
    }

    fn elements(&mut self, patterns: impl Iterator<Item = &'p Pattern>, items: &[Value], path: &Path<'_>) -> Step {
        let mut tally = Tally::default();
        for (index, (pattern, item)) in patterns.zip(items).enumerate() {
            tally.add(self.value(pattern, item, &Path::Index(path, index)))?;
        }
        tally.finish(path)
    }

    fn map(&mut self, members: &'p [Member], map: &Map, path: &Path<'_>) -> Step {
        let (anchors, others) = members.split_at(members.partition_point(Member::is_local_anchor));
        for member in anchors.iter().filter(|it| matches!(it.anchor, Some(Anchor::Condition | Anchor::Existence))) {
            let is_here = member.is_wildcard || map.contains_key(&member.key);
            self.budget.spend(self.anchor_keys.len()).ok();
            match self.anchor_keys.iter_mut().find(|(key, _)| *key == member.key) {
                Some((_, was_found)) => *was_found |= is_here,
                None => self.anchor_keys.push((&member.key, is_here)),
            }
        }
        let mut tally = Tally::default();
        for member in anchors {
            match self.member(member, map, path) {
                Err(unmet) if unmet.cause == Cause::Condition => {
                    return stop(Cause::ConditionsBelow, path, unmet.detail);
                }
                step => tally.add(step)?,
            }
        }
        tally.finish(path)?;
        others.iter().try_for_each(|member| self.member(member, map, path))
    }

    fn member(&mut self, member: &'p Member, map: &Map, path: &Path<'_>) -> Step {
        if !member.is_wildcard {
            return match (member.anchor, map.find(&member.key)) {
                (Some(anchor), None) if anchor != Anchor::Condition => Ok(()),
                (_, found) => self.entry(member, &member.key, found, path),
            };
        }
        self.budget.spend(map.keys().map(|key| wildcard::cost(&member.key, key)).sum()).ok();
        let mut last = None;
        for (key, value) in map.iter().filter(|(key, _)| wildcard::matches(&member.key, key)) {
            let step = self.entry(member, key, Some(value), path);
            // One label is enough to meet a condition, or to break a requirement.
            if step.is_ok() == matches!(member.anchor, Some(Anchor::Condition | Anchor::Global)) {
                return step;
            }
            last = Some(step);
        }
        last.unwrap_or_else(|| self.entry(member, &member.key, None, path))
    }

    fn entry(&mut self, member: &'p Member, key: &str, found: Option<&Value>, parent: &Path<'_>) -> Step {
        self.budget.spend(key.len()).ok();
        let path = &Path::Key(parent, key);
        let unmet =
            |anchor: &str, detail: &str| stop(Cause::Condition, path, format!("{anchor} anchor mismatch: {detail}"));
        match (member.anchor, found) {
            (None, _) => match (&member.pattern, found.unwrap_or(Value::null())) {
                (Pattern::Scalar(any), Value::Null) if any.source == "*" => {
                    stop(Cause::Difference, parent, format!("{parent}/{key} not found"))
                }
                (Pattern::Scalar(any), _) if any.source == "*" => Ok(()),
                (pattern, value) => self.value(pattern, value, path),
            },
            (Some(Anchor::Condition), None) => {
                unmet("conditional", "conditional anchor key doesn't exist in the resource")
            }
            (Some(_), None) => Ok(()),
            (Some(Anchor::Negation), Some(_)) => {
                stop(Cause::Negation, path, format!("negation anchor matched in resource: {path} is not allowed"))
            }
            (Some(Anchor::Existence), Some(value)) => self.existence(&member.pattern, value, path),
            (Some(anchor), Some(value)) => self.value(&member.pattern, value, path).or_else(|miss| match anchor {
                Anchor::Condition => unmet("conditional", &miss.detail),
                Anchor::Global => unmet("global", &miss.detail),
                _ => Err(miss),
            }),
        }
    }

    fn existence(&mut self, pattern: &'p Pattern, value: &Value, path: &Path<'_>) -> Step {
        let (Pattern::Positional(patterns), Value::List(items)) = (pattern, value) else {
            return stop(Cause::Difference, path, "an existence anchor can be used only on a list".into());
        };
        if patterns
            .iter()
            .all(|pattern| items.iter().any(|item| self.budget.is_spent() || self.value(pattern, item, path).is_ok()))
        {
            return Ok(());
        }
        stop(Cause::Difference, path, format!("existence anchor validation failed at path {path}"))
    }
}
