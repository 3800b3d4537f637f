//! Go's formatting verbs, for the messages that clients match.

use std::fmt::{self, Display, Write};

/// Displays a string as `%q` does.
#[derive(Clone, Copy)]
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' => write!(out, "\\{character}")?,
                '\x07' => out.write_str("\\a")?,
                '\x08' => out.write_str("\\b")?,
                '\x0c' => out.write_str("\\f")?,
                '\n' => out.write_str("\\n")?,
                '\r' => out.write_str("\\r")?,
                '\t' => out.write_str("\\t")?,
                '\x0b' => out.write_str("\\v")?,
                '\0'..='\x1f' | '\x7f' => write!(out, "\\x{:02x}", u32::from(character))?,
                _ if is_printable(character) => out.write_char(character)?,
                '\0'..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(character))?,
                _ => write!(out, "\\U{:08x}", u32::from(character))?,
            }
        }
        out.write_char('"')
    }
}

/// Go's `unicode.IsPrint`.
pub fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Rust escapes the same categories, and also combining marks unless they follow a letter.
    String::from_iter(['a', character]).escape_debug().nth(1) == Some(character)
}

/// A float as `%v` prints it.
pub fn float(number: f64) -> String {
    if number.is_nan() {
        "NaN".into()
    } else if number.is_infinite() {
        if number > 0.0 { "+Inf" } else { "-Inf" }.into()
    } else if number == 0.0 || (1e-4..1e6).contains(&number.abs()) {
        number.to_string()
    } else {
        scientific(number, 2)
    }
}

/// The shortest digits that give `number` back, with a signed exponent of at least `width` digits.
pub(crate) fn scientific(number: f64, width: usize) -> String {
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
    format!("{digits}e{sign}{exponent:0>width$}")
}

/// Items as `%v` prints a slice: `[a b c]`.
pub fn slice<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", join(items, " "))
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut joined = String::new();
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(joined, "{}{item}", if index == 0 { "" } else { separator });
    }
    joined
}

/// Several errors as one message, each once: a lone one as it is, more as `[a, b]`.
pub fn aggregate<T: Display>(errors: impl IntoIterator<Item = T>) -> String {
    let mut seen = std::collections::HashSet::new();
    let mut messages: Vec<String> = errors.into_iter().map(|error| error.to_string()).collect();
    messages.retain(|message| seen.insert(message.clone()));
    if messages.len() > 1 { format!("[{}]", messages.join(", ")) } else { messages.pop().unwrap_or_default() }
}
