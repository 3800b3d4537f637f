//! A string with `{{ variables }}` in it.

use std::fmt::Write;

use wherry_jmespath::Expression;
use wherry_object::{Str, Value};

use super::{Scope, Template};
use crate::Operation;
use crate::classic::{Fault, any_string};

/// How often the result of a substitution is searched for more variables.
const MAX_ROUNDS: usize = 16;
/// What compiling one byte of an expression costs.
const COMPILE_COST: usize = 64;

pub enum Piece<'a> {
    Literal(&'a str),
    /// Without braces and space. A leading `-` is still there.
    Variable(&'a str),
}

/// Of nested variables only the innermost are found. The braces of the others are literal.
pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut taken, mut from) = (Vec::new(), 0, 0);
    while let Some(start) = text[from..].find("{{").map(|at| from + at) {
        match variable_length(&text.as_bytes()[start..]).filter(|_| !text[..start].ends_with('\\')) {
            Some(length) => {
                pieces.extend((taken < start).then(|| Piece::Literal(&text[taken..start])));
                pieces.push(Piece::Variable(text[start + 2..start + length - 2].trim()));
                (taken, from) = (start + length, start + length);
            }
            None => from = start + 1,
        }
    }
    pieces.extend((taken < text.len()).then(|| Piece::Literal(&text[taken..])));
    pieces
}

/// A variable may hold single braces, one level deep.
fn variable_length(text: &[u8]) -> Option<usize> {
    let mut is_inside = false;
    for (at, byte) in text.iter().enumerate().skip(2) {
        match (byte, is_inside) {
            (b'{', true) => return None,
            (b'{', false) | (b'}', true) => is_inside = !is_inside,
            (b'}', false) => return (text.get(at + 1) == Some(&b'}')).then_some(at + 2),
            _ => {}
        }
    }
    None
}

struct Variable {
    source: Str,
    expression: Result<Expression, Fault>,
    /// If it differs: on a delete `request.object` means the old object.
    on_delete: Option<Result<Expression, Fault>>,
    /// Whether variables in its value are left alone.
    is_shallow: bool,
}

enum Part {
    Literal(Str),
    Variable(Box<Variable>),
}

pub struct Text {
    parts: Vec<Part>,
    /// Where it stands in its document, for messages.
    path: Str,
}

impl Text {
    /// None if there is no variable in it. `itself` gives what `{{ @ }}` stands for.
    pub fn compile(text: &str, path: &str, itself: &dyn Fn() -> String) -> Option<Text> {
        let compile = |source: &str| {
            Expression::compile(source).map_err(|cause| Fault::new(format!("incorrect query {source}: {cause}")))
        };
        let part = |piece| match piece {
            Piece::Literal(text) => Part::Literal(text.into()),
            Piece::Variable(written) => {
                let source = written.strip_prefix('-').unwrap_or(written).trim();
                let source = if source == "@" { itself().into() } else { Str::from(source) };
                let on_delete = (source.contains("request.object"))
                    .then(|| compile(&source.replace("request.object", "request.oldObject")));
                let is_shallow = written.starts_with('-');
                Part::Variable(Variable { expression: compile(&source), on_delete, source, is_shallow }.into())
            }
        };
        let parts: Vec<Part> = pieces(text).into_iter().map(part).collect();
        parts.iter().any(|part| matches!(part, Part::Variable(_))).then(|| Text { parts, path: path.into() })
    }

    /// A string that is one variable keeps the type of its value.
    pub fn render(&self, scope: &mut Scope<'_>, round: usize) -> Result<Value, Fault> {
        if round > MAX_ROUNDS {
            return Err(Fault::grave(format!("variables at path {} keep giving more variables", self.path)));
        }
        if let [Part::Variable(variable)] = &self.parts[..] {
            let value = self.resolve(variable, scope)?;
            let has_more = value.as_str().is_none() && any_string(&value, &mut |text| text.contains("{{"));
            if variable.is_shallow || !has_more {
                return Ok(value);
            }
            scope.budget().spend(value.to_string().len() * COMPILE_COST)?;
            return Template::compile_found(&value).render_round(scope, round + 1);
        }
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Variable(variable) => {
                    let start = text.len();
                    match self.resolve(variable, scope)? {
                        Value::String(found) => text.push_str(&found),
                        other => drop(write!(text, "{other}")),
                    }
                    if variable.is_shallow {
                        let escaped = text.split_off(start).replace("{{", "\\{{");
                        text.push_str(&escaped);
                    }
                }
            }
        }
        scope.budget().spend(text.len())?;
        if !text.contains("{{") {
            return Ok(text.into());
        }
        scope.budget().spend(text.len() * COMPILE_COST)?;
        match Text::compile(&text, &self.path, &|| "@".into()) {
            Some(again) => again.render(scope, round + 1),
            None => Ok(unescape(&text).into()),
        }
    }

    fn resolve(&self, variable: &Variable, scope: &mut Scope<'_>) -> Result<Value, Fault> {
        let for_delete = variable.on_delete.as_ref().filter(|_| scope.operation == Operation::Delete);
        let expression = for_delete.unwrap_or(&variable.expression).as_ref().map_err(Fault::clone);
        let found = expression.and_then(|expression| scope.query(expression));
        let value = found.map_err(|fault| {
            fault.during(format_args!("failed to resolve {} at path {}", variable.source, self.path))
        })?;
        scope.budget().spend_on(&value)?;
        Ok(value)
    }
}

pub fn unescape(text: &str) -> String {
    text.replace("\\{{", "{{")
}
