//! What a check has found, and where in which file.

use wherry_insight::Submission;
use wherry_manifests::{Fault, Secrets};
use wherry_object::{Change, Value, changes};
use wherry_repository::{Location, Manifest};

use crate::problems::Problem;
use crate::workloads::template_of;

const EXCERPT_LINES: usize = 2;
const EXCERPT_COLUMNS: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

pub struct Finding {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// In the object of the input. Empty for all of it.
    pub field: String,
    /// The plugin, the policy or the stage that refused.
    pub by: String,
    /// What a controller would create, if it is that and not the object itself that is meant.
    pub made: Option<String>,
    pub message: String,
    /// The message, without what differs between objects that have the same fault.
    pub cause: String,
    pub remedy: Option<String>,
    /// With gaps where a line holds part of a Secret.
    pub excerpt: Vec<SourceLine>,
    /// Whether the excerpt is of a renderer's output, which has lines of its own.
    pub is_rendered: bool,
}

pub struct SourceLine {
    pub number: usize,
    pub text: String,
    /// In the line of the field, the column where that starts.
    pub mark: Option<usize>,
}

pub struct Mutation {
    /// Who made it, and to what.
    pub by: String,
    pub change: Change,
}

/// One object of the input.
#[derive(Default)]
pub struct Checked {
    pub title: String,
    pub file: String,
    pub line: usize,
    /// The template that helm rendered it from.
    pub template: Option<String>,
    /// The overlay, the chart or the deploying object, if it was rendered for one.
    pub unit: Option<String>,
    /// Errors come first.
    pub findings: Vec<Finding>,
    pub mutations: Vec<Mutation>,
    pub generated: Vec<String>,
    /// Why it could not be judged in full. The text goes on from "2 objects".
    pub left_out: Option<&'static str>,
}

#[derive(Default)]
pub struct Report {
    /// In the order of the input.
    pub objects: Vec<Checked>,
    pub left_out: Vec<String>,
    pub unreadable: Vec<Fault>,
    /// How many findings the baseline has taken away.
    pub accepted: usize,
    pub inputs: Vec<String>,
    pub profile: String,
    pub release: String,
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

pub(crate) fn title(object: &Value) -> String {
    let name = if object.name().is_empty() { object.metadata()["generateName"].text() } else { object.name() };
    let separator = if object.namespace().is_empty() { "" } else { "/" };
    format!("{} {}{separator}{name}", object.kind(), object.namespace())
}

/// What was submitted on behalf of a manifest.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub manifest: &'a Manifest,
    pub object: &'a Value,
    /// Whether a controller made the object.
    pub is_made: bool,
}

impl Subject<'_> {
    fn field_in_manifest(&self, field: &str) -> String {
        let template = template_of(&self.manifest.document.value);
        match self.object.kind() {
            _ if !self.is_made => field.into(),
            "Pod" => format!("{template}.{field}").trim_end_matches('.').into(),
            "PersistentVolumeClaim" => "spec.volumeClaimTemplates".into(),
            _ => format!("{template}{}", field.strip_prefix("spec.template").unwrap_or_default()),
        }
    }

    /// Without quoted values, numbers, and the names of the object.
    fn generalize(&self, message: &str) -> String {
        let (name, namespace) = (self.manifest.document.value.name(), self.object.namespace());
        let is_in_word = |it: char| it.is_alphanumeric() || it == '-';
        let is_particular = |word: &str| {
            word == namespace
                || word.starts_with(|it: char| it.is_ascii_digit())
                || word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        // One rule is one cause, in a pod or in any of its workloads.
        let message = message.split(" failed at path ").next().unwrap_or_default();
        let message = message.replace("autogen-cronjob-", "").replace("autogen-", "");
        let unquoted = Vec::from_iter(message.split('"').step_by(2)).join("\"\"");
        let mut cause = String::new();
        for piece in unquoted.split_inclusive(|it| !is_in_word(it)) {
            let word = piece.trim_end_matches(|it| !is_in_word(it));
            cause.extend([if !word.is_empty() && is_particular(word) { "*" } else { word }, &piece[word.len()..]]);
        }
        Vec::from_iter(cause.split_whitespace()).join(" ")
    }
}

impl Checked {
    pub(crate) fn new(manifest: &Manifest, unit: &str) -> Checked {
        let Location { place, .. } = manifest.locate("");
        Checked {
            title: title(&manifest.document.value),
            file: place.path.display().to_string(),
            line: place.line,
            template: manifest.template(),
            unit: manifest.is_rendered().then(|| unit.into()),
            ..Checked::default()
        }
    }

    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    pub(crate) fn add(&mut self, subject: Subject<'_>, problem: Problem, secrets: &Secrets) {
        let Problem { severity, by, field, message, remedy } = problem;
        let field = subject.field_in_manifest(&field);
        let Location { place, shown, is_rendered } = subject.manifest.locate(&field);
        let marked = if field.is_empty() { shown.place() } else { shown.place_of(&field) };
        let source_line = |(number, text): (usize, &str)| SourceLine {
            number,
            text: text.chars().take(EXCERPT_COLUMNS).collect(),
            mark: (number == marked.line).then_some(marked.column),
        };
        let message = secrets.hide(&message);
        let finding = Finding {
            severity,
            file: place.path.display().to_string(),
            line: place.line,
            column: place.column,
            field,
            by,
            made: subject.is_made.then(|| subject.object.kind().into()),
            cause: subject.generalize(&message),
            message,
            remedy,
            excerpt: shown.lines_around(marked.line, EXCERPT_LINES).map(source_line).collect(),
            is_rendered,
        };
        let place = self.findings.partition_point(|other| (other.severity, other.line) <= (severity, finding.line));
        self.findings.insert(place, finding);
    }

    /// The replicas of a workload are all changed alike, so each field is listed once.
    pub(crate) fn add_mutations(&mut self, sent: &Value, submission: &Submission) {
        let secrets = submission.secrets(sent);
        for step in submission.steps.iter().filter(|step| step.stage == "mutation" && sent.kind() != "Secret") {
            let by = format!("{} on the {}", step.name, sent.kind());
            let earlier = self.mutations.len();
            for Change { field, from, to } in changes(&step.before, &step.after) {
                if !self.mutations[..earlier].iter().any(|it| it.by == by && it.change.field == field) {
                    let change = Change { field, from: secrets.mask(&from), to: secrets.mask(&to) };
                    self.mutations.push(Mutation { by: by.clone(), change });
                }
            }
        }
    }
}
