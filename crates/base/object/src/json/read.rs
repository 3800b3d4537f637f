use std::borrow::Cow;
use std::ops::Range;

use super::scan;
use crate::{Map, Str, Value};

/// How deep a user's document may nest. Everything that recurses over a tree relies on it.
pub const MAX_DEPTH: usize = 256;

/// A stored object nests deeper than its author wrote it, by what managed fields and envelopes add.
const MAX_STORED_DEPTH: usize = MAX_DEPTH + 32;

const MAX_DUPLICATES_NOTED: usize = 100;

/// Why a text is no JSON, in Go's words.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub offset: usize,
}

#[derive(Debug)]
pub struct Parsed {
    pub value: Value,
    /// The paths of keys that stood twice in an object. The later value is kept.
    pub duplicates: Vec<String>,
}

pub fn parse(input: &[u8]) -> Result<Value, SyntaxError> {
    parse_noting_duplicates(input).map(|parsed| parsed.value)
}

pub fn parse_noting_duplicates(input: &[u8]) -> Result<Parsed, SyntaxError> {
    parse_to_depth(input, MAX_DEPTH)
}

/// Parses what this server encoded.
pub fn parse_stored(input: &[u8]) -> Result<Value, SyntaxError> {
    parse_to_depth(input, MAX_STORED_DEPTH).map(|parsed| parsed.value)
}

fn parse_to_depth(input: &[u8], max_depth: usize) -> Result<Parsed, SyntaxError> {
    // Go replaces invalid UTF-8 and carries on.
    let text = str::from_utf8(input).map_or_else(|_| String::from_utf8_lossy(input), Cow::Borrowed);
    let mut parser = Parser {
        text: &text,
        at: 0,
        depth_left: max_depth,
        entries: Vec::with_capacity((input.len() / 8 + 1).min(64)),
        unescaped: String::new(),
        duplicates: Vec::new(),
    };
    parser.open_entry();
    parser.value().map_err(|error| *error)?;
    let (_, value) = parser.entries.pop().unwrap_or_default();
    if parser.skip_space().is_some() {
        return Err(*parser.unexpected("after top-level value"));
    }
    let duplicates = parser.duplicates.into_iter().map(|path| path.strip_prefix('.').unwrap_or(&path).into()).collect();
    Ok(Parsed { value, duplicates })
}

type Parse<T> = Result<T, Box<SyntaxError>>;

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth_left: usize,
    /// Members and items of the containers still open, so that each gets one allocation of its exact size.
    entries: Vec<(Str, Value)>,
    unescaped: String,
    /// Each grows at its front as the containers around it close.
    duplicates: Vec<String>,
}

