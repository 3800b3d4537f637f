//! SARIF 2.1.0.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wherry_object::{Value, value};

use super::{effects, in_full, openable};
use crate::Report;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> String {
    let mut results = Vec::new();
    for fault in &report.unreadable {
        let place = (&*fault.path.to_string_lossy(), fault.line.max(1), 1);
        results.push(result(place, "unreadable", "error", &fault.problem));
    }
    for (object, finding) in report.findings() {
        results.push(result(
            openable(object, finding),
            &finding.by,
            finding.severity.as_str(),
            &in_full(object, finding),
        ));
    }
    for object in &report.objects {
        for effect in effects(object) {
            results.push(result((&object.file, object.line, 1), "effect", "note", &effect));
        }
    }
    let rule_ids: BTreeSet<&str> = results.iter().map(|result| result["ruleId"].text()).collect();
    let rules: Value = rule_ids.into_iter().map(|id| value!({"id": id})).collect();
    let notification = |left_out| value!({"level": "warning", "message": message(&format!("left out: {left_out}"))});
    let notifications: Value = report.left_out.iter().map(notification).collect();
    let run = value!({
        "tool": {"driver": {"name": "wherry", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    });
    value!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn result((file, line, column): (&str, usize, usize), rule: &str, level: &str, text: &str) -> Value {
    let file = value!({"uri": utf8_percent_encode(file, IN_PATH).to_string()});
    let location =
        value!({"physicalLocation": {"artifactLocation": file, "region": {"startLine": line, "startColumn": column}}});
    value!({"ruleId": rule, "level": level, "message": message(text), "locations": [location]})
}

/// Viewers would make a link of `[text](url)`.
fn message(text: &str) -> Value {
    value!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
}
