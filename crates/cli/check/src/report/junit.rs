use wherry_terminal::markup;

use super::{effects, headline, in_full};
use crate::{Checked, Finding, Report, Severity};

pub fn render(report: &Report) -> String {
    let skipped = report.left_out.len();
    let errors = report.unreadable.len();
    let tests = report.objects.len() + skipped + errors;
    let counts = format!(r#"tests="{tests}" failures="{}" errors="{errors}" skipped="{skipped}""#, report.refused());
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    out += &format!("<testsuite name=\"wherry check\" {counts}>\n");
    for object in &report.objects {
        out += &test_case(object);
    }
    for fault in &report.unreadable {
        let file = markup(&fault.path.display().to_string());
        let error = format!(r#"<error message="{}"/>"#, markup(&fault.to_string()));
        out += &format!("<testcase classname=\"unreadable\" name=\"{file}\" file=\"{file}\">{error}</testcase>\n");
    }
    for left_out in &report.left_out {
        out += &format!("<testcase classname=\"left out\" name=\"{}\"><skipped/></testcase>\n", markup(left_out));
    }
    out + "</testsuite>\n</testsuites>"
}

fn test_case(object: &Checked) -> String {
    let file = markup(&object.file);
    let name = markup(&object.title);
    let mut out = format!(r#"<testcase classname="{file}" name="{name}" file="{file}" line="{}">"#, object.line);
    let (errors, warnings): (Vec<_>, Vec<_>) = object.findings.iter().partition(|it| it.severity == Severity::Error);
    let placed = |finding: &&Finding| format!("{}:{}: {}", finding.file, finding.line, in_full(object, finding));
    if let Some(first) = errors.first() {
        let lines: Vec<String> = errors.iter().map(placed).collect();
        let message = markup(&headline(object, first));
        out += &format!(r#"<failure message="{message}">{}</failure>"#, markup(&lines.join("\n")));
    }
    let notes: Vec<String> = warnings.iter().map(placed).chain(effects(object)).collect();
    if !notes.is_empty() {
        out += &format!("<system-out>{}</system-out>", markup(&notes.join("\n")));
    }
    out + "</testcase>\n"
}
