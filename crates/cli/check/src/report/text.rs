//! For a terminal. Each finding starts with `file:line:`, which editors can follow.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use wherry_terminal::{Colour, has_colour, indented, paint, printable};

use super::{Cause, causes, effects, has_failed, headline, left_out, summary};
use crate::{Checked, Finding, Report, Severity, SourceLine};

/// An excerpt's lines are short already, and are not to be cut again.
const UNLIMITED_WIDTH: usize = 10_000;

/// Of one cause.
const MOST_PLACES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut out = String::from_iter(causes(report).iter().map(describe_cause));
    out.extend(report.objects.iter().map(describe_effects));
    for left_out in &left_out(report) {
        out += &format!("{} {}\n", paint(Colour::Yellow, "left out:"), printable(left_out));
    }
    let colour = if has_failed(report) { Colour::Red } else { Colour::Green };
    out + &paint(colour, summary(report))
}

fn describe_cause(Cause { object, finding, others }: &Cause<'_>) -> String {
    let colour = if finding.severity == Severity::Error { Colour::Red } else { Colour::Yellow };
    let severity = paint(colour, finding.severity.as_str());
    let headline = paint(Colour::Bold, printable(&headline(object, finding)));
    let mut out = format!("{}:{}: {severity}: {headline}\n", printable(&finding.file), finding.line);
    out += &format!("  {}\n", indented(&finding.message, 4));
    for line in excerpt(finding).lines() {
        out += &format!("  {line}\n");
    }
    let unit = object.unit.as_ref().map(|unit| (if finding.is_rendered { "as rendered for:" } else { "in:" }, unit));
    let template = object.template.as_ref().filter(|it| **it != finding.file).map(|template| ("template:", template));
    let remedy = finding.remedy.as_ref().map(|remedy| ("remedy:", remedy));
    for (label, text) in [unit, template, remedy].into_iter().flatten() {
        out += &format!("  {} {}\n", paint(Colour::Blue, label), printable(text));
    }
    if !others.is_empty() {
        out += &format!("  {}\n", paint(Colour::Blue, format!("the same in {} more:", others.len())));
    }
    for (object, finding) in others.iter().take(MOST_PLACES) {
        let unit = object.unit.as_ref().map(|unit| format!(", in {unit}")).unwrap_or_default();
        out += &format!("    {}\n", printable(&format!("{}:{}: {}{unit}", finding.file, finding.line, object.title)));
    }
    if others.len() > MOST_PLACES {
        out += &format!("    and {} others, which every other format lists\n", others.len() - MOST_PLACES);
    }
    out + "\n"
}

fn describe_effects(object: &Checked) -> String {
    let effects = effects(object);
    if effects.is_empty() {
        return String::new();
    }
    let title = paint(Colour::Bold, printable(&object.title));
    let mut out = format!("{}:{}: {title}\n", printable(&object.file), object.line);
    for effect in effects {
        out += &format!("  {}\n", printable(&effect));
    }
    out + "\n"
}

/// The renderer gets only the finding's own lines, never the file, so it cannot show a Secret's.
fn excerpt(finding: &Finding) -> String {
    if finding.excerpt.is_empty() {
        return String::new();
    }
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let runs = finding.excerpt.chunk_by(|above, below| above.number + 1 == below.number);
    let group = Group::with_level(level).elements(runs.map(snippet));
    let renderer = if has_colour() { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(UNLIMITED_WIDTH).render(&[group])
}

/// Lines that follow each other, with the field underlined.
fn snippet(run: &[SourceLine]) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let mut source = String::new();
    let mut underline = None;
    for line in run {
        let text = shown(&line.text);
        if let Some(column) = line.mark {
            let before = shown(&String::from_iter(line.text.chars().take(column.saturating_sub(1))));
            let end = text.trim_end().len();
            let start = before.len().max(text.len() - text.trim_start().len()).min(end);
            underline = Some(AnnotationKind::Primary.span(source.len() + start..source.len() + end));
        }
        source += &text;
        source.push('\n');
    }
    let first = run.first().map_or(1, |line| line.number);
    Snippet::source(source).line_start(first).fold(false).annotations(underline)
}

/// A file that is indented with tabs stays readable.
fn shown(source: &str) -> String {
    printable(&source.replace('\t', "  "))
}
