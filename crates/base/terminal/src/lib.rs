//! How commands show things to people.
//!
//! Invariant: others' text can neither steer a terminal nor become markup.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

/// Whether it moves the cursor, turns text around, or has no place in XML.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// With a space for each character that is not printable. For prose, where escapes would be in the way.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if text.contains(is_unsafe) { text.trim_end().replace(is_unsafe, " ").into() } else { text.into() }
}

/// On one line, with escapes.
pub fn printable(text: &str) -> String {
    text.chars().fold(String::new(), |mut out, character| {
        if is_unsafe(character) {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
        out
    })
}

/// With its lines kept, and all but the first indented, so that none passes for a line of ours.
pub fn indented(text: &str, indent: usize) -> String {
    let lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| printable(line.trim_end()));
    Vec::from_iter(lines).join(&format!("\n{:indent$}", ""))
}

/// For an element or an attribute of HTML or XML.
pub fn markup(text: &str) -> String {
    indented(text, 0).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[derive(Clone, Copy)]
pub enum Colour {
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
}

/// Only if the standard output is a terminal, and `NO_COLOR` is not set.
pub fn paint(colour: Colour, text: impl Display) -> String {
    match io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) {
        true => format!("\x1b[{}m{text}\x1b[0m", colour as u8),
        false => text.to_string(),
    }
}

/// Shows how far long work has come, on one line of a terminal. An empty text clears the line.
pub fn show_progress(text: impl Display) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{text}");
    }
}

/// `1 object`, `2 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
