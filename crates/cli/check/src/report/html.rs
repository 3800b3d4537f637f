//! One page that loads nothing and runs no script.

use wherry_terminal::{markup, printable};

use super::{effects, headline, summary};
use crate::{Checked, Finding, Report};

pub fn render(report: &Report) -> String {
    let (verdict, title) = if report.refused() > 0 {
        ("error", "Something would be refused")
    } else {
        ("admitted", "All would be admitted")
    };
    let mut objects = Vec::from_iter(&report.objects);
    objects.sort_by_key(|object| (!object.is_refused(), object.findings.is_empty()));
    let left_out =
        if report.left_out.is_empty() { String::new() } else { format!("<h2>Left out</h2>{}", list(&report.left_out)) };
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>wherry check: {summary}</title>
<style>{style}</style>
<main>
<h1 class="{verdict}">{title}</h1>
<p id="summary">{summary}</p>
{left_out}<h2>Objects</h2>
{objects}</main>
</html>"#,
        summary = summary(report),
        style = include_str!("page.css"),
        objects = String::from_iter(objects.into_iter().map(section)),
    )
}

fn list(items: &[String]) -> String {
    format!("<ul>{}</ul>", String::from_iter(items.iter().map(|item| format!("<li>{}</li>", markup(item)))))
}

fn section(object: &Checked) -> String {
    let (class, verdict) = match (object.is_refused(), object.findings.is_empty()) {
        (true, _) => ("error", "refused"),
        (_, false) => ("warning", "warned"),
        _ => ("admitted", "admitted"),
    };
    let (title, file, line) = (markup(&object.title), markup(&object.file), object.line);
    let head = format!(
        r#"<span class="badge {class}">{verdict}</span> <b>{title}</b> <span class="place">{file}:{line}</span>"#
    );
    let mut body = String::from_iter(object.findings.iter().map(|finding| article(object, finding)));
    body.extend(Some(effects(object)).filter(|effects| !effects.is_empty()).map(|effects| list(&effects)));
    match body.is_empty() {
        true => format!("<div class=\"object\">{head}</div>\n"),
        false => format!(
            "<details class=\"object\"{}><summary>{head}</summary>{body}</details>\n",
            if object.is_refused() { " open" } else { "" }
        ),
    }
}

fn article(object: &Checked, finding: &Finding) -> String {
    let (class, headline, message) =
        (finding.severity.as_str(), markup(&headline(object, finding)), markup(&finding.message));
    let template = object.template.as_ref().map(|template| format!(", from {}", markup(template))).unwrap_or_default();
    let place = format!("{}:{}{template}", markup(&object.file), finding.line);
    let lines = String::from_iter(finding.excerpt.iter().map(|(number, text)| {
        let (tag, text) = (
            if *number == finding.line { "mark" } else { "span" },
            markup(&format!("{number:5} | {}", printable(text))),
        );
        format!("<{tag}>{text}</{tag}>")
    }));
    let excerpt = if lines.is_empty() { lines } else { format!("<pre>{lines}</pre>") };
    let remedy =
        finding.remedy.as_ref().map(|remedy| format!("<p><b>Remedy:</b> {}</p>", markup(remedy))).unwrap_or_default();
    format!(
        r#"<article><h3 class="{class}">{headline}</h3><p class="place">{place}</p><p class="message">{message}</p>{excerpt}{remedy}</article>"#
    )
}
