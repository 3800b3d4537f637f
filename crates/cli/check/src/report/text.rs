use wherry_terminal::{Colour, indented, paint, printable};

use super::{effects, headline, summary};
use crate::{Checked, Finding, Report, Severity};

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    for object in &report.objects {
        out.extend(object.findings.iter().map(|finding| describe(object, finding)));
        if let listed @ [_, ..] = &effects(object)[..] {
            out += &format!(
                "{}:{}: {}\n",
                printable(&object.file),
                object.line,
                paint(Colour::Bold, printable(&object.title))
            );
            out.extend(listed.iter().map(|effect| format!("  {}\n", printable(effect))).chain(["\n".into()]));
        }
    }
    out.extend(report.left_out.iter().map(|it| format!("{} {}\n", paint(Colour::Yellow, "left out:"), printable(it))));
    out + &paint(if report.refused() > 0 { Colour::Red } else { Colour::Green }, summary(report))
}

fn describe(object: &Checked, finding: &Finding) -> String {
    let colour = if finding.severity == Severity::Error { Colour::Red } else { Colour::Yellow };
    let (severity, headline) =
        (paint(colour, finding.severity.as_str()), paint(Colour::Bold, printable(&headline(object, finding))));
    let mut out = format!(
        "{}:{}: {severity}: {headline}\n  {}\n",
        printable(&object.file),
        finding.line,
        indented(&finding.message, 4)
    );
    for (number, text) in &finding.excerpt {
        let gutter = if *number == finding.line {
            paint(colour, format!("> {number:5} |"))
        } else {
            paint(Colour::Faint, format!("  {number:5} |"))
        };
        out += &format!("  {gutter} {}\n", printable(text));
    }
    for (label, text) in [("template:", &object.template), ("remedy:", &finding.remedy)] {
        out.extend(text.iter().map(|text| format!("  {} {}\n", paint(Colour::Blue, label), printable(text))));
    }
    out + "\n"
}
