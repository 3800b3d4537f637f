//! The functions, and the checks of their arguments.

mod arithmetic;
mod certificate;
mod encoding;
mod layout;
mod random;
mod standard;
mod text;
mod time;
mod versions;

use std::borrow::Cow;
use std::fmt::Display;

pub use certificate::decode_certificate;
pub use text::clean_path;
use wherry_object::Value;

use crate::budget::STEP;
use crate::parser::Node;
use crate::{Error, Surroundings};

type Answer = Result<Value, Error>;

#[derive(Debug)]
pub struct Function {
    name: &'static str,
    /// Per argument the letters of its types: String, Number, Array, Object, `&` or any (`*`).
    /// `...` repeats the last.
    parameters: &'static [&'static str],
    body: fn(&Call<'_>) -> Answer,
}

const fn function(name: &'static str, parameters: &'static [&'static str], body: fn(&Call<'_>) -> Answer) -> Function {
    Function { name, parameters, body }
}

pub fn find(name: &str) -> Option<&'static Function> {
    let families = [standard::FUNCTIONS, text::FUNCTIONS, arithmetic::FUNCTIONS, encoding::FUNCTIONS, time::FUNCTIONS];
    families.into_iter().flatten().find(|function| function.name == name)
}

/// Calls a function by name, for other languages that offer the same one.
pub fn call(name: &str, arguments: &[Value], surroundings: Surroundings<'_>) -> Answer {
    let function = find(name).ok_or_else(|| Error::Function(format!("unknown function: {name}")))?;
    let nodes: Vec<Node> = arguments.iter().cloned().map(Node::Literal).collect();
    function.apply(&surroundings, &nodes, Value::null())
}

/// JSON knows one type of number, so a whole one becomes an integer.
pub fn number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e18 { Value::Int(number as i64) } else { Value::Float(number) }
}

impl Function {
    pub fn apply(&self, surroundings: &Surroundings<'_>, nodes: &[Node], data: &Value) -> Answer {
        let (parameters, repeats) =
            self.parameters.strip_suffix(&["..."]).map_or((self.parameters, false), |p| (p, true));
        if nodes.len() < parameters.len() || nodes.len() > parameters.len() && !repeats && !parameters.is_empty() {
            return Err(Error::Function("incorrect number of args".into()));
        }
        let values = nodes.iter().map(|node| surroundings.lenient(node, data)).collect::<Result<Vec<_>, _>>()?;
        for ((node, value), types) in nodes.iter().zip(&values).zip(parameters.iter().cycle()) {
            let letter = match (node, &**value) {
                (Node::Reference(_), _) => '&',
                (_, Value::String(_)) => 's',
                (_, Value::Int(_) | Value::Float(_)) => 'n',
                (_, Value::List(_)) => 'a',
                (_, Value::Map(_)) => 'o',
                _ => '*',
            };
            if *types != "*" && !types.contains(letter) {
                return Err(wrong_type(value, types));
            }
            surroundings.budget.spend(value.text().len() + STEP * (value.items().len() + value.entries().len()))?;
        }
        let answer = (self.body)(&Call { name: self.name, nodes, values: &values, surroundings })?;
        surroundings.budget.spend(answer.text().len() + STEP * answer.items().len())?;
        Ok(answer)
    }
}

fn wrong_type(value: &Value, types: &str) -> Error {
    let names = [('s', "string"), ('n', "number"), ('a', "array"), ('o', "object"), ('&', "expref")];
    let expected: Vec<&str> =
        names.iter().filter(|(letter, _)| types.contains(*letter)).map(|(_, name)| *name).collect();
    // The value may come from a Secret, so only its type is shown.
    let shown = if value.is_null() { "<nil>" } else { value.type_name() };
    let message = format!("Invalid type for: {shown}, expected: []jmespath.JpType{{\"{}\"}}", expected.join("\", \""));
    if value.is_null() { Error::NullArgument(message) } else { Error::Function(message) }
}

/// A call whose arguments have the number and the types that the function asked for.
pub struct Call<'a> {
    name: &'static str,
    nodes: &'a [Node],
    values: &'a [Cow<'a, Value>],
    surroundings: &'a Surroundings<'a>,
}

impl Call<'_> {
    fn value(&self, index: usize) -> &Value {
        self.values.get(index).map_or(Value::null(), |value| value)
    }

    fn text(&self, index: usize) -> &str {
        self.value(index).text()
    }

    fn float(&self, index: usize) -> f64 {
        self.value(index).as_float().unwrap_or_default()
    }

    fn items(&self, index: usize) -> &[Value] {
        self.value(index).items()
    }

    /// A string as it is, and a number or boolean written out.
    fn printed(&self, index: usize) -> Cow<'_, str> {
        self.value(index).as_str().map_or_else(|| self.value(index).to_string().into(), Cow::Borrowed)
    }

    /// The `&expression` at `reference` on each item of the array at `array`.
    fn mapped(&self, reference: usize, array: usize) -> Result<Vec<Value>, Error> {
        let Some(Node::Reference(node)) = self.nodes.get(reference) else { return Err(self.error("no expression")) };
        self.items(array).iter().map(|item| self.surroundings.copy(node, item)).collect()
    }

    fn spend(&self, bytes: usize) -> Result<(), Error> {
        self.surroundings.budget.spend(bytes)
    }

    /// For a function that may go over its first text for each byte of its second.
    fn spend_on_pairs(&self) -> Result<(), Error> {
        self.spend(self.text(0).len().saturating_mul(self.text(1).len()) / STEP)
    }

    /// Spends the work that a result took, even if it is a failure.
    fn paid<T>(&self, (result, work): (Result<T, impl Display>, usize)) -> Result<T, Error> {
        self.spend(work).and_then(|()| result.map_err(|cause| self.error(cause)))
    }

    fn finite(&self, result: f64) -> Answer {
        if result.is_finite() { Ok(number(result)) } else { Err(self.error("the result is no number")) }
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::Function(format!("JMESPath function '{}': {cause}", self.name))
    }
}
