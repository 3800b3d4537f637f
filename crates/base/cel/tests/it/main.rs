#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod admission;
mod language;
mod limits;
mod patterns;
mod rules;
mod sample;

use wherry_cel::{Env, Type};
use wherry_object::Value;

/// The result as JSON, or the error's message, with `object` bound as `dyn`.
fn answer(source: &str, object: &Value) -> String {
    match Env::for_stored_expressions().with_input("object", Type::Dyn).compile(source) {
        Ok(program) => match program.eval(&[object.into()]).result.and_then(|result| result.to_value()) {
            Ok(value) => value.to_string(),
            Err(error) => error.to_string(),
        },
        Err(error) => error.to_string(),
    }
}
