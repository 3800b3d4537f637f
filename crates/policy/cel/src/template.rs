//! The YAML of `generate[].template`, whose `(( … ))` hold CEL.

use wherry_cel::Env;
use wherry_cel_admission::{Evaluator, Expression};
use wherry_object::gofmt::Quoted;
use wherry_object::{Map, Str, Value, gofmt, yaml};

const OPENING: &str = "((";

pub(crate) struct Template(Vec<Node>);

enum Node {
    Fixed(Value),
    Map(Vec<(Str, Node)>),
    List(Vec<Node>),
    /// A placeholder that is a whole value, and may give any.
    Whole(Expression),
    /// Placeholders among text, each with what comes before it, and then the rest.
    Text(Vec<(String, Expression)>, String),
}

/// The text before it, and its expression.
type Placeholder<'t> = (String, &'t str);

/// Also gives the text after the last. `\((` is a plain `((`.
fn split(text: &str) -> Result<(Vec<Placeholder<'_>>, String), String> {
    let mut placeholders = Vec::new();
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(OPENING) {
        if let Some(before) = before.strip_suffix('\\') {
            plain.extend([before, OPENING]);
            rest = after;
            continue;
        }
        let end = closing(after)?;
        let expression = after[..end].trim();
        if expression.is_empty() {
            return Err("empty placeholder".into());
        }
        placeholders.push((std::mem::take(&mut plain) + before, expression));
        rest = &after[end + 2..];
    }
    Ok((placeholders, plain + rest))
}

/// Where the `))` is that stands outside of the expression's own parentheses and strings.
fn closing(text: &str) -> Result<usize, &'static str> {
    let mut depth = 0_usize;
    let mut quote = None;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') if depth > 0 => depth -= 1,
            (None, b')') if text[at..].starts_with("))") => return Ok(at),
            (None, b')') => return Err("unbalanced parenthesis in placeholder"),
            _ => {}
        }
    }
    Err("unterminated placeholder: missing closing '))'")
}

fn within(field: impl std::fmt::Display) -> impl FnOnce(String) -> String {
    move |cause| format!("{field}: {cause}")
}

impl Node {
    fn compile(scope: &Env, value: &Value) -> Result<Node, String> {
        wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
        match value {
            Value::Map(members) => {
                let member = |(key, member): (&Str, &Value)| {
                    let key = match split(key) {
                        Ok((placeholders, plain)) if placeholders.is_empty() => Str::from(plain),
                        _ => return Err(format!("{key}: placeholders are not supported in mapping keys")),
                    };
                    let node = Node::compile(scope, member).map_err(within(&key))?;
                    Ok((key, node))
                };
                members.iter().map(member).collect::<Result<_, _>>().map(Node::Map)
            }
            Value::List(_) => {
                let item = |(index, item)| Node::compile(scope, item).map_err(within(format!("item {index}")));
                value.items().iter().enumerate().map(item).collect::<Result<_, _>>().map(Node::List)
            }
            Value::String(text) => Node::of_text(scope, text),
            _ => Ok(Node::Fixed(value.clone())),
        }
    }

    fn of_text(scope: &Env, text: &str) -> Result<Node, String> {
        let (placeholders, rest) = split(text)?;
        let mut parts = Vec::new();
        for (before, source) in placeholders {
            wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
            let expression = Expression::compile(scope, source, &[]);
            if let Err(cause) = &expression.program {
                return Err(format!("invalid placeholder expression {}: {cause}", Quoted(source)));
            }
            parts.push((before, expression));
        }
        Ok(match parts.as_slice() {
            [] => Node::Fixed(rest.into()),
            [(before, _)] if before.is_empty() && rest.is_empty() => Node::Whole(parts.remove(0).1),
            _ => Node::Text(parts, rest),
        })
    }

