//! GitHub's workflow commands, which become annotations on a pull request.

use wherry_terminal::{indented, printable};

use super::{effects, in_full, openable, summary};
use crate::{Report, Severity};

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    for fault in &report.unreadable {
        let file = property(&fault.path.display().to_string());
        out += &format!("::error file={file},line={}::{}\n", fault.line.max(1), data(&fault.problem));
    }
    // GitHub shows only the first few.
    for severity in [Severity::Error, Severity::Warning] {
        for (object, finding) in report.findings().filter(|(_, finding)| finding.severity == severity) {
            let (file, line, column) = openable(object, finding);
            let place = format!("file={},line={line},col={column},title={}", property(file), property(&finding.by));
            out += &format!("::{} {place}::{}\n", severity.as_str(), data(&in_full(object, finding)));
        }
    }
    for object in &report.objects {
        for effect in effects(object) {
            out += &format!("::notice file={},line={}::{}\n", property(&object.file), object.line, data(&effect));
        }
    }
    if !report.left_out.is_empty() {
        out += &format!("::notice title=left out::{}\n", data(&report.left_out.join("\n")));
    }
    out + &summary(report)
}

fn data(text: &str) -> String {
    indented(text, 0).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    printable(text).replace('%', "%25").replace(':', "%3A").replace(',', "%2C")
}
