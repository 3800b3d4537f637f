//! JSON, JUnit and SARIF 2.1.0.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wherry_object::Change;
use wherry_object::{Value, value};
use wherry_terminal::markup;

use super::{effects, headline};
use crate::{Checked, Finding, Report, Severity};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn json(report: &Report) -> String {
    let finding = |it: &Finding| {
        let excerpt = Value::from_iter(it.excerpt.iter().map(|(line, text)| value!({"line": *line, "text": &**text})));
        value!({
            "severity": it.severity.as_str(), "line": it.line, "by": &*it.by, "made": it.made.clone(),
            "message": &*it.message, "remedy": it.remedy.clone(), "excerpt": excerpt,
        })
    };
    let mutation = |(by, Change { field, from, to }): &(String, Change)| value!({"by": &**by, "field": &**field, "from": from, "to": to});
    let object = |it: &Checked| {
        value!({
            "object": &*it.title, "file": &*it.file, "line": it.line, "template": it.template.clone(), "admitted": !it.is_refused(),
            "findings": Value::from_iter(it.findings.iter().map(finding)),
            "mutations": Value::from_iter(it.mutations.iter().map(mutation)),
            "generated": it.generated.clone(),
        })
    };
    let objects = Value::from_iter(report.objects.iter().map(object));
    value!({"admitted": report.refused() == 0, "objects": objects, "leftOut": report.left_out.clone()}).to_string()
}

fn in_full(object: &Checked, finding: &Finding) -> String {
    let remedy = finding.remedy.as_ref().map(|remedy| format!("\nRemedy: {remedy}")).unwrap_or_default();
    format!("{}: {}{remedy}", headline(object, finding), finding.message.trim())
}

pub fn junit(report: &Report) -> String {
    let (skipped, failures) = (report.left_out.len(), report.refused());
    let counts = format!(r#"tests="{}" failures="{failures}" skipped="{skipped}""#, report.objects.len() + skipped);
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"wherry check\" {counts}>\n"
    );
    for object in &report.objects {
        let (file, name, line) = (markup(&object.file), markup(&object.title), object.line);
        out += &format!(r#"<testcase classname="{file}" name="{name}" file="{file}" line="{line}">"#);
        let (errors, warnings): (Vec<_>, Vec<_>) =
            object.findings.iter().partition(|it| it.severity == Severity::Error);
        let placed = |it: &&Finding| format!("{}:{}: {}", object.file, it.line, in_full(object, it));
        if let Some(first) = errors.first() {
            let text = markup(&Vec::from_iter(errors.iter().map(placed)).join("\n"));
            out += &format!(r#"<failure message="{}">{text}</failure>"#, markup(&headline(object, first)));
        }
        if let said @ [_, ..] = &Vec::from_iter(warnings.iter().map(placed).chain(effects(object)))[..] {
            out += &format!("<system-out>{}</system-out>", markup(&said.join("\n")));
        }
        out += "</testcase>\n";
    }
    out.extend(
        report
            .left_out
            .iter()
            .map(|it| format!("<testcase classname=\"left out\" name=\"{}\"><skipped/></testcase>\n", markup(it))),
    );
    out + "</testsuite>\n</testsuites>"
}

pub fn sarif(report: &Report) -> String {
    // Viewers would make a link of `[text](url)`.
    let plain = |text: &str| value!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")});
    let result = |object: &Checked, rule: &str, level: &str, line: usize, text: &str| {
        let file = value!({"uri": utf8_percent_encode(&object.file, IN_PATH).to_string()});
        let location = value!({"physicalLocation": {"artifactLocation": file, "region": {"startLine": line}}});
        value!({"ruleId": rule, "level": level, "message": plain(text), "locations": [location]})
    };
    let mut results = Vec::from_iter(
        report
            .findings()
            .map(|(object, it)| result(object, &it.by, it.severity.as_str(), it.line, &in_full(object, it))),
    );
    for object in &report.objects {
        results.extend(effects(object).iter().map(|effect| result(object, "effect", "note", object.line, effect)));
    }
    let rules = Value::from_iter(
        BTreeSet::from_iter(results.iter().map(|it| it["ruleId"].text())).into_iter().map(|id| value!({"id": id})),
    );
    let notices =
        report.left_out.iter().map(|it| value!({"level": "warning", "message": plain(&format!("left out: {it}"))}));
    let invocation = value!({"executionSuccessful": true, "toolExecutionNotifications": Value::from_iter(notices)});
    let driver = value!({"name": "wherry", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    value!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}]}).to_string()
}
