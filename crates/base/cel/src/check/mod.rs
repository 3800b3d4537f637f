//! Gives every expression its type, and resolves names and overloads.

mod literals;
mod unify;

use std::sync::Arc;

use unify::{Unifier, most_general};
use wherry_object::{Str, format_str, gofmt};

use crate::syntax::{Binding, Call, Expr, Faults, Loop, Op, Reference, Selection};
use crate::{Env, Type};

pub(crate) fn check(expr: &mut Expr, env: &Env) -> Result<(), Faults> {
    let (unifier, faults) = Default::default();
    let mut checker = Checker { env, unifier, faults, locals: Vec::new() };
    checker.check(expr);
    checker.finish(expr);
    if checker.unifier.is_exhausted() {
        checker.faults = Faults::default();
        checker.faults.report(None, "the types of the expression are too large to check");
    }
    checker.faults.into_result()?;
    literals::validate(expr, env.has_mixed_literals)
}

struct Checker<'e> {
    env: &'e Env,
    unifier: Unifier,
    faults: Faults,
    locals: Vec<(Str, Type)>,
}

/// `a.b.c`, if the expression is only names and dots.
fn dotted_name(expr: &Expr) -> Option<String> {
    match &expr.op {
        Op::Name(name) => Some(name.as_str().into()),
        Op::Select(field, Selection::Required) => Some(dotted_name(&expr.args[0])? + "." + field),
        _ => None,
    }
}

