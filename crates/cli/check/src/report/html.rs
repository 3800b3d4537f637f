//! One page that loads nothing and runs no script.

use askama::Template;
use wherry_terminal::{indented, printable};

use super::{Cause, causes, effects, has_failed, headline, left_out, summary};
use crate::{Checked, Report, SourceLine};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    summary: String,
    causes: Vec<Cause<'a>>,
    /// The refused come first, then those with warnings.
    objects: Vec<&'a Checked>,
}

pub fn render(report: &Report) -> String {
    let mut objects: Vec<&Checked> = report.objects.iter().collect();
    objects.sort_by_key(|object| (!object.is_refused(), object.findings.is_empty()));
    Page { report, summary: summary(report), causes: causes(report), objects }.to_string()
}

/// The template escapes markup, but would let control characters through.
fn visible(text: &str) -> String {
    indented(text, 0)
}

fn numbered(line: &SourceLine) -> String {
    format!("{:5} | {}", line.number, printable(&line.text)).trim_end().to_owned()
}

/// The start of a message, for a row of a table.
fn gist(message: &str) -> String {
    const MOST_CHARACTERS: usize = 200;
    let text = printable(&Vec::from_iter(message.split_whitespace()).join(" "));
    let ellipsis = text.chars().nth(MOST_CHARACTERS).map(|_| '…');
    text.chars().take(MOST_CHARACTERS).chain(ellipsis).collect()
}
