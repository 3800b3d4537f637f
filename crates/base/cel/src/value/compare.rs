//! Equality, order, and finding equal values quickly.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;

use super::Val;
use crate::{EvalError, ListSemantics, Meter};

impl Val<'_> {
    pub(super) fn as_whole(&self) -> Option<i128> {
        match self {
            Val::Int(number) => Some((*number).into()),
            Val::Uint(number) => Some((*number).into()),
            _ => None,
        }
    }

    /// `None` for NaN, and for types that have no order or none with each other.
    #[inline]
    pub fn order(&self, other: &Val<'_>) -> Option<Ordering> {
        match (self, other) {
            (Val::Int(left), Val::Int(right)) | (Val::Duration(left), Val::Duration(right)) => Some(left.cmp(right)),
            (Val::String(left), Val::String(right)) => Some(str::cmp(left, right)),
            (Val::Bool(left), Val::Bool(right)) => Some(left.cmp(right)),
            (Val::Bytes(left), Val::Bytes(right)) => Some(left.cmp(right)),
            (Val::Timestamp(left), Val::Timestamp(right)) => Some(left.unix_nanos().cmp(&right.unix_nanos())),
            (Val::Double(left), Val::Double(right)) => left.partial_cmp(right),
            (left, Val::Double(right)) => (left.as_whole()? as f64).partial_cmp(right),
            (Val::Double(left), right) => left.partial_cmp(&(right.as_whole()? as f64)),
            (left, right) => Some(left.as_whole()?.cmp(&right.as_whole()?)),
        }
    }

    /// CEL's `==`: numbers compare by value, and other values of different types are unequal.
    pub fn equals(&self, other: &Val<'_>, meter: &Meter) -> Result<bool, EvalError> {
        meter.scan(self.byte_length().min(other.byte_length()))?;
        Ok(match (self, other) {
            (Val::String(left), Val::String(right)) | (Val::Type(left), Val::Type(right)) => **left == **right,
            (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
            (Val::Optional(Some(left)), Val::Optional(Some(right))) => left.equals(right, meter)?,
            (Val::List(left), Val::List(right)) => left.equals(right, meter)?,
            (Val::Map(left), Val::Map(right)) => left.equals(right, meter)?,
            (Val::Opaque(left), Val::Opaque(right)) => left.equals(&**right),
            _ => self.order(other) == Some(Ordering::Equal),
        })
    }

    /// Equal values hash alike. Containers contribute only their size.
    fn hash_into(&self, hasher: &mut impl Hasher) {
        match self {
            Val::String(text) => str::hash(text, hasher),
            Val::Bytes(bytes) => bytes.hash(hasher),
            Val::Double(number) if number.fract() == 0.0 => Some(*number as i128).hash(hasher),
            Val::Double(number) => number.to_bits().hash(hasher),
            Val::Int(_) | Val::Uint(_) => self.as_whole().hash(hasher),
            Val::Duration(nanos) => nanos.hash(hasher),
            Val::Timestamp(instant) => instant.unix_nanos().hash(hasher),
            other => other.size().hash(hasher),
        }
    }
}

/// Items in order of arrival, each once. They are told apart by a map list's keys, or else by value.
pub(crate) struct Lookup<'a> {
    semantics: &'a ListSemantics,
    items: Vec<Val<'a>>,
    buckets: HashMap<u64, Vec<usize>>,
}

impl<'a> Lookup<'a> {
    pub fn new(semantics: &'a ListSemantics) -> Lookup<'a> {
        Lookup { semantics, items: Vec::new(), buckets: HashMap::default() }
    }

    fn identity<'v>(&self, item: &Val<'v>) -> Result<Vec<Val<'v>>, EvalError> {
        match (self.semantics, item) {
            (ListSemantics::Map(keys), Val::Map(map)) => {
                keys.iter().map(|key| map.field(key, key).unwrap_or(Ok(Val::Null))).collect()
            }
            _ => Ok(vec![item.clone()]),
        }
    }

    /// The item's bucket, and the position of its like.
    fn locate(&self, item: &Val<'_>, meter: &Meter) -> Result<(u64, Option<usize>), EvalError> {
        let identity = self.identity(item)?;
        let mut hasher = self.buckets.hasher().build_hasher();
        for part in &identity {
            meter.work(4 * Meter::ITEM + part.byte_length() / 16)?;
            part.hash_into(&mut hasher);
        }
        let bucket = hasher.finish();
        for &at in self.buckets.get(&bucket).into_iter().flatten() {
            let own = self.identity(&self.items[at])?;
            if super::list::first_match(own.iter().zip(&identity).map(|(a, b)| Ok(!a.equals(b, meter)?)))?.is_none() {
                return Ok((bucket, Some(at)));
            }
        }
        Ok((bucket, None))
    }

    pub fn find(&self, item: &Val<'_>, meter: &Meter) -> Result<Option<&Val<'a>>, EvalError> {
        Ok(self.locate(item, meter)?.1.map(|at| &self.items[at]))
    }

    pub fn insert(&mut self, item: Val<'a>, meter: &Meter) -> Result<(), EvalError> {
        match self.locate(&item, meter)? {
            (_, Some(at)) if matches!(self.semantics, ListSemantics::Map(_)) => self.items[at] = item,
            (_, Some(_)) => {}
            (bucket, None) => {
                self.buckets.entry(bucket).or_default().push(self.items.len());
                self.items.push(item);
            }
        }
        Ok(())
    }

    pub fn into_items(self) -> Vec<Val<'a>> {
        self.items
    }
}