impl Checker<'_> {
    fn finish(&mut self, expr: &mut Expr) {
        expr.ty = self.unifier.finish(&expr.ty);
        expr.args.iter_mut().for_each(|arg| self.finish(arg));
    }

    fn check(&mut self, expr: &mut Expr) {
        // A declared name may hold dots, and then goes before field selection.
        if let Some((reference, ty)) = dotted_name(expr).and_then(|name| self.look_up(&name)) {
            (expr.op, expr.args, expr.ty) = (Op::Reference(reference), Vec::new(), ty);
            return;
        }
        let (offset, args) = (expr.offset, &mut expr.args);
        let ty = match &mut expr.op {
            Op::Invalid | Op::Reference(_) => Type::Error,
            Op::Literal(value) => Type::named(value.type_name()).unwrap_or_default(),
            Op::Name(name) => self.undeclared(offset, name),
            Op::Select(field, selection) => self.select(offset, &mut args[0], field, *selection),
            Op::Call(call) => self.call(offset, call, args),
            Op::And | Op::Or => {
                let misfits = args.iter_mut().map(|term| self.condition(term)).filter(|fits| !fits).count();
                if misfits == 0 { Type::Bool } else { Type::Error }
            }
            Op::List => Type::list(self.common_type(args.iter_mut())),
            Op::Map => {
                let keys = self.common_type(args.iter_mut().step_by(2));
                Type::map(keys, self.common_type(args.iter_mut().skip(1).step_by(2)))
            }
            Op::Object(name, fields) => self.object(offset, name, fields, args),
            Op::Loop(kind, names) => self.comprehension(offset, *kind, names, args),
            Op::Bind(binding, name) => self.binding(offset, *binding, name, args),
        };
        expr.ty = if self.unifier.admits(&ty) { ty } else { Type::Error };
    }

    fn look_up(&self, name: &str) -> Option<(Reference, Type)> {
        if let Some(index) = self.locals.iter().rposition(|(own, _)| own == name) {
            return Some((Reference::Local(index), self.locals[index].1.clone()));
        }
        if let Some((slot, ty)) = self.env.input(name) {
            return Some((Reference::Input(slot), ty.clone()));
        }
        if name == "variables"
            && let Some(ty) = self.env.variables_type()
        {
            return Some((Reference::Variables, ty));
        }
        let named = Type::named(name).or_else(|| self.env.literal_type(name))?;
        Some((Reference::Type(name.into()), Type::Type(Arc::new(named))))
    }

    fn undeclared(&mut self, offset: usize, name: &str) -> Type {
        self.faults.report(offset, format_args!("undeclared reference to '{name}' (in container '')"));
        Type::Error
    }

    fn condition(&mut self, term: &mut Expr) -> bool {
        self.check(term);
        let fits = self.unifier.unify(&term.ty, &Type::Bool);
        if !fits {
            literals::mismatch(&mut self.faults, term.offset, &Type::Bool, &term.ty);
        }
        fits
    }

    fn field(&mut self, offset: usize, owner: &Type, field: &str) -> Type {
        match owner {
            Type::Map(_, values) => Type::clone(values),
            Type::Object(object) => object.field(field).unwrap_or_else(|| {
                self.faults.report(offset, format_args!("undefined field '{field}'"));
                Type::Error
            }),
            Type::Dyn | Type::Error | Type::Var(_) => {
                self.unifier.unify(&Type::Dyn, owner);
                Type::Dyn
            }
            Type::Opaque(name) if name.starts_with("kubernetes.") => {
                self.faults.report(offset, format_args!("unexpected failed resolution of '{name}'"));
                Type::Error
            }
            _ => {
                self.faults.report(offset, format_args!("type '{owner}' does not support field selection"));
                Type::Dyn
            }
        }
    }

    fn select(&mut self, offset: usize, operand: &mut Expr, field: &str, selection: Selection) -> Type {
        self.check(operand);
        let owner = self.unifier.resolve(&operand.ty);
        let found = self.field(offset, owner.inside_optional().unwrap_or(&owner), field);
        match selection {
            Selection::Presence => Type::Bool,
            Selection::Required if owner.inside_optional().is_none() => found,
            _ => Type::optional(found),
        }
    }

    fn call(&mut self, offset: usize, call: &mut Call, args: &mut Vec<Expr>) -> Type {
        // `sets.contains(..)` is parsed as a method of `sets`.
        if call.is_method
            && let Some(function) = dotted_name(&args[0]).map(|namespace| format_str!("{namespace}.{}", call.function))
            && self.env.has_function(&function)
        {
            (call.function, call.is_method) = (function, false);
            args.remove(0);
        }
        let (receiver, others) = args.split_at_mut(usize::from(call.is_method));
        others.iter_mut().chain(receiver).for_each(|arg| self.check(arg));
        self.resolve_overloads(offset, call, &args.iter().map(|arg| &arg.ty).collect::<Vec<_>>())
    }

    fn resolve_overloads(&mut self, offset: usize, call: &mut Call, args: &[&Type]) -> Type {
        if !self.env.has_function(&call.function) {
            return self.undeclared(offset, &call.function);
        }
        let mut result = None;
        for overload in self.env.overloads(&call.function) {
            if overload.is_method != call.is_method || overload.parameters.len() != args.len() {
                continue;
            }
            let instantiate = self.unifier.instantiator(overload.type_variables);
            let parameters: Vec<Type> = overload.parameters.iter().map(&instantiate).collect();
            if self.unifier.unify_all(args.iter().copied().zip(&parameters)) {
                call.overloads.push(overload);
                let own = self.unifier.resolve(&instantiate(&overload.result));
                result = Some(if result.is_none_or(|earlier| earlier == own) { own } else { Type::Dyn });
            }
        }
        result.unwrap_or_else(|| {
            let mut types = args.iter().map(|arg| self.unifier.finish(arg));
            let receiver = types.by_ref().take(call.is_method.into()).map(|ty| format!("{ty}.")).collect::<String>();
            let (function, others) = (&call.function, gofmt::join(types, ", "));
            let message = format_args!("found no matching overload for '{function}' applied to '{receiver}({others})'");
            self.faults.report(offset, message);
            Type::Error
        })
    }

    /// The type of a call that a macro implies. Upstream expands macros into calls, and its messages name those.
    fn implied(&mut self, offset: usize, function: &str, is_method: bool, args: &[&Type]) -> Type {
        self.resolve_overloads(offset, &mut Call { function: function.into(), is_method, overloads: Vec::new() }, args)
    }

    fn member_type(&mut self, member: &mut Expr) -> Type {
        self.check(member);
        match (&member.ty, member.is_optional_member) {
            (Type::Optional(inner), true) => return Type::clone(inner),
            (Type::Dyn, _) | (_, false) => {}
            (other, true) => literals::mismatch(&mut self.faults, member.offset, &Type::optional(other.clone()), other),
        }
        member.ty.clone()
    }

    fn common_type<'x>(&mut self, members: impl Iterator<Item = &'x mut Expr>) -> Type {
        let mut common = None;
        for member in members {
            let own = self.member_type(member);
            common = Some(match common {
                None => own,
                Some(earlier) if self.unifier.unify(&earlier, &own) => most_general(&earlier, &own).clone(),
                Some(_) => Type::Dyn,
            });
        }
        common.unwrap_or_else(|| self.unifier.fresh())
    }

    fn object(&mut self, offset: usize, name: &str, fields: &[(Str, usize)], values: &mut [Expr]) -> Type {
        let Some(object) = self.env.literal_type(name) else { return self.undeclared(offset, name) };
        for ((field, offset), value) in fields.iter().zip(values) {
            let (provided, expected) = (self.member_type(value), self.field(*offset, &object, field));
            if !self.unifier.unify(&expected, &provided) {
                let message =
                    format_args!("expected type of field '{field}' is '{expected}' but provided type is '{provided}'");
                self.faults.report(*offset, message);
            }
        }
        object
    }

    /// The types of a loop's one or two variables.
    fn loop_variables(&mut self, range: &Expr, count: usize) -> [Type; 2] {
        match self.unifier.resolve(&range.ty) {
            Type::List(items) => [if count == 1 { Type::clone(&items) } else { Type::Int }, Type::clone(&items)],
            Type::Map(keys, values) => [Type::clone(&keys), Type::clone(&values)],
            open @ (Type::Dyn | Type::Error | Type::Var(_)) => {
                self.unifier.unify(&Type::Dyn, &open);
                [Type::Dyn, Type::Dyn]
            }
            other => {
                let fault = "cannot be range of a comprehension (must be list, map, or dynamic)";
                self.faults.report(range.offset, format_args!("expression of type '{other}' {fault}"));
                [Type::Error, Type::Error]
            }
        }
    }

    fn comprehension(&mut self, offset: usize, kind: Loop, names: &[Str], args: &mut [Expr]) -> Type {
        let [range, filter @ .., body] = args else { return Type::Error };
        self.check(range);
        let (outer, variables) = (self.locals.len(), self.loop_variables(range, names.len()));
        self.locals.extend(names.iter().cloned().zip(variables.clone()));
        filter.iter_mut().for_each(|filter| self.check(filter));
        if matches!(kind, Loop::All | Loop::Exists) {
            self.condition(body);
        } else {
            self.check(body);
        }
        self.locals.truncate(outer);
        let result = match kind {
            Loop::All | Loop::Exists => Type::Bool,
            Loop::ExistsOne => {
                self.implied(offset, "_?_:_", false, &[&body.ty, &Type::Int, &Type::Int]);
                Type::Bool
            }
            Loop::ToList => Type::list(body.ty.clone()),
            Loop::ToValues => Type::map(variables[0].clone(), body.ty.clone()),
            Loop::ToEntries => {
                let entries = Type::map(self.unifier.fresh(), self.unifier.fresh());
                self.implied(offset, "cel.@mapInsert", false, &[&entries, &body.ty]);
                entries
            }
        };
        for filter in filter {
            self.implied(offset, "_?_:_", false, &[&filter.ty, &result, &result]);
        }
        self.unifier.resolve(&result)
    }

    fn binding(&mut self, offset: usize, binding: Binding, name: &Str, args: &mut [Expr]) -> Type {
        let [value, body] = args else { return Type::Error };
        self.check(value);
        let bound = if binding == Binding::Plain {
            value.ty.clone()
        } else {
            self.implied(offset, "hasValue", true, &[&value.ty]);
            self.implied(offset, "value", true, &[&value.ty])
        };
        self.locals.push((name.clone(), bound));
        self.check(body);
        self.locals.pop();
        let result = self.unifier.resolve(&body.ty);
        match binding {
            Binding::Plain => result,
            Binding::OptMap => Type::optional(result),
            Binding::OptFlatMap => {
                let none = Type::optional(self.unifier.fresh());
                self.implied(offset, "_?_:_", false, &[&Type::Bool, &result, &none])
            }
        }
    }
}