impl Parser<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let found = self.peek().is_some_and(wanted);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn skip_space(&mut self) -> Option<u8> {
        loop {
            match self.peek() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other,
            }
        }
    }

    #[cold]
    fn unexpected(&self, context: &str) -> Box<SyntaxError> {
        let message = match self.peek() {
            None => "unexpected end of JSON input".into(),
            Some(b'"') => format!("invalid character '\"' {context}"),
            Some(byte) => format!("invalid character '{}' {context}", char::from(byte).escape_debug()),
        };
        Box::new(SyntaxError { message, offset: self.at })
    }

    /// Makes room for a member or an item, which [`Parser::value`] then fills.
    #[inline(always)]
    fn open_entry(&mut self) {
        self.entries.push(const { (Str::new_static(""), Value::Null) });
    }

    /// Values are made in their place. Returning them would copy them in pieces, and stall on each piece.
    /// What they replace owns nothing.
    #[inline(always)]
    fn fill(&mut self, value: Value) {
        if let Some((_, place)) = self.entries.last_mut() {
            std::mem::forget(std::mem::replace(place, value));
        }
    }

    #[inline(always)]
    fn fill_key(&mut self, key: Str) {
        if let Some((place, _)) = self.entries.last_mut() {
            std::mem::forget(std::mem::replace(place, key));
        }
    }

    #[inline(always)]
    fn value(&mut self) -> Parse<()> {
        match self.skip_space() {
            Some(b'"') => self.string(|parser, text| parser.fill(Value::String(text))),
            Some(b'{') if self.depth_left > 0 && self.text.as_bytes().get(self.at + 1) == Some(&b'}') => {
                self.at += 2;
                self.fill(Value::empty_map());
                Ok(())
            }
            first => self.other_value(first),
        }
    }

    fn other_value(&mut self, first: Option<u8>) -> Parse<()> {
        let scalar = match first {
            Some(open @ (b'{' | b'[')) => {
                self.depth_left =
                    self.depth_left.checked_sub(1).ok_or_else(|| self.unexpected("exceeded max depth"))?;
                self.at += 1;
                let outcome = if open == b'{' { self.object() } else { self.array() };
                self.depth_left += 1;
                return outcome;
            }
            Some(b't') => self.literal("true", Value::Bool(true)),
            Some(b'f') => self.literal("false", Value::Bool(false)),
            Some(b'n') => self.literal("null", Value::Null),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.unexpected("looking for beginning of value")),
        };
        scalar.map(|scalar| self.fill(scalar))
    }

    fn object(&mut self) -> Parse<()> {
        let first = self.entries.len();
        let mut has_more = !self.closes(b'}');
        while has_more {
            if self.skip_space() != Some(b'"') {
                return Err(self.unexpected("looking for beginning of object key string"));
            }
            self.open_entry();
            self.string(Parser::fill_key)?;
            if self.skip_space() != Some(b':') {
                return Err(self.unexpected("after object key"));
            }
            self.at += 1;
            let known = self.duplicates.len();
            self.value()?;
            if self.duplicates.len() > known {
                let key = self.entries.last().map(|(key, _)| key.clone()).unwrap_or_default();
                self.locate_duplicates(known, format_args!(".{key}"));
            }
            has_more = self.continues(b'}', "after object key:value pair")?;
        }
        let mut note = |key: &Str| {
            if self.duplicates.len() < MAX_DUPLICATES_NOTED {
                self.duplicates.push(format!(".{key}"));
            }
        };
        let map = Map::from_tail(&mut self.entries, first, &mut note);
        self.fill(Value::Map(map));
        Ok(())
    }

    fn array(&mut self) -> Parse<()> {
        let first = self.entries.len();
        let mut has_more = !self.closes(b']');
        while has_more {
            let known = self.duplicates.len();
            self.open_entry();
            self.value()?;
            if self.duplicates.len() > known {
                self.locate_duplicates(known, format_args!("[{}]", self.entries.len() - 1 - first));
            }
            has_more = self.continues(b']', "after array element")?;
        }
        let items = self.entries.drain(first..).map(|(_, item)| item).collect();
        self.fill(Value::List(items));
        Ok(())
    }

    fn closes(&mut self, bracket: u8) -> bool {
        self.skip_space();
        self.eat(|byte| byte == bracket)
    }

    #[cold]
    fn locate_duplicates(&mut self, known: usize, step: std::fmt::Arguments<'_>) {
        self.duplicates[known..].iter_mut().for_each(|path| *path = format!("{step}{path}"));
    }

    /// Takes the comma or the closing bracket behind a member.
    #[inline]
    fn continues(&mut self, close: u8, context: &str) -> Parse<bool> {
        match self.skip_space() {
            Some(byte) if byte == b',' || byte == close => {
                self.at += 1;
                Ok(byte == b',')
            }
            _ => Err(self.unexpected(context)),
        }
    }

    fn literal(&mut self, word: &str, value: Value) -> Parse<Value> {
        for expected in word.bytes() {
            if !self.eat(|byte| byte == expected) {
                return Err(self.unexpected(&format!("in literal {word} (expecting '{}')", char::from(expected))));
            }
        }
        Ok(value)
    }

    fn digits(&mut self, context: &str) -> Parse<()> {
        let start = self.at;
        while self.eat(|byte| byte.is_ascii_digit()) {}
        if self.at == start { Err(self.unexpected(context)) } else { Ok(()) }
    }

    fn number(&mut self) -> Parse<Value> {
        let start = self.at;
        self.eat(|byte| byte == b'-');
        if !self.eat(|byte| byte == b'0') {
            self.digits("in numeric literal")?;
        }
        if self.eat(|byte| byte == b'.') {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.eat(|byte| matches!(byte, b'e' | b'E')) {
            self.eat(|byte| matches!(byte, b'+' | b'-'));
            self.digits("in exponent of numeric literal")?;
        }
        let written = &self.text[start..self.at];
        if let Ok(whole) = written.parse() {
            return Ok(Value::Int(whole));
        }
        written.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float).ok_or_else(|| {
            let message = format!("json: cannot unmarshal number {written} into Go value of type float64");
            Box::new(SyntaxError { message, offset: start })
        })
    }

    /// Skips to the next quote, backslash or control character, and returns what it passed.
    #[inline(always)]
    fn plain_run(&mut self) -> Range<usize> {
        let start = self.at;
        self.at += scan::plain_length(&self.text.as_bytes()[start..]);
        start..self.at
    }

    #[inline(always)]
    fn string(&mut self, place: impl Fn(&mut Self, Str)) -> Parse<()> {
        self.at += 1;
        let run = self.plain_run();
        if self.peek() == Some(b'"')
            && let Some(text) = Str::short_within(self.text, run.clone())
        {
            self.at += 1;
            place(self, text);
            return Ok(());
        }
        self.other_string(run).map(|text| place(self, text))
    }

    #[inline(never)]
    fn other_string(&mut self, run: Range<usize>) -> Parse<Str> {
        if self.eat(|byte| byte == b'"') {
            return Ok(self.text[run].into());
        }
        let mut unescaped = std::mem::take(&mut self.unescaped);
        unescaped.clear();
        unescaped.push_str(&self.text[run]);
        while self.eat(|byte| byte == b'\\') {
            unescaped.push(self.escape()?);
            let run = self.plain_run();
            unescaped.push_str(&self.text[run]);
        }
        self.unescaped = unescaped;
        if self.eat(|byte| byte == b'"') {
            Ok(Str::new(&self.unescaped))
        } else {
            Err(self.unexpected("in string literal"))
        }
    }

    fn escape(&mut self) -> Parse<char> {
        let character = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.unexpected("in string escape code")),
        };
        self.at += 1;
        Ok(character)
    }

    /// Half a surrogate pair becomes U+FFFD, as in Go.
    fn unicode_escape(&mut self) -> Parse<char> {
        self.at += 1;
        let first = self.code_unit()?;
        if (0xD800..0xDC00).contains(&first) && self.text[self.at..].starts_with("\\u") {
            let resume = self.at;
            self.at += 2;
            if let Some(Ok(pair)) = char::decode_utf16([first, self.code_unit()?]).next() {
                return Ok(pair);
            }
            self.at = resume;
        }
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Parse<u16> {
        let mut unit = 0;
        for _ in 0..4 {
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            unit = unit << 4 | digit.ok_or_else(|| self.unexpected("in \\u hexadecimal character escape"))? as u16;
            self.at += 1;
        }
        Ok(unit)
    }
}
