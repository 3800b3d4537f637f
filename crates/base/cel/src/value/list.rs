use std::sync::Arc;

use wherry_object::List;

use super::{Lookup, Val, depth_above};
use crate::shape::Kind;
use crate::{EvalError, ListSemantics, Meter, Shape};

#[derive(Clone, Debug)]
pub struct ListVal<'a>(Items<'a>);

#[derive(Clone, Debug)]
enum Items<'a> {
    Tree(&'a List, Option<&'a Shape>),
    Computed(Arc<Computed<'a>>),
}

#[derive(Debug)]
struct Computed<'a> {
    items: Vec<Val<'a>>,
    semantics: &'a ListSemantics,
    depth: usize,
}

static ATOMIC: ListSemantics = ListSemantics::Atomic;

impl<'a> Val<'a> {
    pub fn list(items: Vec<Val<'a>>) -> Result<Val<'a>, EvalError> {
        ListVal::computed(items, &ATOMIC)
    }
}

impl<'a> ListVal<'a> {
    pub(super) fn of_tree(items: &'a List, shape: Option<&'a Shape>) -> ListVal<'a> {
        ListVal(Items::Tree(items, shape))
    }

    fn computed(items: Vec<Val<'a>>, semantics: &'a ListSemantics) -> Result<Val<'a>, EvalError> {
        let depth = depth_above(&items)?;
        Ok(Val::List(ListVal(Items::Computed(Arc::new(Computed { items, semantics, depth })))))
    }

    pub(super) fn as_tree(&self) -> Option<&'a List> {
        if let Items::Tree(items, _) = self.0 { Some(items) } else { None }
    }

    pub(super) fn depth(&self) -> usize {
        if let Items::Computed(list) = &self.0 { list.depth } else { 0 }
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Items::Tree(items, _) => items.len(),
            Items::Computed(list) => list.items.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reading fails where the data does not fit its shape.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Result<Val<'a>, EvalError>> {
        match &self.0 {
            Items::Tree(items, shape) => Some(Val::read(items.get(index)?, shape.and_then(Shape::element))),
            Items::Computed(list) => list.items.get(index).cloned().map(Ok),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Result<Val<'a>, EvalError>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    pub fn to_vec(&self, meter: &Meter) -> Result<Vec<Val<'a>>, EvalError> {
        meter.work(self.len() * Meter::ITEM)?;
        self.iter().collect()
    }

    fn semantics(&self) -> &'a ListSemantics {
        match &self.0 {
            Items::Tree(_, Some(Shape { kind: Kind::List(_, semantics), .. })) => semantics,
            Items::Tree(..) => &ATOMIC,
            Items::Computed(list) => list.semantics,
        }
    }

    /// The first index of an item that equals `wanted`.
    pub(crate) fn position(&self, wanted: &Val<'_>, meter: &Meter) -> Result<Option<usize>, EvalError> {
        if let Items::Computed(list) = &self.0 {
            return first_match(list.items.iter().map(|item| item.equals(wanted, meter)));
        }
        first_match(self.iter().map(|item| item?.equals(wanted, meter)))
    }

    /// Where the left list is a set or a map, order does not count.
    pub(super) fn equals(&self, other: &ListVal<'_>, meter: &Meter) -> Result<bool, EvalError> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let differences = self.iter().zip(other.iter()).map(|(left, right)| Ok(!left?.equals(&right?, meter)?));
        let is_same_in_order = first_match(differences)?.is_none();
        if is_same_in_order || *self.semantics() == ATOMIC {
            return Ok(is_same_in_order);
        }
        let mut lookup = Lookup::new(self.semantics());
        self.iter().try_for_each(|item| lookup.insert(item?, meter))?;
        let strangers = other.iter().map(|item| {
            let item = item?;
            lookup.find(&item, meter)?.map_or(Ok(true), |own| Ok(!own.equals(&item, meter)?))
        });
        Ok(first_match(strangers)?.is_none())
    }

    /// Appends `other`. A set takes only new items, and a map replaces those with the same keys in place.
    pub(crate) fn concat(&self, other: &ListVal<'a>, meter: &Meter) -> Result<Val<'a>, EvalError> {
        let semantics = self.semantics();
        if *semantics == ATOMIC {
            let mut items = self.to_vec(meter)?;
            items.append(&mut other.to_vec(meter)?);
            return Val::list(items);
        }
        let mut lookup = Lookup::new(semantics);
        self.iter().chain(other.iter()).try_for_each(|item| lookup.insert(item?, meter))?;
        ListVal::computed(lookup.into_items(), semantics)
    }
}

pub(super) fn first_match(tests: impl Iterator<Item = Result<bool, EvalError>>) -> Result<Option<usize>, EvalError> {
    for (index, test) in tests.enumerate() {
        if test? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
