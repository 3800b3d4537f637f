//! From what the pipeline said to the lines of a file.

use wherry_insight::Submission;
use wherry_manifests::{Document, Secrets};
use wherry_object::{Change, changes};
use wherry_object::{Status, Value};
use wherry_registry::Registry;
use wherry_registry::trace::Step;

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
    /// Lines with their numbers.
    pub excerpt: Vec<(usize, String)>,
}

/// One object of the input.
pub struct Checked {
    pub title: String,
    pub file: String,
    pub line: usize,
    /// The template that helm rendered it from.
    pub template: Option<String>,
    pub findings: Vec<Finding>,
    /// Each with who made it, and to what.
    pub mutations: Vec<(String, Change)>,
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
        for (_, change) in &mut self.mutations[earlier_mutations..] {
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
                    Some("Check its spelling and its indentation, or remove it.".into()),
                ),
                // A workload's own warnings have covered its template.
                None if subject.template.is_some() => {}
                None => self.add(subject, Severity::Warning, "the server", &field_in(warning), warning, None),
            }
        }
        for step in &submission.steps {
            step.refusal.iter().for_each(|refusal| self.add_refusal(registry, subject, step, refusal));
            let who = format!("{} on the {}", step.name, subject.object.kind());
            if step.stage == "mutation" && subject.object.kind() != "Secret" {
                let news = changes(&step.before, &step.after).into_iter();
                let news = news
                    .filter(|new| !self.mutations.iter().any(|(other, old)| *other == who && old.field == new.field));
                let news = Vec::from_iter(news.map(|change| (who.clone(), change)));
                self.mutations.extend(news);
            }
        }
    }

    fn add_refusal(&mut self, registry: &Registry, subject: &Subject<'_>, step: &Step, refusal: &Status) {
        let by = if matches!(step.stage, "mutation" | "admission" | "charge") { &step.name } else { step.stage };
        let causes = refusal.details.iter().flat_map(|details| &details.causes).filter(|cause| !cause.field.is_empty());
        let causes = Vec::from_iter(causes.filter(|_| step.stage == "validation"));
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
        let shown = document.lines_around(line, EXCERPT_LINES);
        let excerpt = shown.map(|(number, text)| (number, text.chars().take(EXCERPT_COLUMNS).collect())).collect();
        let made = template.map(|_| object.kind().to_owned());
        self.findings.push(Finding { severity, line, by: by.into(), made, message: message.into(), remedy, excerpt });
    }
}

/// The field that a message points to, in one of the ways in which plugins and policies do.
fn field_in(message: &str) -> String {
    let after = |lead: &str| message.split_once(lead).and_then(|(_, rest)| rest.split([' ', ':', '\'', '\n']).next());
    if let Some(pointer) = after("at path /") {
        let step = |step: &str| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
        return pointer.split('/').map(step).collect();
    }
    let mut words = message.split([' ', ':']).map(|word| word.trim_start_matches('['));
    let is_in_pod = |word: &str| [".containers[", ".initContainers["].iter().any(|start| word.starts_with(start));
    let field = words
        .find(|word| is_in_pod(word) || ["spec.", ".spec.", "metadata."].iter().any(|start| word.starts_with(start)));
    field.map_or(String::new(), |field| if is_in_pod(field) { format!("spec{field}") } else { field.into() })
}

fn without_unusable_constraints(message: &str) -> String {
    const UNUSABLE: &str = "\": Forbidden: not usable by user or serviceaccount";
    let mut message = message.to_owned();
    while let Some(end) = message.find(UNUSABLE)
        && let Some(start) = message[..end].rfind("provider \"")
    {
        let (before, after) = (&message[..start], &message[end + UNUSABLE.len()..]);
        message = match after.strip_prefix(", ") {
            Some(rest) => format!("{before}{rest}"),
            None => format!("{}{after}", before.trim_end_matches(", ")),
        };
    }
    message
}

fn remedy(registry: &Registry, step: &Step, message: &str) -> Option<String> {
    let (object, namespace) = (&step.before, step.before.namespace());
    let missing = |kind: &str| {
        format!("Add the {kind} to the manifests. If the cluster has it, pass it with --policy or --from-snapshot.")
    };
    Some(match step.name.rsplit('/').next()? {
        _ if step.stage == "authorization" => format!("Grant it: {}.", step.name),
        _ if message.contains("CustomResourceDefinition is needed") => missing("CustomResourceDefinition"),
        "SecurityContextConstraint" => {
            let constraint = wherry_openshift::narrowest_constraint(registry, namespace, object)?;
            let account = object["spec"]["serviceAccountName"].as_str().unwrap_or("default");
            format!(
                "Leave out what it names, or grant the narrowest SCC that admits the pod: oc adm policy add-scc-to-user {constraint} -z {account}"
            )
        }
        "PodSecurity" => {
            "Set the fields that it names, or lower the namespace's label pod-security.kubernetes.io/enforce.".into()
        }
        "ResourceQuota" | "ClusterResourceQuota" => {
            "Give each container requests and limits that fit, or raise the quota.".into()
        }
        "LimitRanger" => "Keep the requests and limits within the namespace's LimitRange.".into(),
        "ServiceAccount" if message.contains("not found") => missing("ServiceAccount"),
        "Priority" if message.contains("no PriorityClass") => missing("PriorityClass"),
        "RuntimeClass" if message.contains("not found") => missing("RuntimeClass"),
        _ => return None,
    })
}
