//! Comprehensions. They run as plain loops, but cost what upstream's expansion into an accumulator costs.

use super::machine::{Evaluated, Machine, absorb};
use super::{Comprehension, Node};
use crate::cost::LIST_COST;
use crate::syntax::Loop;
use crate::{EvalError, MapVal, Meter, Val};

impl<'a> Machine<'a, '_> {
    pub(super) fn comprehension(&mut self, plan: &'a Comprehension) -> Evaluated<'a> {
        let outer = self.locals.len();
        let result = match self.eval(&plan.range)? {
            Val::List(list) if plan.has_two_variables => {
                self.fold(plan, list.iter().zip(0i64..).map(|(item, index)| Ok((index.into(), Some(item?)))))
            }
            Val::List(list) => self.fold(plan, list.iter().map(|item| Ok((item?, None)))),
            Val::Map(map) => self.fold(
                plan,
                map.iter().map(|entry| entry.map(|(key, value)| (key, plan.has_two_variables.then_some(value)))),
            ),
            other => Err(EvalError::new(format_args!("got '{}', expected iterable type", other.type_name()))),
        };
        self.locals.truncate(outer);
        self.meter.charge(1 + u64::from(plan.kind == Loop::ExistsOne)).and(result)
    }

    fn fold(
        &mut self,
        plan: &'a Comprehension,
        rounds: impl Iterator<Item = Result<(Val<'a>, Option<Val<'a>>), EvalError>>,
    ) -> Evaluated<'a> {
        let outer = self.locals.len();
        let decisive = plan.kind == Loop::Exists;
        let (mut verdict, mut is_settled) = (Ok(!decisive), false);
        let (mut count, mut items, mut entries) = (0, Vec::new(), Vec::new());
        for round in rounds {
            if matches!(plan.kind, Loop::All | Loop::Exists) {
                self.meter.charge(2 + u64::from(decisive) + u64::from(!is_settled))?;
                if is_settled {
                    break;
                }
            }
            let (first, second) = round?;
            self.meter.scan(first.byte_length())?;
            self.meter.work(plan.round_work)?;
            self.locals.truncate(outer);
            self.locals.push(first);
            self.locals.extend(second);
            if let Some(filter) = &plan.filter
                && !self.test(filter)?
            {
                continue;
            }
            match plan.kind {
                Loop::All | Loop::Exists => is_settled = absorb(&mut verdict, self.test(&plan.body), decisive),
                Loop::ExistsOne => {
                    if self.test(&plan.body)? {
                        self.meter.charge(2)?;
                        count += 1;
                    }
                }
                Loop::ToList => {
                    self.meter.charge(if matches!(plan.body, Node::Constant(_)) { 2 } else { 2 + LIST_COST })?;
                    items.push(self.eval(&plan.body)?);
                }
                Loop::ToValues => {
                    self.meter.charge(3)?;
                    entries.push((self.locals[outer].clone(), self.eval(&plan.body)?));
                }
                Loop::ToEntries => self.add_entries(&plan.body, &mut entries)?,
            }
        }
        match plan.kind {
            Loop::All | Loop::Exists => verdict.map(Val::Bool),
            Loop::ExistsOne => Ok(Val::Bool(count == 1)),
            Loop::ToList => Val::list(items),
            Loop::ToValues | Loop::ToEntries => MapVal::computed(entries, None, |key| {
                Err(EvalError::new(format_args!("insert failed: key {} already exists", key.describe())))
            }),
        }
    }

    fn add_entries(&mut self, body: &'a Node, entries: &mut Vec<(Val<'a>, Val<'a>)>) -> Result<(), EvalError> {
        self.meter.charge(2)?;
        let Val::Map(map) = self.eval(body)? else { return Err(EvalError::no_such_overload()) };
        map.iter().try_for_each(|entry| {
            let entry = entry?;
            self.meter.work(2 * Meter::ITEM + entry.0.byte_length()).map(|()| entries.push(entry))
        })
    }
}
