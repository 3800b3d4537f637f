//! Tables for the terminal.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use clap::ArgMatches;

/// Text from a file cannot move the cursor or fake a line of the report.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(is_unsafe) { text.trim_end().replace(is_unsafe, " ").into() } else { text.into() }
}

pub fn wants_color(matches: &ArgMatches) -> bool {
    !crate::is_on(matches, "remove-color") && io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

/// Cells beyond the headings are left out.
pub fn print(out: &mut dyn Write, headings: &[&str], rows: &[[String; 7]], has_color: bool) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().map(|row| one_line(&row[column]).chars().count()).fold(headings[column].len(), usize::max)
    };
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    let rule: String = widths.iter().map(|width| "─".repeat(width + 2) + "│").collect();
    let line = |cells: &mut dyn Iterator<Item = &str>| -> String {
        let cell = |(cell, width): (&str, &usize)| {
            let text = one_line(cell);
            let padding = " ".repeat(width - text.chars().count());
            match cell {
                "Pass" if has_color => format!(" \x1b[32m{text}\x1b[0m{padding} │"),
                "Fail" | "Error" if has_color => format!(" \x1b[31m{text}\x1b[0m{padding} │"),
                _ => format!(" {text}{padding} │"),
            }
        };
        cells.zip(&widths).map(cell).collect()
    };
    writeln!(out, "│{rule}\n│{}\n│{rule}", line(&mut headings.iter().copied()))?;
    rows.iter().try_for_each(|row| writeln!(out, "│{}", line(&mut row.iter().map(String::as_str))))?;
    writeln!(out, "│{rule}")
}

pub fn headings(is_detailed: bool) -> &'static [&'static str] {
    &["ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON", "MESSAGE"][..6 + usize::from(is_detailed)]
}
