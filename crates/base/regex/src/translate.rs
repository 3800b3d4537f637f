//! Checks a pattern as Go does, and spells it so that the `regex` crate reads the same meaning.
//!
//! In Go `\d`, `\s`, `\w` and `\b` know only ASCII, a brace that opens no count is literal,
//! and classes neither nest nor have operators.

use std::collections::HashSet;
use std::fmt::Write;

use super::RegexError;

pub(super) const MAX_NESTING: usize = 100;
const MAX_REPEAT: u32 = 1000;
/// Bounds the parsed form, which the engine builds before it applies its own limit.
const MAX_WEIGHT: usize = 256 << 10;
const UNICODE_CLASS_WEIGHT: usize = 256;
/// To ignore case, the engine visits each character of a class.
const FOLDED_PER_WEIGHT: u32 = 512;
const POSIX_CLASSES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";

type Translated<T = ()> = Result<T, RegexError>;

fn refuse<T>(problem: &'static str, culprit: &str) -> Translated<T> {
    Err(RegexError { problem, culprit: culprit.into() })
}

/// Also gives the weight: the pattern's length, and more for what is slow to read.
pub(super) fn translate(pattern: &str) -> Translated<(String, usize)> {
    let (out, names) = Default::default();
    let mut translator =
        Translator { rest: pattern, out, names, groups: vec![1], atom: None, weight: pattern.len(), may_fold: false };
    while !translator.rest.is_empty() {
        translator.item()?;
        match translator.groups.len() {
            0 => return refuse("unexpected )", pattern),
            MAX_NESTING.. => return refuse("expression nests too deeply", pattern),
            _ if translator.weight > MAX_WEIGHT => return refuse("expression too large", pattern),
            _ => {}
        }
    }
    if translator.groups.len() > 1 {
        refuse("missing closing )", pattern)
    } else {
        Ok((translator.out, translator.weight))
    }
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
    names: HashSet<&'p str>,
    /// For each open group, the most copies that counted repeats make of anything in it.
    groups: Vec<u32>,
    /// The same for what a repeat would apply to now, if anything.
    atom: Option<u32>,
    weight: usize,
    /// Whether `(?i)` has been seen.
    may_fold: bool,
}

