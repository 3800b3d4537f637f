//! From what the pipeline said to problems, each with its field.

use std::cell::OnceCell;
use std::rc::Rc;

use wherry_insight::Submission;
use wherry_object::{Status, Value};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::fields::{field_in, narrowed, undecodable};
use crate::hints::{gate_for, remedy, without_unusable_constraints};
use crate::policies::{self, Condition};
use crate::{Severity, releases};

/// Such a warning is about this registry, and the user's cluster would give none.
const OWN_WARNINGS: [&str; 2] = ["is built into this server", "unable to convert GVK to GVR"];

pub(crate) struct Problem {
    pub severity: Severity,
    /// The plugin, the policy or the stage.
    pub by: String,
    /// In the object that was sent. Empty for all of it.
    pub field: String,
    pub message: String,
    pub remedy: Option<String>,
}

impl Problem {
    pub fn warning(by: &str, field: &str, message: &str) -> Problem {
        Problem {
            severity: Severity::Warning,
            by: by.into(),
            field: field.into(),
            message: message.into(),
            remedy: None,
        }
    }

    pub fn error(by: &str, field: &str, message: &str) -> Problem {
        Problem { severity: Severity::Error, ..Problem::warning(by, field, message) }
    }
}

pub(crate) struct Interpreter<'a> {
    registry: &'a Registry,
    conditions: OnceCell<Rc<[Condition]>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(registry: &'a Registry) -> Interpreter<'a> {
        Interpreter { registry, conditions: OnceCell::new() }
    }

    pub fn forget_policies(&mut self) {
        self.conditions.take();
    }

    fn field_in(&self, message: &str, sent: &Value) -> String {
        let gather = || {
            let mut found = Vec::new();
            for policy in policies::stored_in(&self.registry.store) {
                policies::conditions(&policy["spec"], &mut found);
            }
            found.into()
        };
        field_in(message, sent, &|| self.conditions.get_or_init(gather).clone())
    }

    pub fn refusals(&self, sent: &Value, submission: &Submission) -> Vec<Problem> {
        let refusing = submission.steps.iter().filter_map(|step| Some((step, step.refusal.as_ref()?)));
        refusing.flat_map(|(step, refusal)| self.of_refusal(sent, step, refusal)).collect()
    }

    pub fn audits(&self, sent: &Value, submission: &Submission) -> Vec<Problem> {
        let audits = submission.audits.iter();
        audits.map(|audit| Problem::warning(&audit.by, &self.field_in(&audit.message, sent), &audit.message)).collect()
    }

    pub fn warnings(&self, sent: &Value, submission: &Submission) -> Vec<Problem> {
        let warnings = submission.warnings.iter().filter(|it| !OWN_WARNINGS.iter().any(|own| it.contains(own)));
        let problem = |warning: &String| {
            // kubectl asks for strict decoding. With a warning instead, the other problems are found too.
            if let Some(field) = warning.strip_prefix("unknown field \"").and_then(|rest| rest.strip_suffix('"')) {
                return self.unknown_field(sent, field, warning);
            }
            let by = if warning.starts_with("would violate PodSecurity") { "PodSecurity" } else { "the server" };
            Problem::warning(by, &self.field_in(warning, sent), warning)
        };
        warnings.map(problem).collect()
    }

    fn unknown_field(&self, sent: &Value, field: &str, message: &str) -> Problem {
        let remedy = match releases::arrival(self.registry.release.version(), sent, field) {
            Some(later) => {
                format!("The field arrives in Kubernetes {later}. Remove it, or pass --kubernetes-version={later}.")
            }
            None => "Check its spelling and its indentation, or remove it.".into(),
        };
        Problem { remedy: Some(remedy), ..Problem::error("decoding", field, message) }
    }

    fn of_refusal(&self, sent: &Value, step: &Step, refusal: &Status) -> Vec<Problem> {
        let by = if matches!(step.stage, "mutation" | "admission" | "charge") { &step.name } else { step.stage };
        let causes = refusal.details.iter().flat_map(|details| &details.causes).filter(|it| !it.field.is_empty());
        let by_causes = || {
            causes.map(|it| {
                Problem::error(by, &narrowed(&it.field, &it.message, sent), &format!("{}: {}", it.field, it.message))
            })
        };
        let problems = match step.stage {
            "validation" => by_causes().map(|it| Problem { remedy: gate_for(&it.message), ..it }).collect(),
            "decoding" | "storage" if refusal.message.starts_with("Apply failed") => {
                let remedy = "Leave the field to its manager, or apply with --force-conflicts.";
                by_causes().map(|it| Problem { remedy: Some(remedy.into()), ..it }).collect()
            }
            "decoding" | "storage" => self.of_decoding(sent, &refusal.message),
            _ => Vec::new(),
        };
        if !problems.is_empty() {
            return problems;
        }
        let message = without_unusable_constraints(&refusal.message);
        let remedy = remedy(self.registry, sent, step, &message);
        vec![Problem { remedy, ..Problem::error(by, &self.field_in(&message, sent), &message) }]
    }

    fn of_decoding(&self, sent: &Value, message: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (field, error) in undecodable(sent) {
            let needs_quotes =
                ["number", "bool"].iter().any(|it| error.0.ends_with(&format!("{it} into Go value of type string")));
            let remedy = needs_quotes.then(|| "Put the value in quotes.".into());
            problems.push(Problem { remedy, ..Problem::error("decoding", &field, &format!("{field}: {error}")) });
        }
        // As a server-side apply words it.
        for line in message.lines().filter_map(|line| line.strip_suffix(": field not declared in schema")) {
            let field = line.rsplit(' ').next().unwrap_or(line).trim_start_matches('.');
            problems.push(self.unknown_field(sent, field, &format!(".{field}: field not declared in schema")));
        }
        problems
    }
}
