//! A report in each format.

mod github;
mod html;
mod json;
mod junit;
mod sarif;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashMap;

use wherry_object::Change;
use wherry_terminal::counted;

use crate::{Checked, Finding, Mutation, Report, Severity};

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Html,
    Github,
}

impl Format {
    pub const ALL: [Format; 6] =
        [Format::Text, Format::Json, Format::Junit, Format::Sarif, Format::Html, Format::Github];

    pub fn name(self) -> &'static str {
        match self {
            Format::Text => "text",
            Format::Json => "json",
            Format::Junit => "junit",
            Format::Sarif => "sarif",
            Format::Html => "html",
            Format::Github => "github",
        }
    }

    pub fn render(self, report: &Report) -> String {
        match self {
            Format::Text => text::render(report),
            Format::Json => json::render(report),
            Format::Junit => junit::render(report),
            Format::Sarif => sarif::render(report),
            Format::Html => html::render(report),
            Format::Github => github::render(report),
        }
    }
}

fn summary(report: &Report) -> String {
    let warnings = report.findings().filter(|(_, finding)| finding.severity == Severity::Warning).count();
    let refused = report.refused();
    let left_out = report.objects.iter().filter(|it| it.left_out.is_some() && !it.is_refused()).count();
    let admitted = report.objects.len() - refused - left_out;
    let objects = counted(report.objects.len(), "object");
    let mut summary = format!("{objects}: {admitted} admitted, {refused} refused, {}", counted(warnings, "warning"));
    let others = [
        (left_out, "left out"),
        (report.accepted, "accepted by the baseline"),
        (report.unreadable.len(), "unreadable"),
    ];
    for (count, what) in others.into_iter().filter(|(count, _)| *count > 0) {
        summary += &format!(", {count} {what}");
    }
    summary
}

fn has_failed(report: &Report) -> bool {
    report.refused() > 0 || !report.unreadable.is_empty()
}

/// With one line for many that have the same reason. Each is a name, a comma and a clause.
fn left_out(report: &Report) -> Vec<String> {
    const MOST_NAMED: usize = 3;
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut places = HashMap::new();
    for text in &report.left_out {
        let (name, reason) = text.split_at(text.find(", wh").unwrap_or(0));
        let place = *places.entry(reason).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, names)) => names.push(name),
            None => groups.push((reason, vec![name])),
        }
    }
    let mut lines = Vec::new();
    for (reason, names) in groups {
        let is_short = names.len() <= MOST_NAMED + 1;
        let named = if is_short { &names[..] } else { &names[..MOST_NAMED] };
        lines.extend(named.iter().map(|name| format!("{name}{reason}")));
        lines.extend(
            (!is_short).then(|| format!("{} more of that sort, which -o json lists", names.len() - MOST_NAMED)),
        );
    }
    lines
}

/// The findings that have one cause.
struct Cause<'a> {
    object: &'a Checked,
    finding: &'a Finding,
    others: Vec<(&'a Checked, &'a Finding)>,
}

/// Errors come first, and otherwise the order is the input's.
fn causes(report: &Report) -> Vec<Cause<'_>> {
    let mut causes: Vec<Cause<'_>> = Vec::new();
    let mut places = HashMap::new();
    for (object, finding) in report.findings() {
        // A message that names its field has its indices blanked, and the same fault can be in any sort of workload.
        let field = finding.field.rsplit('.').next().and_then(|last| last.split('[').next());
        let is_named = finding.by == "decoding" && finding.message.starts_with("unknown field");
        let key = (finding.severity, &finding.by, field.filter(|_| is_named), &finding.cause);
        let place = *places.entry(key).or_insert(causes.len());
        match causes.get_mut(place) {
            Some(cause) => cause.others.push((object, finding)),
            None => causes.push(Cause { object, finding, others: Vec::new() }),
        }
    }
    causes.sort_by_key(|cause| cause.finding.severity);
    causes
}

/// The file, the line and the column that another program can open. The standard input is no file.
fn openable<'a>(object: &'a Checked, finding: &'a Finding) -> (&'a str, usize, usize) {
    match &object.template {
        Some(template) if finding.file == "-" => (template, 1, 1),
        _ => (&finding.file, finding.line, finding.column),
    }
}

fn headline(object: &Checked, finding: &Finding) -> String {
    let subject = finding.made.as_ref().map_or(object.title.clone(), |kind| format!("the {kind} of {}", object.title));
    match finding.severity {
        Severity::Error => format!("{subject} is refused by {}", finding.by),
        Severity::Warning => format!("{subject} gets a warning from {}", finding.by),
    }
}

/// For a format that has one text for a finding.
fn in_full(object: &Checked, finding: &Finding) -> String {
    let remedy = finding.remedy.as_ref().map(|remedy| format!("\nRemedy: {remedy}")).unwrap_or_default();
    let unit = object.unit.as_ref().map(|unit| format!("\nIn: {unit}")).unwrap_or_default();
    format!("{}: {}{unit}{remedy}", headline(object, finding), finding.message.trim())
}

fn mutation(mutation: &Mutation) -> String {
    let by = &mutation.by;
    let Change { field, from, to } = &mutation.change;
    if from.is_null() {
        format!("{by} sets {field} to {to}")
    } else if to.is_null() {
        format!("{by} removes {field}")
    } else {
        format!("{by} changes {field} from {from} to {to}")
    }
}

/// What is listed on request.
fn effects(object: &Checked) -> Vec<String> {
    object.mutations.iter().map(mutation).chain(object.generated.iter().map(|it| format!("creates {it}"))).collect()
}