    fn render<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<Value, String> {
        match self {
            Node::Fixed(value) => Ok(value.clone()),
            Node::Map(members) => {
                let rendered =
                    members.iter().map(|(key, it)| Ok((key.clone(), it.render(evaluator).map_err(within(key))?)));
                rendered.collect::<Result<Map, String>>().map(Value::Map)
            }
            Node::List(items) => items.iter().map(|item| item.render(evaluator)).collect(),
            Node::Whole(expression) => evaluate(evaluator, expression),
            Node::Text(parts, rest) => {
                let mut text = String::new();
                for (before, expression) in parts {
                    text += before;
                    match evaluate(evaluator, expression)? {
                        Value::String(part) => text += &part,
                        Value::Float(number) => text += &gofmt::float(number),
                        scalar @ (Value::Bool(_) | Value::Int(_)) => text += &scalar.to_string(),
                        _ => {
                            let source = Quoted(&expression.source);
                            return Err(format!("placeholder {source} embedded in a string must evaluate to a scalar"));
                        }
                    }
                }
                Ok((text + rest).into())
            }
        }
    }
}

fn evaluate<'e>(evaluator: &Evaluator<'_, '_, 'e>, expression: &'e Expression) -> Result<Value, String> {
    wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
    let result = evaluator.run(expression).0.and_then(|result| result.to_value().map_err(|cause| cause.to_string()));
    result.map_err(|cause| format!("failed to evaluate placeholder {}: {cause}", Quoted(&expression.source)))
}

fn documents(template: &Value) -> Result<Vec<Value>, String> {
    let parsed = yaml::parse_all(template["value"].text().as_bytes());
    let parsed = parsed.map_err(|cause| format!("failed to parse YAML: {cause}"))?;
    if let Some(faulty) = parsed.iter().find(|document| !document.duplicates.is_empty()) {
        return Err(yaml::strict_message(&faulty.duplicates));
    }
    Ok(parsed.into_iter().map(|document| document.value).filter(|document| !document.is_null()).collect())
}

fn interpolates(template: &Value) -> bool {
    template["interpolate"] == "cel"
}

/// Calls `visit` with the expression of each placeholder that can be found.
pub(crate) fn visit_expressions(template: &Value, visit: &mut dyn FnMut(&str)) {
    fn walk(value: &Value, visit: &mut dyn FnMut(&str)) {
        for (_, expression) in split(value.text()).unwrap_or_default().0 {
            visit(expression);
        }
        for member in value.items().iter().chain(value.entries().values()) {
            walk(member, visit);
        }
    }
    if interpolates(template) {
        walk(&documents(template).unwrap_or_default().into(), visit);
    }
}

impl Template {
    pub fn compile(scope: &Env, template: &Value) -> Result<Template, String> {
        let mut nodes = Vec::new();
        for (number, document) in (1..).zip(documents(template)?) {
            let node = if interpolates(template) { Node::compile(scope, &document) } else { Ok(Node::Fixed(document)) };
            match node.map_err(within(format!("document {number}")))? {
                node @ (Node::Map(_) | Node::Whole(_) | Node::Fixed(Value::Map(_))) => nodes.push(node),
                _ => return Err(format!("document {number} must be a mapping describing a resource")),
            }
        }
        if nodes.is_empty() {
            return Err("template must contain at least one YAML document".into());
        }
        Ok(Template(nodes))
    }

    /// An object for each document.
    pub fn render<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<Vec<Value>, String> {
        let render = |(number, node): (usize, &'e Node)| match node.render(evaluator) {
            Ok(object @ Value::Map(_)) => Ok(object),
            Ok(_) => Err(format!("document {number}: expected a mapping describing a resource")),
            Err(cause) => Err(format!("document {number}: {cause}")),
        };
        (1..).zip(&self.0).map(render).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_placeholder_ends_outside_of_its_own_parentheses_and_strings() {
        let (placeholders, rest) = split(r"a\((b((f(g(x))))-(( ':))\'' ))é").unwrap();
        assert_eq!(placeholders, [("a((b".into(), "f(g(x))"), ("-".into(), r"':))\''")]);
        assert_eq!(rest, "é");
    }

    #[test]
    fn a_malformed_placeholder_is_refused() {
        for text in ["(( ))", "(( a ) b ))", "(( a", "(( 'a ))", r"(( '\"] {
            assert!(split(text).is_err(), "{text}");
        }
    }
}
