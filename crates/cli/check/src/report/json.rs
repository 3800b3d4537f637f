use wherry_manifests::Fault;
use wherry_object::{Change, Value, value};

use super::has_failed;
use crate::{Checked, Finding, Mutation, Report};

pub fn render(report: &Report) -> String {
    let fault = |it: &Fault| value!({"file": it.path.display().to_string(), "line": it.line, "message": &*it.problem});
    let answer = value!({
        "admitted": !has_failed(report),
        "objects": Value::from_iter(report.objects.iter().map(object)),
        "leftOut": report.left_out.clone(),
        "unreadable": Value::from_iter(report.unreadable.iter().map(fault)),
        "accepted": report.accepted,
        "profile": &*report.profile,
        "release": &*report.release,
    });
    answer.to_string()
}

fn object(object: &Checked) -> Value {
    value!({
        "object": &*object.title,
        "file": &*object.file,
        "line": object.line,
        "template": object.template.clone(),
        "unit": object.unit.clone(),
        "admitted": !object.is_refused(),
        "leftOut": object.left_out.is_some(),
        "findings": Value::from_iter(object.findings.iter().map(finding)),
        "mutations": Value::from_iter(object.mutations.iter().map(mutation)),
        "generated": object.generated.clone(),
    })
}

fn finding(finding: &Finding) -> Value {
    let excerpt: Value =
        finding.excerpt.iter().map(|line| value!({"line": line.number, "text": &*line.text})).collect();
    value!({
        "severity": finding.severity.as_str(),
        "file": &*finding.file,
        "line": finding.line,
        "column": finding.column,
        "field": &*finding.field,
        "by": &*finding.by,
        "made": finding.made.clone(),
        "message": &*finding.message,
        "remedy": finding.remedy.clone(),
        "excerpt": excerpt,
        "rendered": finding.is_rendered,
    })
}

fn mutation(mutation: &Mutation) -> Value {
    let Change { field, from, to } = &mutation.change;
    value!({"by": &*mutation.by, "field": &**field, "from": from, "to": to})
}
