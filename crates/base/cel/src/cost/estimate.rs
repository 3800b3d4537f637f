//! The most that an expression can cost.

use super::{LIST_COST, MAP_COST, OBJECT_COST, Operand, Size};
use crate::shape::Kind;
use crate::syntax::{Binding, Call, Expr, Loop, Op, Reference, Selection, is_reserved};
use crate::{Shape, Type, Val};

pub(crate) fn estimate(expr: &Expr, root: Option<&Shape>) -> u64 {
    Estimator { root, locals: Vec::new() }.facts(expr).cost
}

/// Where in the schema an expression's value comes from.
#[derive(Clone, Copy, Default)]
enum Origin<'s> {
    /// It is computed. Upstream takes the first step from such a value to lead to the root.
    #[default]
    Computed,
    At(&'s Shape),
    /// Upstream counts the keys of a map as empty.
    MapKey,
    Lost,
}

/// The sizes of the members of a literal, or of a list made from one.
#[derive(Clone, Copy)]
struct Members {
    is_list: bool,
    keys: Size,
    values: Size,
}

impl Members {
    fn of_list(values: Size) -> Option<Members> {
        Some(Members { is_list: true, keys: Size::exactly(1), values })
    }

    fn union(left: Option<Members>, right: Option<Members>) -> Option<Members> {
        let (left, right) = (left?, right?);
        Some(Members { keys: left.keys.union(right.keys), values: left.values.union(right.values), ..left })
    }
}

#[derive(Clone, Copy, Default)]
struct Facts<'s> {
    cost: u64,
    origin: Origin<'s>,
    size: Option<Size>,
    members: Option<Members>,
}

impl Facts<'_> {
    fn costing(parts: impl IntoIterator<Item = u64>) -> Self {
        Facts { cost: total(parts), ..Facts::default() }
    }

    fn size(&self) -> Size {
        self.size.unwrap_or(Size::UNKNOWN)
    }
}

impl Origin<'_> {
    fn size(self) -> Option<Size> {
        match self {
            Origin::At(shape) => Some(Size::up_to(shape.max_size)),
            Origin::MapKey => Some(Size::exactly(0)),
            Origin::Computed | Origin::Lost => None,
        }
    }
}

fn total(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, u64::saturating_add)
}

fn span<'f, 's: 'f>(members: impl Iterator<Item = &'f Facts<'s>>) -> Size {
    members.map(Facts::size).reduce(Size::union).unwrap_or(Size::exactly(0))
}

fn is_scalar(ty: &Type) -> bool {
    matches!(ty, Type::Bool | Type::Int | Type::Uint | Type::Double | Type::Duration | Type::Timestamp)
        || ty.inside_optional().is_some_and(is_scalar)
}

struct Estimator<'s> {
    root: Option<&'s Shape>,
    locals: Vec<Facts<'s>>,
}

