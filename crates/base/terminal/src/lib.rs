//! How commands show things to people.
//!
//! Invariant: others' text can neither steer a terminal nor become markup.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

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
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}

/// With its lines kept, and all but the first indented, so that none passes for a line of ours.
pub fn indented(text: &str, indent: usize) -> String {
    let lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| printable(line.trim_end()));
    Vec::from_iter(lines).join(&format!("\n{:indent$}", ""))
}

/// For an element or an attribute of XML.
pub fn markup(text: &str) -> String {
    indented(text, 0).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[derive(Clone, Copy)]
pub enum Colour {
    Bold,
    Faint,
    Red,
    Green,
    Yellow,
    Blue,
}

impl Colour {
    fn style(self) -> Style {
        match self {
            Colour::Bold => Style::new().bold(),
            Colour::Faint => Style::new().dimmed(),
            Colour::Red => AnsiColor::Red.on_default(),
            Colour::Green => AnsiColor::Green.on_default(),
            Colour::Yellow => AnsiColor::Yellow.on_default(),
            Colour::Blue => AnsiColor::Blue.on_default(),
        }
    }
}

/// Whether the standard output takes colour. It is not stripped afterwards, since that would alter JSON too.
pub fn has_colour() -> bool {
    static CHOICE: LazyLock<ColorChoice> = LazyLock::new(|| AutoStream::choice(&std::io::stdout()));
    *CHOICE != ColorChoice::Never
}

/// For the standard output.
pub fn paint(colour: Colour, text: impl Display) -> String {
    let style = if has_colour() { colour.style() } else { Style::new() };
    format!("{style}{text}{style:#}")
}

/// How far long work has come, on the standard error. A terminal gets one line, which dropping this clears. A log gets
/// a line now and then.
pub struct Progress {
    bar: ProgressBar,
    logged_periods: AtomicU64,
}

impl Default for Progress {
    fn default() -> Progress {
        let style = ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        Progress { bar: ProgressBar::no_length().with_style(style), logged_periods: AtomicU64::new(0) }
    }
}

impl Progress {
    pub fn show(&self, text: impl Display) {
        const LOG_PERIOD_SECONDS: u64 = 5;
        let periods = self.bar.elapsed().as_secs() / LOG_PERIOD_SECONDS;
        if !self.bar.is_hidden() {
            self.bar.set_message(text.to_string());
        } else if self.logged_periods.fetch_max(periods, Ordering::Relaxed) < periods {
            eprintln!("{text}");
        }
    }
}

/// `1 object`, `2 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
