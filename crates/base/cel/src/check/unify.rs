//! Inference of type variables.

use crate::Type;

/// A short expression can double a type again and again, so steps and depth are counted.
const MAX_STEPS: usize = 4_000_000;
const MAX_DEPTH: usize = 600;
/// The parts of one type, each counted as often as it would be written out, and a long name as several.
const MAX_SIZE: usize = 10_000;
const NAME_BYTES_PER_PART: usize = 32;

#[derive(Default)]
pub(super) struct Unifier {
    bindings: Vec<Option<Type>>,
    /// What to put back if the current attempt fails.
    undo: Vec<(usize, Option<Type>)>,
    steps: usize,
    depth: usize,
}

impl Unifier {
    pub fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    fn step<T>(&mut self, if_exhausted: T, work: impl FnOnce(&mut Unifier) -> T) -> T {
        self.steps += if self.depth == MAX_DEPTH { MAX_STEPS } else { 1 };
        if self.is_exhausted() {
            return if_exhausted;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Whether a type is small enough to be compared and shown. One that is not ends the check.
    pub fn admits(&mut self, ty: &Type) -> bool {
        let before = self.steps;
        self.measure(ty);
        if self.steps - before > MAX_SIZE {
            self.steps += MAX_STEPS;
        }
        !self.is_exhausted()
    }

    fn measure(&mut self, ty: &Type) {
        self.steps += ty.name().len() / NAME_BYTES_PER_PART;
        self.step((), |unifier| match ty {
            Type::Var(index) => unifier.bindings[*index].clone().iter().for_each(|bound| unifier.measure(bound)),
            _ => ty.parameters().for_each(|inner| unifier.measure(inner)),
        })
    }

    pub fn fresh(&mut self) -> Type {
        self.bindings.push(None);
        Type::Var(self.bindings.len() - 1)
    }

    /// Returns what gives the types of a signature `count` variables of their own.
    pub fn instantiator(&mut self, count: usize) -> impl Fn(&Type) -> Type + use<> {
        fn shift(ty: &Type, base: usize) -> Type {
            if let Type::Var(index) = ty {
                Type::Var(base + index)
            } else {
                ty.map_parameters(|inner| shift(inner, base))
            }
        }
        let base = self.bindings.len();
        self.bindings.resize(base + count, None);
        move |ty| if count == 0 { ty.clone() } else { shift(ty, base) }
    }

    /// With all that has been inferred filled in.
    pub fn resolve(&mut self, ty: &Type) -> Type {
        self.substitute(ty, false)
    }

    /// Like [`Unifier::resolve`], and `dyn` for the rest.
    pub fn finish(&mut self, ty: &Type) -> Type {
        if self.admits(ty) { self.substitute(ty, true) } else { Type::Error }
    }

    fn substitute(&mut self, ty: &Type, is_final: bool) -> Type {
        self.step(Type::Error, |unifier| match ty {
            Type::Var(index) => match unifier.bindings[*index].clone() {
                Some(bound) => unifier.substitute(&bound, is_final),
                None if is_final => Type::Dyn,
                None => ty.clone(),
            },
            _ => ty.map_parameters(|inner| unifier.substitute(inner, is_final)),
        })
    }

    /// Makes each pair agree, or changes nothing.
    pub fn unify_all<'t>(&mut self, pairs: impl IntoIterator<Item = (&'t Type, &'t Type)>) -> bool {
        let all_agree = pairs.into_iter().all(|(left, right)| self.agree(left, right));
        for (index, before) in self.undo.drain(..).rev().filter(|_| !all_agree) {
            self.bindings[index] = before;
        }
        all_agree
    }

    pub fn unify(&mut self, left: &Type, right: &Type) -> bool {
        self.unify_all([(left, right)])
    }

    fn agree(&mut self, left: &Type, right: &Type) -> bool {
        self.step(true, |unifier| match (left, right) {
            (Type::Var(left), Type::Var(right)) if left == right => true,
            (Type::Var(first), Type::Var(second)) => {
                unifier.bind(*second, left).or_else(|| unifier.bind(*first, right)).unwrap_or(false)
            }
            (other, Type::Var(index)) | (Type::Var(index), other) => unifier.bind(*index, other).unwrap_or(false),
            (Type::Dyn | Type::Error, _) | (_, Type::Dyn | Type::Error) | (Type::Type(_), Type::Type(_)) => true,
            (Type::Null, other) | (other, Type::Null) => matches!(
                other,
                Type::Null | Type::Duration | Type::Timestamp | Type::Optional(_) | Type::Opaque(_) | Type::Object(_)
            ),
            _ => {
                left.name() == right.name()
                    && left.parameters().zip(right.parameters()).all(|(a, b)| unifier.agree(a, b))
            }
        })
    }

    /// Binds a variable, or widens its binding. `None` if it is free and occurs in `ty`.
    fn bind(&mut self, index: usize, ty: &Type) -> Option<bool> {
        let known = self.bindings[index].clone();
        let wider = match &known {
            Some(known) if !self.agree(ty, known) => return Some(false),
            Some(known) => most_general(ty, known).clone(),
            None => ty.clone(),
        };
        if self.occurs(index, &wider) {
            return known.map(|_| true);
        }
        self.undo.push((index, self.bindings[index].replace(wider)));
        Some(true)
    }

    fn occurs(&mut self, index: usize, within: &Type) -> bool {
        self.step(true, |unifier| match within {
            Type::Var(other) => {
                *other == index || unifier.bindings[*other].clone().is_some_and(|bound| unifier.occurs(index, &bound))
            }
            _ => within.parameters().any(|inner| unifier.occurs(index, inner)),
        })
    }
}

pub(super) fn most_general<'t>(left: &'t Type, right: &'t Type) -> &'t Type {
    fn covers(wide: &Type, narrow: &Type) -> bool {
        match (wide, narrow) {
            (Type::Dyn | Type::Var(_), _) | (Type::Type(_), Type::Type(_)) => true,
            _ => wide.name() == narrow.name() && wide.parameters().zip(narrow.parameters()).all(|(a, b)| covers(a, b)),
        }
    }
    if covers(left, right) { left } else { right }
}
