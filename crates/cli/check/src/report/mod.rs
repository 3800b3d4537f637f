//! A report in each format.

mod html;
mod machines;
mod text;

use wherry_object::Change;
use wherry_terminal::counted;

use crate::{Checked, Finding, Report};

#[derive(Clone, Copy)]
pub struct Format(fn(&Report) -> String);

impl Format {
    pub const ALL: [(&str, Format); 5] = [
        ("text", Format(text::render)),
        ("json", Format(machines::json)),
        ("junit", Format(machines::junit)),
        ("sarif", Format(machines::sarif)),
        ("html", Format(html::render)),
    ];

    pub fn render(self, report: &Report) -> String {
        self.0(report)
    }
}

fn summary(report: &Report) -> String {
    let warnings = report.findings().filter(|(_, finding)| finding.severity == crate::Severity::Warning).count();
    let (all, refused) = (report.objects.len(), report.refused());
    format!(
        "{}: {} admitted, {refused} refused, {}",
        counted(all, "object"),
        all - refused,
        counted(warnings, "warning")
    )
}

fn headline(object: &Checked, finding: &Finding) -> String {
    let subject = finding.made.as_ref().map_or(object.title.clone(), |kind| format!("the {kind} of {}", object.title));
    match finding.severity {
        crate::Severity::Error => format!("{subject} is refused by {}", finding.by),
        crate::Severity::Warning => format!("{subject} gets a warning from {}", finding.by),
    }
}

fn mutation((who, Change { field, from, to }): &(String, Change)) -> String {
    match (from.is_null(), to.is_null()) {
        (true, _) => format!("{who} sets {field} to {to}"),
        (_, true) => format!("{who} removes {field}"),
        _ => format!("{who} changes {field} from {from} to {to}"),
    }
}

/// What is listed on request.
fn effects(object: &Checked) -> Vec<String> {
    object.mutations.iter().map(mutation).chain(object.generated.iter().map(|it| format!("creates {it}"))).collect()
}
