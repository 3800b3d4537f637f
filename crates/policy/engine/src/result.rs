use wherry_object::{Map, Str, Value};

/// A rule that does not match has no outcome at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Pass,
    Fail,
    Warn,
    Error,
    Skip,
}

impl Outcome {
    pub const ALL: [Outcome; 5] = [Outcome::Pass, Outcome::Fail, Outcome::Warn, Outcome::Error, Outcome::Skip];

    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Outcome::Pass => "pass",
            Outcome::Fail => "fail",
            Outcome::Warn => "warn",
            Outcome::Error => "error",
            Outcome::Skip => "skip",
        }
    }

    pub fn parse(text: &str) -> Option<Outcome> {
        Outcome::ALL.into_iter().find(|outcome| outcome.as_str() == text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RuleKind {
    Validate,
    Mutate,
    MutateExisting,
    Generate,
    VerifyImages,
}

/// What a `fail` does to the request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FailureAction {
    #[default]
    Audit,
    Enforce,
}

impl FailureAction {
    pub fn parse(text: &str) -> Option<FailureAction> {
        match text {
            "Audit" | "audit" => Some(FailureAction::Audit),
            "Enforce" | "enforce" => Some(FailureAction::Enforce),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct RuleResult {
    /// Empty for the CEL kinds, unless autogen gave it a name.
    pub rule: Str,
    pub kind: RuleKind,
    pub outcome: Outcome,
    pub message: Str,
    /// With the overrides for the request's namespace applied.
    pub action: FailureAction,
    /// Strings, for the `properties` of a report.
    pub properties: Map,
    /// The exceptions that applied, as `namespace/name`.
    pub exceptions: Vec<Str>,
    /// The existing object that a rule with `targets` looked at.
    pub target: Option<Box<Target>>,
    pub generated: Vec<Generated>,
    /// The cause, if a CEL policy ended in an error because a match condition did.
    pub condition_error: Option<Box<str>>,
}

impl RuleResult {
    pub fn new(rule: impl Into<Str>, kind: RuleKind, outcome: Outcome, message: impl Into<Str>) -> RuleResult {
        RuleResult {
            rule: rule.into(),
            kind,
            outcome,
            message: message.into(),
            action: FailureAction::Audit,
            properties: Map::new(),
            exceptions: Vec::new(),
            target: None,
            generated: Vec::new(),
            condition_error: None,
        }
    }

    /// Whether this refuses the request. `ignores_errors` is a failure policy of `Ignore`.
    pub fn blocks(&self, ignores_errors: bool) -> bool {
        match self.outcome {
            Outcome::Fail => self.action == FailureAction::Enforce,
            Outcome::Error => !ignores_errors,
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The entry that [`Query::Objects`](crate::Query::Objects) answered with.
    pub found: Value,
    /// Equal to `found["object"]` unless the outcome is `pass`.
    pub patched: Value,
}

/// An object that should exist. It has none of the `generate.kyverno.io` labels yet.
#[derive(Clone, Debug)]
pub struct Generated {
    pub object: Value,
    /// The object that it is a clone of, or null.
    pub source: Value,
}

#[derive(Clone, Debug)]
pub struct Mutated {
    pub object: Value,
    pub results: Vec<RuleResult>,
}

impl Mutated {
    /// The object, unless it is null or the request's own.
    pub fn changes(&self, request: &crate::Request) -> Option<Value> {
        (!self.object.is_null() && self.object != request.object).then(|| self.object.clone())
    }
}
