//! Tables for the terminal.

use std::io::{self, Write};

use wherry_terminal::{Colour, one_line, paint};

/// Cells beyond the headings are left out.
pub fn print(out: &mut dyn Write, headings: &[&str], rows: &[[String; 7]], allows_color: bool) -> io::Result<()> {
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
                "Pass" if allows_color => format!(" {}{padding} │", paint(Colour::Green, text)),
                "Fail" | "Error" if allows_color => format!(" {}{padding} │", paint(Colour::Red, text)),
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
