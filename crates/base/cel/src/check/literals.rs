//! What Kubernetes asks of literals beyond their types.

use wherry_object::time;

use crate::library::interpolation;
use crate::syntax::{Expr, Faults, Op};
use crate::{Instant, Type, Val};
use wherry_regex::Regex;

pub(super) fn mismatch(faults: &mut Faults, offset: usize, expected: &Type, found: &Type) {
    faults.report(offset, format_args!("expected type '{expected}' but found '{found}'"));
}

pub(super) fn validate(expr: &Expr, may_mix_types: bool) -> Result<(), Faults> {
    let mut faults = Faults::default();
    visit(expr, may_mix_types, &mut faults);
    faults.into_result()
}

fn visit(expr: &Expr, mut may_mix_types: bool, faults: &mut Faults) {
    match &expr.op {
        Op::List if !may_mix_types => homogeneous(expr.args.iter(), 1, faults),
        Op::Map if !may_mix_types => {
            homogeneous(expr.args.iter().step_by(2), usize::MAX, faults);
            homogeneous(expr.args.iter().skip(1).step_by(2), usize::MAX, faults);
        }
        Op::Call(call) if call.function == "format" => {
            may_mix_types = true;
            interpolation::check(expr, faults);
        }
        Op::Call(call) => {
            if let Some(first) = expr.args.get(usize::from(call.is_method))
                && let Some(Val::String(text)) = first.literal()
                && !is_valid_argument(&call.function, text)
            {
                faults.report(first.offset, format_args!("invalid {} argument", call.function));
            }
        }
        _ => {}
    }
    expr.args.iter().for_each(|arg| visit(arg, may_mix_types, faults));
}

fn is_valid_argument(function: &str, text: &str) -> bool {
    match function {
        "duration" => time::parse_duration(text).is_ok(),
        "timestamp" => Instant::parse(text).is_ok(),
        "matches" => Regex::new(text).is_ok(),
        _ => true,
    }
}

fn homogeneous<'x>(members: impl Iterator<Item = &'x Expr>, max_reports: usize, faults: &mut Faults) {
    let mut types = members.map(|member| {
        (member.offset, member.ty.inside_optional().filter(|_| member.is_optional_member).unwrap_or(&member.ty))
    });
    let Some((_, expected)) = types.next() else { return };
    for (offset, found) in types.filter(|(_, found)| *found != expected).take(max_reports) {
        mismatch(faults, offset, expected, found);
    }
}
