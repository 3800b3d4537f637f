//! From what the pipeline said to the lines of a file.

use wherry_insight::Submission;
use wherry_manifests::{Document, Secrets};
use wherry_object::{Change, Status, Value, changes};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::hints::{field_in, remedy, without_unusable_constraints};

const EXCERPT_LINES: usize = 2;
const EXCERPT_COLUMNS: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

pub struct Finding {
    pub severity: Severity,
    pub line: usize,
    /// The plugin, the policy or the stage that refused.
    pub by: String,
    /// What a controller would create, if it is that and not the object itself that is meant.
    pub made: Option<String>,
    pub message: String,
    pub remedy: Option<String>,
    /// With gaps where a line holds part of a Secret.
    pub excerpt: Vec<SourceLine>,
}

pub struct SourceLine {
    pub number: usize,
    pub text: String,
}

pub struct Mutation {
    /// Who made it, and to what.
    pub by: String,
    pub change: Change,
}

/// One object of the input.
pub struct Checked {
    pub title: String,
    pub file: String,
    pub line: usize,
    /// The template that helm rendered it from.
    pub template: Option<String>,
    pub findings: Vec<Finding>,
    pub mutations: Vec<Mutation>,
    pub generated: Vec<String>,
}

#[derive(Default)]
pub struct Report {
    /// In the order of the input.
    pub objects: Vec<Checked>,
    pub left_out: Vec<String>,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = (&Checked, &Finding)> {
        self.objects.iter().flat_map(|object| object.findings.iter().map(move |finding| (object, finding)))
    }

    pub fn refused(&self) -> usize {
        self.objects.iter().filter(|object| object.is_refused()).count()
    }
}

pub fn title(object: &Value) -> String {
    let name = if object.name().is_empty() { object.metadata()["generateName"].text() } else { object.name() };
    let separator = if object.namespace().is_empty() { "" } else { "/" };
    format!("{} {}{separator}{name}", object.kind(), object.namespace())
}

/// What was submitted on behalf of a document.
pub struct Subject<'a> {
    pub document: &'a Document,
    pub object: &'a Value,
    /// Where the template is, if a controller made the object.
    pub template: Option<&'static str>,
}

impl Checked {
    pub(crate) fn new(document: &Document) -> Checked {
        Checked {
            title: title(&document.value),
            file: document.path().display().to_string(),
            line: document.place().line,
            template: document.comment("Source: ").map(String::from),
            findings: Vec::new(),
            mutations: Vec::new(),
            generated: Vec::new(),
        }
    }

    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    pub(crate) fn take_in(&mut self, registry: &Registry, subject: &Subject<'_>, submission: &Submission) {
        let earlier_findings = self.findings.len();
        let earlier_mutations = self.mutations.len();
        self.list(registry, subject, submission);
        if self.findings.len() == earlier_findings && self.mutations.len() == earlier_mutations {
            return;
        }
        let secrets = submission.secrets(subject.object);
        for finding in &mut self.findings[earlier_findings..] {
            finding.message = secrets.hide(&finding.message);
        }
        for Mutation { change, .. } in &mut self.mutations[earlier_mutations..] {
            change.from = secrets.mask(&change.from);
            change.to = secrets.mask(&change.to);
        }
    }

    /// For what is said about an object outside of its submission.
    pub(crate) fn warn(&mut self, subject: &Subject<'_>, by: &str, field: &str, message: &str) {
        self.add(subject, Severity::Warning, by, field, &Secrets::of([subject.object]).hide(message), None);
    }

    fn list(&mut self, registry: &Registry, subject: &Subject<'_>, submission: &Submission) {
        for warning in &submission.warnings {
            match warning.strip_prefix("unknown field \"").and_then(|rest| rest.strip_suffix('"')) {
                // kubectl asks for strict decoding. With a warning instead, the other problems are found too.
                Some(field) => self.add(
                    subject,
                    Severity::Error,
                    "decoding",
                    field,
                    warning,
                    Some(match crate::releases::arrival(registry.release.version(), subject.object, field) {
                        Some(later) => format!(
                            "The field arrives in Kubernetes {later}. Remove it, or pass --kubernetes-version={later}."
                        ),
                        None => "Check its spelling and its indentation, or remove it.".into(),
                    }),
                ),
                // A workload's own warnings have covered its template.
                None if subject.template.is_some() => {}
                None => self.add(subject, Severity::Warning, "the server", &field_in(warning), warning, None),
            }
        }
        for step in &submission.steps {
            if let Some(refusal) = &step.refusal {
                self.add_refusal(registry, subject, step, refusal);
            }
            if step.stage == "mutation" && subject.object.kind() != "Secret" {
                self.add_mutations(subject, step);
            }
        }
    }

    /// The replicas of a workload are all changed alike, so each field is listed once.
    fn add_mutations(&mut self, subject: &Subject<'_>, step: &Step) {
        let by = format!("{} on the {}", step.name, subject.object.kind());
        let earlier = self.mutations.len();
        for change in changes(&step.before, &step.after) {
            let is_listed = self.mutations[..earlier].iter().any(|it| it.by == by && it.change.field == change.field);
            if !is_listed {
                self.mutations.push(Mutation { by: by.clone(), change });
            }
        }
    }

    fn add_refusal(&mut self, registry: &Registry, subject: &Subject<'_>, step: &Step, refusal: &Status) {
        let by = if matches!(step.stage, "mutation" | "admission" | "charge") { &step.name } else { step.stage };
        let causes: Vec<_> = match &refusal.details {
            Some(details) if step.stage == "validation" => {
                details.causes.iter().filter(|it| !it.field.is_empty()).collect()
            }
            _ => Vec::new(),
        };
        for cause in &causes {
            self.add(subject, Severity::Error, by, &cause.field, &format!("{}: {}", cause.field, cause.message), None);
        }
        if causes.is_empty() {
            let message = without_unusable_constraints(&refusal.message);
            self.add(subject, Severity::Error, by, &field_in(&message), &message, remedy(registry, step, &message));
        }
    }

    fn add(
        &mut self,
        subject: &Subject<'_>,
        severity: Severity,
        by: &str,
        field: &str,
        message: &str,
        remedy: Option<String>,
    ) {
        let Subject { document, object, template } = *subject;
        let line = match (template, object.kind()) {
            (None, _) if field.is_empty() => self.line,
            (None, _) => document.place_of(field).line,
            (Some(template), "Pod") => document.place_of(&format!("{template}.{field}")).line,
            (Some(_), "PersistentVolumeClaim") => document.place_of("spec.volumeClaimTemplates").line,
            (Some(template), _) => document.place_of(template).line,
        };
        let excerpt = document
            .lines_around(line, EXCERPT_LINES)
            .map(|(number, text)| SourceLine { number, text: text.chars().take(EXCERPT_COLUMNS).collect() })
            .collect();
        let made = template.map(|_| object.kind().to_owned());
        self.findings.push(Finding { severity, line, by: by.into(), made, message: message.into(), remedy, excerpt });
    }
}
