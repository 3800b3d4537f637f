//! For a terminal. Each finding starts with `file:line:`, which editors can follow.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use wherry_terminal::{Colour, has_colour, indented, paint, printable};

use super::{effects, headline, summary};
use crate::{Checked, Finding, Report, Severity, SourceLine};

/// An excerpt's lines are short already, and are not to be cut again.
const UNLIMITED_WIDTH: usize = 10_000;

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    for object in &report.objects {
        for finding in &object.findings {
            out += &describe_finding(object, finding);
        }
        out += &describe_effects(object);
    }
    for left_out in &report.left_out {
        out += &format!("{} {}\n", paint(Colour::Yellow, "left out:"), printable(left_out));
    }
    let colour = if report.refused() > 0 { Colour::Red } else { Colour::Green };
    out + &paint(colour, summary(report))
}

fn describe_finding(object: &Checked, finding: &Finding) -> String {
    let colour = if finding.severity == Severity::Error { Colour::Red } else { Colour::Yellow };
    let severity = paint(colour, finding.severity.as_str());
    let headline = paint(Colour::Bold, printable(&headline(object, finding)));
    let mut out = format!("{}:{}: {severity}: {headline}\n", printable(&object.file), finding.line);
    out += &format!("  {}\n", indented(&finding.message, 4));
    for line in excerpt(finding).lines() {
        out += &format!("  {line}\n");
    }
    if let Some(template) = &object.template {
        out += &format!("  {} {}\n", paint(Colour::Blue, "template:"), printable(template));
    }
    if let Some(remedy) = &finding.remedy {
        out += &format!("  {} {}\n", paint(Colour::Blue, "remedy:"), printable(remedy));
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
    let group = Group::with_level(level).elements(runs.map(|run| snippet(run, finding.line)));
    let renderer = if has_colour() { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(UNLIMITED_WIDTH).render(&[group])
}

/// Lines that follow each other, with the `marked` one underlined.
fn snippet(run: &[SourceLine], marked: usize) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let mut source = String::new();
    let mut underline = None;
    for line in run {
        let text = printable(&line.text);
        if line.number == marked {
            let end = source.len() + text.trim_end().len();
            underline = Some(AnnotationKind::Primary.span(end - text.trim().len()..end));
        }
        source += &text;
        source.push('\n');
    }
    let first = run.first().map_or(marked, |line| line.number);
    Snippet::source(source).line_start(first).fold(false).annotations(underline)
}
