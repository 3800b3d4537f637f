//! The CEL that picks devices. The scheduler runs it; the server only checks it.

use wherry_cel::{Env, Type};
use wherry_cel_admission::expression_problem;

use crate::prelude::*;

pub(super) fn validate_expression(errs: &mut FieldErrors, release: Release, expression: Text<'_>) {
    let by_domain = |values| Type::map(Type::String, Type::map(Type::String, values));
    let fields = [
        ("driver", Type::String),
        ("attributes", by_domain(Type::Dyn)),
        ("capacity", by_domain(Type::Opaque("kubernetes.Quantity".into()))),
    ];
    let sharing = release.has(Gate::DRAConsumableCapacity).then_some(("allowMultipleAllocations", Type::Bool));
    let fields = fields.into_iter().chain(sharing);
    let scope = Env::for_new_expressions(release.version())
        .with_bind()
        .with_input("device", Type::object("kubernetes.DRADevice", fields));
    let compiled = scope.compile(expression.get());
    match compiled.as_ref().map(|program| program.result_type()) {
        Ok(Type::Bool | Type::Dyn) => {}
        Ok(other) => errs.invalid(expression, format_args!("must evaluate to bool or the unknown type, not {other}")),
        Err(_) => errs.invalid_each(expression, expression_problem(&compiled, &[])),
    }
}
