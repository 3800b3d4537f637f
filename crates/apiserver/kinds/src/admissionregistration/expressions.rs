//! Checks the CEL of webhooks and admission policies.

use wherry_cel::{Env, Type};
pub(super) use wherry_cel_admission::{admission_scope, expression_problem};

use crate::prelude::*;

/// A blank expression is reported elsewhere, in words that depend on its field.
pub(super) fn validate_expression(errs: &mut FieldErrors, scope: &Env, expression: Text<'_>, results: &[Type]) {
    if !expression.get().trim().is_empty() {
        errs.invalid_each(expression, expression_problem(&scope.compile(expression.get()), results));
    }
}
