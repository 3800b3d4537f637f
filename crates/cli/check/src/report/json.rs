use wherry_object::{Change, Value, value};

use crate::{Checked, Finding, Mutation, Report};

pub fn render(report: &Report) -> String {
    let objects: Value = report.objects.iter().map(object).collect();
    value!({"admitted": report.refused() == 0, "objects": objects, "leftOut": report.left_out.clone()}).to_string()
}

fn object(object: &Checked) -> Value {
    value!({
        "object": &*object.title,
        "file": &*object.file,
        "line": object.line,
        "template": object.template.clone(),
        "admitted": !object.is_refused(),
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
        "line": finding.line,
        "by": &*finding.by,
        "made": finding.made.clone(),
        "message": &*finding.message,
        "remedy": finding.remedy.clone(),
        "excerpt": excerpt,
    })
}

fn mutation(mutation: &Mutation) -> Value {
    let Change { field, from, to } = &mutation.change;
    value!({"by": &*mutation.by, "field": &**field, "from": from, "to": to})
}
