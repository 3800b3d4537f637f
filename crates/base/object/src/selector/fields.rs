use std::fmt::{self, Display, Write};

use super::SelectorError;
use crate::{Str, gofmt};

const ESCAPED: [char; 3] = ['\\', ',', '='];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldRequirement {
    pub field: Str,
    pub value: Str,
    pub negated: bool,
}

impl Display for FieldRequirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.field, if self.negated { "!=" } else { "=" })?;
        for character in self.value.chars() {
            if ESCAPED.contains(&character) {
                out.write_char('\\')?;
            }
            out.write_char(character)?;
        }
        Ok(())
    }
}

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSelector(Vec<FieldRequirement>);

impl FieldSelector {
    pub fn parse(text: &str) -> Result<FieldSelector, SelectorError> {
        let mut is_escaped = false;
        let is_separator = |character| {
            let separates = character == ',' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            separates
        };
        let mut terms: Vec<&str> = text.split(is_separator).filter(|term| !term.is_empty()).collect();
        terms.sort_unstable();
        let mut requirements = Vec::with_capacity(terms.len());
        for term in terms {
            let Some((left, right)) = term.split_once('=') else {
                return Err(SelectorError(format!("invalid selector: '{text}'; can't understand '{term}'")));
            };
            let (field, value, negated) = match left.strip_suffix('!') {
                Some(field) => (field, right, true),
                None => (left, right.strip_prefix('=').unwrap_or(right), false),
            };
            // Upstream drops a term that is only an operator.
            if !field.is_empty() || !value.is_empty() {
                requirements.push(FieldRequirement { field: field.into(), value: unescape(value)?, negated });
            }
        }
        Ok(FieldSelector(requirements))
    }

    /// `read` gives the object's value for a field, and `""` if it has none.
    pub fn matches_with<S: AsRef<str>>(&self, read: impl Fn(&str) -> S) -> bool {
        self.0.iter().all(|wanted| (read(&wanted.field).as_ref() == wanted.value) != wanted.negated)
    }

    /// The one value that `field` must have, if the selector names one.
    pub fn exact_value(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|wanted| !wanted.negated && wanted.field == field).map(|wanted| wanted.value.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn requirements(&self) -> &[FieldRequirement] {
        &self.0
    }

    pub fn requirements_mut(&mut self) -> &mut Vec<FieldRequirement> {
        &mut self.0
    }
}

fn unescape(value: &str) -> Result<Str, SelectorError> {
    if !value.contains(ESCAPED) {
        return Ok(value.into());
    }
    let refuse = |cause: String| Err(SelectorError(format!("invalid field selector: {cause}")));
    let mut plain = String::new();
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some(next) if ESCAPED.contains(&next) => plain.push(next),
                next => return refuse(format!("invalid escape sequence: \\{}", String::from_iter(next))),
            },
            ',' | '=' => return refuse(format!("unescaped character in value: {}", u32::from(character))),
            _ => plain.push(character),
        }
    }
    Ok(plain.into())
}

impl FromIterator<FieldRequirement> for FieldSelector {
    fn from_iter<I: IntoIterator<Item = FieldRequirement>>(requirements: I) -> FieldSelector {
        FieldSelector(requirements.into_iter().collect())
    }
}

impl Display for FieldSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&gofmt::join(&self.0, ","))
    }
}
