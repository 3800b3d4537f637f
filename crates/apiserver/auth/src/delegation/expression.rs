use wherry_cel::{Env, Program, Type, Val};
use wherry_config::Problem;
use wherry_object::Value;

/// CEL from a configuration file, over one input.
pub(crate) struct Expression {
    source: String,
    program: Program,
}

impl Expression {
    pub fn compile(field: &str, source: &str, (input, ty): (&str, Type)) -> Result<Expression, Problem> {
        let program = Env::for_stored_expressions().with_input(input, ty).compile(source);
        let program = program.map_err(|error| Problem::at(field, format_args!("compilation failed: {error}")))?;
        Ok(Expression { source: source.into(), program })
    }

    pub fn condition(field: &str, source: &str, input: (&str, Type)) -> Result<Expression, Problem> {
        let compiled = Expression::compile(field, source, input)?;
        match compiled.program.result_type() {
            Type::Bool | Type::Dyn => Ok(compiled),
            _ => Err(Problem::at(field, "must evaluate to bool")),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn evaluate(&self, input: &Value) -> Result<Value, String> {
        let result = self.program.eval(&[Val::from(input)]).result.and_then(|result| result.to_value());
        result.map_err(|error| format!("expression '{}' resulted in error: {error}", self.source))
    }

    pub fn holds(&self, input: &Value) -> Result<bool, String> {
        self.evaluate(input)?.as_bool().ok_or_else(|| format!("expression '{}' must return a boolean", self.source))
    }
}

/// An object type with these strings, `groups` and `extra`, and the `others`.
pub(crate) fn user_type(name: &str, strings: [&'static str; 2], others: Vec<(&'static str, Type)>) -> Type {
    let texts = Type::list(Type::String);
    let common = [("extra", Type::map(Type::String, texts.clone())), ("groups", texts)];
    Type::object(name, strings.map(|field| (field, Type::String)).into_iter().chain(common).chain(others))
}
