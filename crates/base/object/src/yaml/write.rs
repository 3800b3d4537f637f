use std::fmt::Write;

use super::scalar;
use crate::{Value, gofmt};

/// A scalar is folded at the first space beyond this column.
const WIDTH: usize = 80;
const MAX_SIMPLE_KEY: usize = 128;

/// Block style with sorted keys, as `kubectl get -o yaml` prints it.
pub fn to_string(value: &Value) -> String {
    let mut writer = Writer { out: String::new(), column: 0 };
    writer.node(value, if is_block(value) { 0 } else { 2 });
    writer.line(0);
    writer.out
}

fn is_block(value: &Value) -> bool {
    !value.items().is_empty() || !value.entries().is_empty()
}

/// Orders runs of digits by their value, and letters after everything else.
fn natural_key(key: &str) -> impl Iterator<Item = (u8, u64, usize)> {
    let mut characters = key.chars().peekable();
    std::iter::from_fn(move || {
        let first = characters.next()?;
        let Some(digit) = first.to_digit(10) else {
            return Some((if first.is_alphabetic() { 2 } else { 0 }, u32::from(first).into(), 0));
        };
        let (mut number, mut length) = (u64::from(digit), 1);
        while let Some(digit) = characters.next_if(char::is_ascii_digit).and_then(|next| next.to_digit(10)) {
            (number, length) = (number.saturating_mul(10).saturating_add(digit.into()), length + 1);
        }
        Some((1, number, length))
    })
}

fn needs_escape(character: char) -> bool {
    !matches!(character, ' '..='~' | '\u{a0}'..='\u{fffd}') || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether the text, unquoted, would read as YAML's punctuation.
fn has_indicator(text: &str) -> bool {
    text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    /// Moves to `indent` on a fresh line.
    fn line(&mut self, indent: usize) {
        if self.column > 0 {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes from the current position, and any further lines at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::String(text) => self.string(text, indent, WIDTH),
            Value::Float(number) => self.put(&gofmt::float(*number)),
            Value::List(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.line(indent);
                    }
                    self.put("- ");
                    self.node(item, indent + 2);
                }
            }
            Value::Map(map) if !map.is_empty() => {
                let mut entries = Vec::from_iter(map);
                entries.sort_by(|a, b| natural_key(a.0).cmp(natural_key(b.0)));
                for (index, (key, item)) in entries.into_iter().enumerate() {
                    if index > 0 {
                        self.line(indent);
                    }
                    self.entry(key, item, indent);
                }
            }
            other => self.put(&other.to_string()),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.contains('\n');
        if is_simple {
            self.string(key, indent, usize::MAX);
        } else {
            self.put("? ");
            self.string(key, indent + 2, WIDTH);
            self.line(indent);
        }
        self.put(":");
        if is_simple && is_block(value) {
            let indent = if value.as_list().is_some() { indent } else { indent + 2 };
            self.line(indent);
            self.node(value, indent);
        } else {
            self.put(" ");
            self.node(value, indent + 2);
        }
    }

    fn string(&mut self, text: &str, indent: usize, width: usize) {
        let is_multiline = text.contains('\n');
        let quote = if text.contains(|character| character != '\n' && needs_escape(character))
            || (is_multiline && (text.contains(" \n") || text.ends_with(' ')))
            || scalar::is_ambiguous(text)
        {
            "\""
        } else if is_multiline {
            return self.literal(text, indent);
        } else if has_indicator(text) {
            "'"
        } else {
            ""
        };
        self.put(quote);
        for (at, character) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            let may_fold = self.column > width && !before.is_empty() && !after.is_empty() && !before.ends_with(' ');
            match (character, quote) {
                (' ', _) if may_fold && !after.starts_with(' ') => self.line(indent),
                (' ', "\"") if may_fold => {
                    self.line(indent);
                    self.put("\\");
                }
                ('\'', "'") => self.put("''"),
                (_, "\"") if matches!(character, '"' | '\\') || needs_escape(character) => self.escape(character),
                _ => self.put(character.encode_utf8(&mut [0; 4])),
            }
        }
        self.put(quote);
    }

    fn escape(&mut self, character: char) {
        let start = self.out.len();
        let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\NLP".chars());
        let _ = match ({ named }.find(|(known, _)| *known == character), u32::from(character)) {
            (Some((_, letter)), _) => write!(self.out, "\\{letter}"),
            (None, code @ ..=0xff) => write!(self.out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(self.out, "\\u{code:04X}"),
            (None, code) => write!(self.out, "\\U{code:08X}"),
        };
        self.column += self.out.len() - start;
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        if !text.ends_with('\n') {
            self.put("-");
        } else if text == "\n" || text.ends_with("\n\n") {
            self.put("+");
        }
        for line in text.split_terminator('\n') {
            self.line(if line.is_empty() { 0 } else { indent });
            if line.is_empty() {
                self.out.push('\n');
            }
            self.put(line);
        }
    }
}