/// A repetition operator's length, and its bounds. Without a count they are 1.
fn repetition(text: &str) -> Option<(usize, u32, u32)> {
    if text.starts_with(['*', '+', '?']) {
        return Some((1, 1, 1));
    }
    let after = text.strip_prefix('{')?;
    let counts = &after[..after.find(|next: char| next != ',' && !next.is_ascii_digit())?];
    let number = |digits: &str| {
        let is_number =
            digits == "0" || (digits.starts_with(|first| ('1'..='9').contains(&first)) && !digits.contains(','));
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (min, max) = counts.split_once(',').unwrap_or((counts, ""));
    after[counts.len()..].starts_with('}').then_some((
        counts.len() + 2,
        number(min)?,
        number(if max.is_empty() { min } else { max })?,
    ))
}

impl<'p> Translator<'p> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// What has been read since the rest was `start`.
    fn since(&self, start: &'p str) -> &'p str {
        &start[..start.len() - self.rest.len()]
    }

    fn item(&mut self) -> Translated {
        if let Some(operator) = repetition(self.rest) {
            return self.repeat(operator);
        }
        let before = self.atom.replace(1);
        if self.rest.starts_with('(') {
            self.atom = None;
            self.group()?;
        } else if self.rest.starts_with('[') {
            self.class()?;
        } else if self.eat(")") {
            self.atom = self.groups.pop();
            self.note_copies();
            self.out.push(')');
        } else if self.eat("\\Q") {
            let (quoted, rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            self.out.push_str(&regex::escape(quoted));
            self.atom = if quoted.is_empty() { before } else { self.atom };
        } else if let Some(mark) =
            ["|", ".", "^", "$", "\\A", "\\z", "\\b", "\\B"].into_iter().find(|mark| self.eat(mark))
        {
            self.atom = self.atom.filter(|_| mark != "|");
            self.out.extend(if mark.ends_with(['b', 'B']) { ["(?-u:", mark, ")"] } else { [mark, "", ""] });
        } else if !self.named_class()? {
            let code = self.character()?;
            match char::from_u32(code).filter(char::is_ascii_alphanumeric) {
                Some(plain) => self.out.push(plain),
                None => self.range(code, code),
            }
        }
        Ok(())
    }

    fn note_copies(&mut self) {
        if let Some(most) = self.groups.last_mut() {
            *most = self.atom.unwrap_or(1).max(*most);
        }
    }

    fn repeat(&mut self, (length, min, max): (usize, u32, u32)) -> Translated {
        let start = self.rest;
        self.rest = &start[length..];
        if min > max || max > MAX_REPEAT {
            return refuse("invalid repeat count", self.since(start));
        }
        self.eat("?");
        let Some(copies) = self.atom.map(|copies| copies * max) else {
            return refuse("missing argument to repetition operator", self.since(start));
        };
        if copies > MAX_REPEAT {
            return refuse("invalid repeat count", self.since(start));
        }
        if let Some((length, ..)) = repetition(self.rest) {
            self.rest = &self.rest[length..];
            self.eat("?");
            return refuse("invalid nested repetition operator", self.since(start));
        }
        self.atom = Some(copies);
        self.note_copies();
        self.out.push_str(self.since(start));
        Ok(())
    }

    fn group(&mut self) -> Translated {
        let start = self.rest;
        if self.eat("(?P<") || self.eat("(?<") {
            let Some((name, rest)) = self.rest.split_once('>') else { return refuse("invalid named capture", start) };
            self.rest = rest;
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return refuse("invalid named capture", self.since(start));
            }
            let is_usable = !name.starts_with(|first: char| first.is_ascii_digit()) && self.names.insert(name);
            self.out.push_str(if is_usable { self.since(start) } else { "(" });
        } else if self.eat("(?") {
            return self.flags(start);
        } else {
            self.out.extend(self.rest.chars().next());
            self.next();
        }
        self.groups.push(1);
        Ok(())
    }

    /// `(?i)` or `(?i-s:`, from behind the question mark.
    fn flags(&mut self, start: &'p str) -> Translated {
        let letters = |text: &'p str| text.split_at(text.find(|next| !"imsU".contains(next)).unwrap_or(text.len()));
        let (set, rest) = letters(self.rest);
        let cleared = rest.strip_prefix('-').map(letters);
        self.rest = cleared.map_or(rest, |(_, rest)| rest);
        let cleared = cleared.map(|(cleared, _)| cleared);
        let Some(end @ (':' | ')')) = self.next().filter(|_| cleared != Some("")) else {
            return refuse("invalid or unsupported Perl syntax", self.since(start));
        };
        let off = || "imsU".chars().filter(|flag| cleared.is_some_and(|cleared| cleared.contains(*flag)));
        let on = "imsU".chars().filter(|flag| set.contains(*flag) && !off().any(|other| other == *flag));
        self.may_fold |= set.contains('i');
        // `u` is on already, and keeps the list from being empty.
        self.out.extend("(?u".chars().chain(on).chain(cleared.map(|_| '-')).chain(off()).chain([end]));
        self.groups.extend((end == ':').then_some(1));
        Ok(())
    }

    fn class(&mut self) -> Translated {
        let start = self.rest;
        self.next();
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            let item = self.rest;
            if item.is_empty() {
                return refuse("missing closing ]", start);
            } else if let Some((name, rest)) = item.strip_prefix("[:").and_then(posix_name) {
                self.rest = rest;
                if !POSIX_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return refuse("invalid character class range", self.since(item));
                }
                self.out.push_str(self.since(item));
            } else if !self.named_class()? {
                let low = self.character()?;
                let is_range = self.rest.len() > 1 && !self.rest.starts_with("-]") && self.eat("-");
                let high = if is_range { self.character()? } else { low };
                if high < low {
                    return refuse("invalid character class range", self.since(item));
                }
                self.weigh_folding(high - low);
                self.range(low, high);
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn weigh_folding(&mut self, characters: u32) {
        self.weight += if self.may_fold { (characters / FOLDED_PER_WEIGHT) as usize } else { 0 };
    }

    /// Writes one character, or a range inside a class. Surrogates match nothing.
    fn range(&mut self, low: u32, high: u32) {
        let is_surrogate = |code| char::from_u32(code).is_none();
        let (low, high) =
            (if is_surrogate(low) { 0xe000 } else { low }, if is_surrogate(high) { 0xd7ff } else { high });
        let _ = match low.cmp(&high) {
            std::cmp::Ordering::Less => write!(self.out, "\\x{{{low:x}}}-\\x{{{high:x}}}"),
            std::cmp::Ordering::Equal => write!(self.out, "\\x{{{low:x}}}"),
            std::cmp::Ordering::Greater => write!(self.out, "[a&&b]"),
        };
    }

    /// Takes `\d`, `\p{Greek}` or the like, if one is next.
    fn named_class(&mut self) -> Translated<bool> {
        let start = self.rest;
        let [b'\\', letter @ (b'd' | b'D' | b's' | b'S' | b'w' | b'W' | b'p' | b'P'), ..] = *start.as_bytes() else {
            return Ok(false);
        };
        self.rest = &start[2..];
        let mut is_negated = letter.is_ascii_uppercase();
        if is_negated || letter == b'p' {
            self.weigh_folding(char::MAX.into());
        }
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9".into(),
            b's' => "\\t\\n\\f\\r ".into(),
            b'w' => "0-9A-Za-z_".into(),
            _ => {
                let name;
                (name, self.rest) = match self.rest.strip_prefix('{') {
                    Some(braced) => braced.split_once('}').unwrap_or_default(),
                    None => self.rest.split_at(self.rest.ceil_char_boundary(1)),
                };
                is_negated ^= name.starts_with('^');
                self.weight += UNICODE_CLASS_WEIGHT;
                let known = unicode_class(name.strip_prefix('^').unwrap_or(name));
                known.map_or_else(|| refuse("invalid character class range", self.since(start)), Ok)?
            }
        };
        self.out.extend([if is_negated { "[^" } else { "[" }, &members, "]"]);
        Ok(true)
    }

    /// The code of the next character, plain or escaped.
    fn character(&mut self) -> Translated<u32> {
        let start = self.rest;
        let is_octal = |text: &str| text.starts_with(|next: char| next.is_digit(8));
        let code = match (self.eat("\\"), self.next()) {
            (_, None) => return refuse("trailing backslash at end of expression", ""),
            (false, Some(plain)) => Some(plain.into()),
            (true, Some(first @ '0'..='7')) if first == '0' || is_octal(self.rest) => {
                self.rest = &self.rest[self.rest.chars().take(2).take_while(|next| next.is_digit(8)).count()..];
                u32::from_str_radix(&self.since(start)[1..], 8).ok()
            }
            (true, Some('x')) => self.hexadecimal(),
            (true, Some(mark)) if mark.is_ascii() && !mark.is_ascii_alphanumeric() => Some(mark.into()),
            (true, Some(letter)) => "afnrtv".find(letter).map(|at| b"\x07\x0c\n\r\t\x0b"[at].into()),
        };
        code.map_or_else(|| refuse("invalid escape sequence", self.since(start)), Ok)
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        if !self.eat("{") {
            let (high, low) = (self.next()?, self.next()?);
            return Some(high.to_digit(16)? * 16 + low.to_digit(16)?);
        }
        let mut code = self.next()?.to_digit(16)?;
        while !self.eat("}") {
            code = Some(code * 16 + self.next()?.to_digit(16)?).filter(|code| *code <= char::MAX.into())?;
        }
        Some(code)
    }
}

/// The name in `[:alpha:]`, and what follows. No name is long, so the search is short.
fn posix_name(text: &str) -> Option<(&str, &str)> {
    let end = text[..text.floor_char_boundary(64)].find(":]")?;
    Some((&text[..end], &text[end + 2..]))
}

/// Go knows general categories by their short names, scripts, and `Any`.
fn unicode_class(name: &str) -> Option<String> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let property = if (name.len() <= 2 && name != "Yi") || name == "Any" { "gc" } else { "sc" };
    Some(format!("\\p{{{property}={name}}}")).filter(|class| is_plain && regex_syntax::parse(class).is_ok())
}
