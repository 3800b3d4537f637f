//! CEL admission over a plain request: which requests a policy is about, what it finds, and how it changes them.
//! Knows no store, registry or plugin, so servers and command-line tools evaluate with the same code.
//!
//! Invariant: compiling never fails. A faulty expression fails each time that it is evaluated.
//! Invariant: only a failure policy of `Ignore` hides a check that could not be made.

mod binding;
mod expressions;
mod head;
mod matching;
mod mutating;
mod scope;
mod validating;

pub use binding::{Binding, NO_PARAMS, ParamRef};
pub use expressions::{Evaluator, Expression, Inputs, MatchConditions, OutOfBudget};
pub use head::{Head, compile_variables};
pub use matching::{Criteria, Endpoint, Matched};
pub use mutating::{MutatingPolicy, Mutation};
pub use scope::{admission_scope, expression_problem, review_scope};
pub use validating::{Findings, ValidatingPolicy, Violation};
