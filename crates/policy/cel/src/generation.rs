//! The entries of a GeneratingPolicy's `generate`.

use wherry_cel::Env;
use wherry_cel::library::Host;
use wherry_cel_admission::{Evaluator, Expression};
use wherry_object::{Value, value};

use crate::expressions::CONDITION;
use crate::template::Template;

pub(crate) enum Generation {
    /// Calls `generator.apply` itself.
    Expression(Expression),
    Template(Result<Template, String>),
}

impl Generation {
    pub fn compile(scope: &Env, entry: &Value) -> Generation {
        match &entry["template"] {
            Value::Null => Generation::Expression(Expression::compile(scope, entry["expression"].text(), CONDITION)),
            template => Generation::Template(Template::compile(scope, template)),
        }
    }

    /// `home` is the policy's namespace, which an object of a template gets if it names none.
    pub fn run<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>, host: &dyn Host, home: &str) -> Result<(), String> {
        let template = match self {
            Generation::Expression(expression) => return evaluator.run(expression).0.map(drop),
            Generation::Template(template) => template.as_ref()?,
        };
        let objects = template.render(evaluator);
        for object in objects.map_err(|cause| format!("failed to render generation template: {cause}"))? {
            let namespace = if object.namespace().is_empty() { home } else { object.namespace() };
            host.call("generator.Apply", &[namespace.into(), value!([&object])])?;
        }
        Ok(())
    }
}