impl<'s> Estimator<'s> {
    fn root(&self) -> Origin<'s> {
        self.root.map_or(Origin::Lost, Origin::At)
    }

    fn step(&self, from: Origin<'s>, next: impl FnOnce(&'s Shape) -> Option<Origin<'s>>) -> Origin<'s> {
        match from {
            Origin::Computed => self.root(),
            Origin::At(shape) => next(shape).unwrap_or(Origin::Lost),
            Origin::MapKey | Origin::Lost => Origin::Lost,
        }
    }

    fn element(&self, container: Origin<'s>) -> Origin<'s> {
        self.step(container, |shape| shape.element().map(Origin::At))
    }

    fn facts(&mut self, expr: &Expr) -> Facts<'s> {
        let mut facts = match &expr.op {
            Op::Loop(kind, names) => self.comprehension(*kind, names.len(), &expr.args),
            Op::Bind(binding, _) => self.binding(*binding, &expr.args),
            _ => {
                let args: Vec<Facts<'s>> = expr.args.iter().map(|arg| self.facts(arg)).collect();
                self.combine(expr, &args)
            }
        };
        facts.size = facts.size.or(facts.origin.size()).or(is_scalar(&expr.ty).then_some(Size::exactly(1)));
        facts
    }

    fn combine(&self, expr: &Expr, args: &[Facts<'s>]) -> Facts<'s> {
        let plus = |own: u64| Facts::costing(args.iter().map(|arg| arg.cost).chain([own]));
        let counted = |count: usize| Some(Size::exactly(count as u64));
        match &expr.op {
            Op::Literal(value) => Facts { size: counted(value.size().unwrap_or(1)), ..plus(0) },
            Op::Reference(Reference::Local(index)) => {
                let local = self.locals[*index];
                Facts { cost: 1, size: local.origin.size().or(local.size.filter(|_| !is_scalar(&expr.ty))), ..local }
            }
            Op::Reference(_) => Facts { origin: self.root(), ..plus(1) },
            Op::Select(field, Selection::Required) => {
                let property =
                    |shape: &'s Shape| shape.field(field).filter(|_| !is_reserved(field)).map(|own| Origin::At(own));
                let is_typed = matches!(expr.args[0].ty, Type::Map(..) | Type::Object(_));
                Facts { origin: self.step(args[0].origin, property), ..plus(is_typed.into()) }
            }
            Op::Select(_, Selection::Optional) => plus(1),
            Op::Call(call) => self.call(expr, call, args),
            Op::List => {
                Facts { size: counted(args.len()), members: Members::of_list(span(args.iter())), ..plus(LIST_COST) }
            }
            Op::Map => {
                let (keys, values) = (span(args.iter().step_by(2)), span(args.iter().skip(1).step_by(2)));
                Facts {
                    size: counted(args.len() / 2),
                    members: Some(Members { is_list: false, keys, values }),
                    ..plus(MAP_COST)
                }
            }
            Op::Object(..) => plus(OBJECT_COST),
            _ => plus(0),
        }
    }

    fn operand<'e>(&self, expr: &'e Expr, facts: &Facts<'s>) -> Operand<'e> {
        let items = if matches!(facts.origin, Origin::Computed) { None } else { self.element(facts.origin).size() };
        let literal = if let Some(Val::Int(number)) = expr.literal() { Some(*number) } else { None };
        let (size, is_size_known) = (facts.size(), facts.size.is_some());
        Operand { ty: &expr.ty, size, is_size_known, item_size: items.unwrap_or(Size::UNKNOWN), literal }
    }

    fn call(&self, expr: &Expr, call: &Call, args: &[Facts<'s>]) -> Facts<'s> {
        let operands: Vec<Operand<'_>> =
            expr.args.iter().zip(args).map(|(arg, facts)| self.operand(arg, facts)).collect();
        let estimates = || call.overloads.iter().map(|overload| (overload.price.estimate)(&operands));
        let own_cost = estimates().map(|estimate| estimate.cost).max();
        let priced = Facts {
            size: estimates().filter_map(|estimate| estimate.result_size).reduce(Size::union),
            ..Facts::costing(args.iter().map(|arg| arg.cost).chain(own_cost))
        };
        match (call.function.as_str(), args) {
            ("dyn", [only]) => Facts { size: only.size, members: only.members, ..priced },
            ("_+_", [left, right]) => Facts { members: Members::union(left.members, right.members), ..priced },
            ("_[_]", [container, _]) if expr.args[0].ty.inside_optional().is_none() => Facts {
                origin: self.element(container.origin),
                size: container.members.map(|members| members.values),
                ..priced
            },
            ("_?_:_", [condition, then, otherwise]) => Facts {
                size: Some(then.size().union(otherwise.size())),
                members: Members::union(then.members, otherwise.members),
                ..Facts::costing([condition.cost, then.cost.max(otherwise.cost)])
            },
            _ => priced,
        }
    }

    fn comprehension(&mut self, kind: Loop, variables: usize, args: &[Expr]) -> Facts<'s> {
        let range = self.facts(&args[0]);
        let is_list = range.members.map_or(matches!(args[0].ty, Type::List(_)), |members| members.is_list);
        let key_origin = self.step(range.origin, |shape| matches!(shape.kind, Kind::Map(_)).then_some(Origin::MapKey));
        let key = Facts { origin: key_origin, size: range.members.map(|members| members.keys), ..Facts::default() };
        let value =
            Facts { origin: self.element(range.origin), size: range.members.map(|members| members.values), ..key };
        let outer = self.locals.len();
        self.locals.extend([if variables == 1 && is_list { value } else { key }, value].into_iter().take(variables));
        let parts: Vec<Facts<'s>> = args[1..].iter().map(|part| self.facts(part)).collect();
        self.locals.truncate(outer);

        // What upstream's accumulator costs to set up and read, and in each round.
        let (once, each_round) = match kind {
            Loop::All => (1, 3),
            Loop::Exists => (1, 4),
            Loop::ExistsOne => (2, 2),
            Loop::ToList => (LIST_COST + 1, LIST_COST + 2),
            Loop::ToValues => (MAP_COST + 1, 3),
            Loop::ToEntries => (MAP_COST + 1, 2),
        };
        let rounds = range.size().max.saturating_mul(total(parts.iter().map(|part| part.cost).chain([each_round])));
        let facts = Facts::costing([range.cost, once, rounds]);
        match (kind, parts.last()) {
            (Loop::ToList, Some(body)) => {
                Facts { size: Some(range.size()), members: Members::of_list(Size::up_to(body.size().max)), ..facts }
            }
            (Loop::ToValues | Loop::ToEntries, _) => Facts { size: Some(range.size()), ..facts },
            _ => facts,
        }
    }

    fn binding(&mut self, binding: Binding, args: &[Expr]) -> Facts<'s> {
        let value = self.facts(&args[0]);
        self.locals.push(if binding == Binding::Plain { value } else { Facts::default() });
        let body = self.facts(&args[1]);
        self.locals.pop();
        match binding {
            Binding::Plain => {
                Facts { size: body.size, members: body.members, ..Facts::costing([LIST_COST, value.cost, body.cost]) }
            }
            Binding::OptMap => Facts::costing([LIST_COST + 3, value.cost, value.cost, body.cost]),
            Binding::OptFlatMap => Facts::costing([LIST_COST + 2, value.cost, value.cost, body.cost]),
        }
    }
}
