//! Calls that are syntax: `has`, the comprehensions, `optMap` and `sortBy`.

use wherry_object::Str;

use super::parser::call;
use super::{Binding, Expr, Loop, Op, Selection};
use crate::library::SORT_BY;

/// Where the fault is, and its message.
type Fault = (usize, String);

/// The macros that only some environments have.
#[derive(Clone, Copy)]
pub(crate) struct ExtraMacros {
    pub sort_by: bool,
    pub bind: bool,
}

/// Turns a call into the construct that it stands for, if it is one.
pub(super) fn expand(mut expr: Expr, extras: ExtraMacros) -> Result<Expr, Fault> {
    let Op::Call(written) = &expr.op else { return Ok(expr) };
    let function = written.function.clone();
    if !written.is_method {
        return if function == "has" && expr.args.len() == 1 {
            presence(expr.args.remove(0), expr.offset)
        } else {
            Ok(expr)
        };
    }
    match (function.as_str(), expr.args.len() - 1) {
        ("all", count @ (2 | 3)) => comprehension(expr, Loop::All, count - 1),
        ("exists", count @ (2 | 3)) => comprehension(expr, Loop::Exists, count - 1),
        ("exists_one" | "existsOne", count @ (2 | 3)) => comprehension(expr, Loop::ExistsOne, count - 1),
        ("map", 2 | 3) => comprehension(expr, Loop::ToList, 1),
        ("filter", 2) => {
            let kept = Op::Name(variable(&expr.args[1], "argument is not an identifier")?);
            expr.args.push(Expr::new(kept, Vec::new(), expr.args[1].offset));
            comprehension(expr, Loop::ToList, 1)
        }
        ("transformList", 3 | 4) => comprehension(expr, Loop::ToList, 2),
        ("transformMap", 3 | 4) => comprehension(expr, Loop::ToValues, 2),
        ("transformMapEntry", 3 | 4) => comprehension(expr, Loop::ToEntries, 2),
        ("optMap" | "optFlatMap", 2) => {
            let name =
                variable(&expr.args.remove(1), &format!("{function}() variable name must be a simple identifier"))?;
            let binding = if function == "optMap" { Binding::OptMap } else { Binding::OptFlatMap };
            Ok(Expr::new(Op::Bind(binding, name), expr.args, expr.offset))
        }
        ("bind", 3) if extras.bind && matches!(&expr.args[0].op, Op::Name(target) if target == "cel") => {
            let name = variable(&expr.args[1], "cel.bind() variable names must be simple identifiers")?;
            Ok(Expr::new(Op::Bind(Binding::Plain, name), expr.args.split_off(2), expr.offset))
        }
        ("sortBy", 2) if extras.sort_by => sort_by(expr),
        _ => Ok(expr),
    }
}

fn variable(expr: &Expr, complaint: &str) -> Result<Str, Fault> {
    match &expr.op {
        Op::Name(name) if name == "__result__" => {
            Err((expr.offset, "iteration variable overwrites accumulator variable".into()))
        }
        Op::Name(name) => Ok(name.clone()),
        _ => Err((expr.offset, complaint.into())),
    }
}

fn presence(selected: Expr, offset: usize) -> Result<Expr, Fault> {
    match selected.op {
        Op::Select(field, Selection::Required | Selection::Presence) => {
            Ok(Expr::new(Op::Select(field, Selection::Presence), selected.args, offset))
        }
        _ => Err((selected.offset, "invalid argument to has() macro".into())),
    }
}

fn comprehension(mut expr: Expr, kind: Loop, variables: usize) -> Result<Expr, Fault> {
    let complaint = if (kind, variables) == (Loop::ToList, 1) {
        "argument is not an identifier"
    } else {
        "argument must be a simple name"
    };
    let mut names = Vec::new();
    for declared in expr.args.drain(1..=variables) {
        let name = variable(&declared, complaint)?;
        if names.contains(&name) {
            return Err((declared.offset, format!("duplicate variable name: {name}")));
        }
        names.push(name);
    }
    Ok(Expr::new(Op::Loop(kind, names), expr.args, expr.offset))
}

/// Sorts the list by the list of its keys.
fn sort_by(mut expr: Expr) -> Result<Expr, Fault> {
    const INPUT: &str = "@input";
    let offset = expr.offset;
    let input = || Expr::new(Op::Name(INPUT.into()), Vec::new(), offset);
    let list = std::mem::replace(&mut expr.args[0], input());
    let sorted = Expr::new(call(SORT_BY, true), vec![input(), comprehension(expr, Loop::ToList, 1)?], offset);
    Ok(Expr::new(Op::Bind(Binding::Plain, INPUT.into()), vec![list, sorted], offset))
}
