use super::Format;
use crate::{Checked, Finding, Report, Severity, SourceLine};

/// One refused object, with `text` wherever a user's words can be.
fn report(text: &str, line: usize, excerpt: &[(usize, &str)]) -> Report {
    let finding = Finding {
        severity: Severity::Error,
        line,
        by: text.into(),
        made: None,
        message: text.into(),
        remedy: Some(text.into()),
        excerpt: excerpt.iter().map(|&(number, text)| SourceLine { number, text: text.into() }).collect(),
    };
    let object = Checked {
        title: text.into(),
        file: text.into(),
        line: 1,
        template: Some(text.into()),
        findings: vec![finding],
        mutations: Vec::new(),
        generated: vec![text.into()],
    };
    Report { objects: vec![object], left_out: vec![text.into()] }
}

fn plain_text(report: &Report) -> String {
    anstream::adapter::strip_str(&Format::Text.render(report)).to_string()
}

#[test]
fn the_line_of_a_finding_is_underlined() {
    let text = plain_text(&report("a", 10, &[(9, "metadata:"), (10, "  name: é "), (11, "data: {}")]));
    assert!(text.starts_with("a:10: error: a is refused by a\n  a\n"), "{text}");
    assert!(text.contains("   9 | metadata:\n  10 |   name: é"), "{text}");
    assert!(text.contains("\n     |   ^^^^^^^\n  11 | data: {}\n"), "{text}");
}

#[test]
fn lines_keep_their_numbers_around_a_withheld_one() {
    let text = plain_text(&report("a", 4, &[(3, "above: 1"), (5, "below: 2")]));
    assert!(text.contains("3 | above: 1\n") && text.contains("5 | below: 2\n"), "{text}");
    assert!(!text.contains("4 |") && !text.contains('^'), "{text}");
}

#[test]
fn a_blank_line_can_be_the_marked_one() {
    let text = plain_text(&report("a", 2, &[(1, ""), (2, "  "), (3, "")]));
    assert!(text.contains("2 |"), "{text}");
}

#[test]
fn users_text_stays_text() {
    const HOSTILE: &str = "<img src=x>\x1b[2J\u{202e}";
    let report = report(HOSTILE, 1, &[(1, HOSTILE), (2, HOSTILE)]);
    for format in [Format::Text, Format::Html, Format::Junit] {
        let output = format.render(&report);
        assert!(
            output.contains("img src=x") && !output.contains("\x1b[2J") && !output.contains('\u{202e}'),
            "{output}"
        );
    }
    for format in [Format::Html, Format::Junit] {
        assert!(!format.render(&report).contains("<img"), "{}", format.name());
    }
}
