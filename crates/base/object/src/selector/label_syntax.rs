//! The text form of label selectors: `app=web,tier in (a,b),!legacy`.

use super::{LabelRequirement, Operator, SelectorError};
use crate::gofmt::Quoted;
use crate::{Str, names};

const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];
const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];

/// The text not yet read. A token is a slice of it, and the empty slice is the end.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn next(&mut self) -> &'a str {
        let text = self.0.trim_start_matches(SPACES);
        let length = if text.starts_with("==") || text.starts_with("!=") {
            2
        } else if text.starts_with(SYMBOLS) {
            1
        } else {
            text.find(|next| SYMBOLS.contains(&next) || SPACES.contains(&next)).unwrap_or(text.len())
        };
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        token
    }

    fn peek(&self) -> &'a str {
        Tokens(self.0).next()
    }

    fn is_at_term_end(&self) -> bool {
        matches!(self.peek(), "" | ",")
    }

    fn word(&mut self) -> Result<&'a str, SelectorError> {
        let token = self.next();
        if is_word(token) { Ok(token) } else { Err(unexpected(token, "identifier")) }
    }
}

fn is_word(token: &str) -> bool {
    !token.is_empty() && !token.starts_with(SYMBOLS)
}

fn unexpected(token: &str, expected: &str) -> SelectorError {
    SelectorError(format!("found '{token}', expected: {expected}"))
}

pub(super) fn parse(text: &str) -> Result<Vec<LabelRequirement>, SelectorError> {
    let mut tokens = Tokens(text);
    let mut requirements = Vec::new();
    if tokens.peek().is_empty() {
        return Ok(requirements);
    }
    let mut expected = "!, identifier, or 'end of string'";
    loop {
        if tokens.peek() != "!" && !is_word(tokens.peek()) {
            return Err(unexpected(tokens.peek(), expected));
        }
        let parsed = requirement(&mut tokens);
        requirements.push(parsed.map_err(|error| SelectorError(format!("unable to parse requirement: {error}")))?);
        match tokens.next() {
            "" => return Ok(requirements),
            "," => expected = "identifier after ','",
            other => return Err(unexpected(other, "',' or 'end of string'")),
        }
    }
}

fn requirement(tokens: &mut Tokens<'_>) -> Result<LabelRequirement, SelectorError> {
    let negated = tokens.peek() == "!";
    if negated {
        tokens.next();
    }
    let key = tokens.word()?;
    let problems = names::qualified_name(key);
    if !problems.is_empty() {
        return Err(SelectorError(format!("<nil>: Invalid value: {}: {}", Quoted(key), problems.join("; "))));
    }
    if negated || tokens.is_at_term_end() {
        let operator = if negated { Operator::DoesNotExist } else { Operator::Exists };
        return LabelRequirement::new(key.into(), operator, Vec::new());
    }
    let operator = match tokens.next() {
        "=" => Operator::Equals,
        "==" => Operator::DoubleEquals,
        "!=" => Operator::NotEquals,
        ">" => Operator::GreaterThan,
        "<" => Operator::LessThan,
        "in" => Operator::In,
        "notin" => Operator::NotIn,
        other => return Err(unexpected(other, "in, notin, =, ==, !=, gt, lt")),
    };
    let values = match operator {
        Operator::In | Operator::NotIn => value_set(tokens)?,
        _ if tokens.is_at_term_end() => vec![Str::default()],
        _ => vec![tokens.word()?.into()],
    };
    LabelRequirement::new(key.into(), operator, values)
}

/// A list in parentheses, where a gap between commas stands for the empty value.
fn value_set(tokens: &mut Tokens<'_>) -> Result<Vec<Str>, SelectorError> {
    let open = tokens.next();
    if open != "(" {
        return Err(SelectorError(format!("found '{open}' expected: '('")));
    }
    let mut values: Vec<Str> = Vec::new();
    loop {
        let value = if is_word(tokens.peek()) { tokens.next() } else { "" };
        values.push(value.into());
        match tokens.next() {
            "," => {}
            ")" => break,
            other if !value.is_empty() => return Err(unexpected(other, "',' or ')'")),
            other if values.len() == 1 => return Err(unexpected(other, "',', ')' or identifier")),
            other => return Err(unexpected(other, "',', or identifier")),
        }
    }
    values.sort_unstable();
    values.dedup();
    Ok(values)
}
