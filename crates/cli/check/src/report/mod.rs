//! A report in each format.

mod html;
mod json;
mod junit;
mod sarif;
#[cfg(test)]
mod tests;
mod text;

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
}

impl Format {
    pub const ALL: [Format; 5] = [Format::Text, Format::Json, Format::Junit, Format::Sarif, Format::Html];

    pub fn name(self) -> &'static str {
        match self {
            Format::Text => "text",
            Format::Json => "json",
            Format::Junit => "junit",
            Format::Sarif => "sarif",
            Format::Html => "html",
        }
    }

    pub fn render(self, report: &Report) -> String {
        match self {
            Format::Text => text::render(report),
            Format::Json => json::render(report),
            Format::Junit => junit::render(report),
            Format::Sarif => sarif::render(report),
            Format::Html => html::render(report),
        }
    }
}

fn summary(report: &Report) -> String {
    let warnings = report.findings().filter(|(_, finding)| finding.severity == Severity::Warning).count();
    let refused = report.refused();
    let admitted = report.objects.len() - refused;
    let objects = counted(report.objects.len(), "object");
    format!("{objects}: {admitted} admitted, {refused} refused, {}", counted(warnings, "warning"))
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
    format!("{}: {}{remedy}", headline(object, finding), finding.message.trim())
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
