//! What the loops of validate, mutate and generate rules have in common.

use wherry_jmespath::Expression;
use wherry_object::{List, Str, Value};

use super::Fault;
use super::conditions::Conditions;
use super::variables::{Entry, Scope};

/// What setting up one turn of a loop costs.
const TURN_COST: usize = 512;

pub struct Loop {
    source: Str,
    list: Result<Expression, Fault>,
    context: Vec<Entry>,
    preconditions: Conditions,
}

impl Loop {
    pub fn compile(source: &Value) -> Loop {
        Loop {
            source: source["list"].text().into(),
            list: Expression::compile(source["list"].text()).map_err(Fault::from),
            context: Entry::compile_all(&source["context"]),
            preconditions: Conditions::compile(&source["preconditions"]),
        }
    }

    /// What is no list is one element.
    pub fn elements(&self, scope: &mut Scope<'_>) -> Result<List, Fault> {
        match self.list.as_ref().map_err(Fault::clone).and_then(|list| scope.query(list)) {
            Ok(Value::List(items)) => Ok(items),
            Ok(single) => Ok([single].into()),
            Err(fault) => Err(fault.during(format_args!("failed to evaluate list {}", self.source))),
        }
    }

    /// The scope for one element, unless it is null or its preconditions are not met.
    pub fn enter<'a>(
        &'a self,
        outer: &Scope<'a>,
        element: &Value,
        index: usize,
        nesting: usize,
    ) -> Result<Option<Scope<'a>>, Fault> {
        wherry_budget::checkpoint()?;
        outer.budget().spend(TURN_COST + 16 * self.context.len())?;
        if element.is_null() {
            return Ok(None);
        }
        let mut scope = outer.clone();
        scope.set_element(element, index, nesting);
        scope.declare(&self.context);
        Ok(self.preconditions.unmet(&mut scope)?.is_none().then_some(scope))
    }
}
