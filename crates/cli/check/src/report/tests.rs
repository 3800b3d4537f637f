use wherry_manifests::Fault;

use super::Format;
use crate::{Checked, Finding, Report, Severity, SourceLine};

/// One refused object, with `text` wherever a user's words can be.
fn report(text: &str, line: usize, excerpt: &[(usize, &str)]) -> Report {
    let source_line =
        |&(number, text): &(usize, &str)| SourceLine { number, text: text.into(), mark: (number == line).then_some(1) };
    let finding = Finding {
        severity: Severity::Error,
        file: text.into(),
        line,
        column: 1,
        field: text.into(),
        by: text.into(),
        made: None,
        message: text.into(),
        cause: text.into(),
        remedy: Some(text.into()),
        excerpt: excerpt.iter().map(source_line).collect(),
        is_rendered: false,
    };
    let object = Checked {
        title: text.into(),
        file: text.into(),
        line: 1,
        template: Some(text.into()),
        unit: Some(text.into()),
        findings: vec![finding],
        generated: vec![text.into()],
        ..Checked::default()
    };
    let unreadable = vec![Fault { path: text.into(), line: 1, problem: text.into() }];
    Report {
        objects: vec![object],
        left_out: vec![text.into()],
        unreadable,
        inputs: vec![text.into()],
        ..Report::default()
    }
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
    for format in [Format::Text, Format::Html, Format::Junit, Format::Github] {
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

#[test]
fn users_text_cannot_become_a_workflow_command() {
    let output = Format::Github.render(&report("a,b::c%0A\n::stop-commands::d", 1, &[]));
    assert!(output.lines().all(|line| !line.starts_with("::stop")), "{output}");
    assert!(output.contains("::error file=a%2Cb%3A%3Ac%250A\\n%3A%3Astop-commands%3A%3Ad,line=1,col=1,"), "{output}");
}
