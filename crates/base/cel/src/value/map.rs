use std::cmp::Ordering;
use std::sync::Arc;

use wherry_object::{Map, Str};

use super::list::first_match;
use super::{Val, depth_above};
use crate::shape::unescape_field_name;
use crate::{EvalError, Meter, Shape, escape_field_name};

#[derive(Clone, Debug)]
pub struct MapVal<'a>(Entries<'a>);

#[derive(Clone, Debug)]
enum Entries<'a> {
    Tree(&'a Map, Option<&'a Shape>),
    Computed(Arc<Computed<'a>>),
}

#[derive(Debug)]
struct Computed<'a> {
    /// Sorted by [`key_order`].
    entries: Vec<(Val<'a>, Val<'a>)>,
    object_type: Option<Str>,
    depth: usize,
}

/// Numbers of all types are ordered together, so that `1`, `1u` and `1.0` are one key.
fn key_order(left: &Val<'_>, right: &Val<'_>) -> Ordering {
    fn family<'v>(key: &'v Val<'_>) -> &'v str {
        if matches!(key, Val::Uint(_) | Val::Double(_)) { "int" } else { key.type_name() }
    }
    // Many integers round to one double, and a sort needs them told apart.
    let exact = |key: &Val<'_>| if let Val::Double(number) = key { Some(*number as i128) } else { key.as_whole() };
    left.order(right)
        .map_or_else(|| family(left).cmp(family(right)), |order| order.then_with(|| exact(left).cmp(&exact(right))))
}

fn is_key(key: &Val<'_>) -> bool {
    key.order(key).is_some()
}

impl<'a> Val<'a> {
    /// Of equal keys the last wins.
    pub fn map(entries: Vec<(Val<'a>, Val<'a>)>) -> Result<Val<'a>, EvalError> {
        MapVal::computed(entries, None, |_| Ok(()))
    }
}

impl<'a> MapVal<'a> {
    pub(super) fn of_tree(map: &'a Map, shape: Option<&'a Shape>) -> MapVal<'a> {
        MapVal(Entries::Tree(map, shape))
    }

    pub(crate) fn computed(
        mut entries: Vec<(Val<'a>, Val<'a>)>,
        object_type: Option<Str>,
        on_duplicate: impl Fn(&Val<'a>) -> Result<(), EvalError>,
    ) -> Result<Val<'a>, EvalError> {
        if let Some((key, _)) = entries.iter().find(|(key, _)| !is_key(key)) {
            return Err(EvalError::new(format_args!("unsupported key type: {}", key.type_name())));
        }
        entries.reverse();
        entries.sort_by(|a, b| key_order(&a.0, &b.0));
        if let Some(pair) = entries.windows(2).find(|pair| key_order(&pair[0].0, &pair[1].0).is_eq()) {
            on_duplicate(&pair[0].0)?;
            entries.dedup_by(|a, b| key_order(&a.0, &b.0).is_eq());
        }
        let depth = depth_above(entries.iter().map(|(_, value)| value))?;
        Ok(Val::Map(MapVal(Entries::Computed(Arc::new(Computed { entries, object_type, depth })))))
    }

    pub(super) fn as_tree(&self) -> Option<&'a Map> {
        if let Entries::Tree(map, _) = self.0 { Some(map) } else { None }
    }

    /// The part of the input that it is, if it is read as `dyn`.
    #[inline]
    pub(crate) fn as_untyped_tree(&self) -> Option<&'a Map> {
        if let Entries::Tree(map, None) = self.0 { Some(map) } else { None }
    }

    pub(super) fn depth(&self) -> usize {
        if let Entries::Computed(map) = &self.0 { map.depth } else { 0 }
    }

    /// The name that it was written with, if it is a literal such as `Object.spec{..}`.
    pub fn object_type(&self) -> Option<&Str> {
        if let Entries::Computed(map) = &self.0 { map.object_type.as_ref() } else { None }
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Entries::Tree(map, _) => map.len(),
            Entries::Computed(map) => map.entries.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// An object's fields go by their escaped names.
    pub fn get(&self, key: &Val<'_>) -> Option<Result<Val<'a>, EvalError>> {
        match (&self.0, key) {
            (Entries::Tree(_, Some(shape)), Val::String(key)) if shape.is_object() => {
                self.field(key, &unescape_field_name(key)?)
            }
            (Entries::Tree(..), key) => self.field(key.as_str()?, ""),
            (Entries::Computed(map), key) => {
                let at = map.entries.binary_search_by(|(own, _)| key_order(own, key)).ok().filter(|_| is_key(key))?;
                Some(Ok(map.entries[at].1.clone()))
            }
        }
    }

    /// Looks for `key` in a map, and for `property` in an object, where null counts as absent.
    #[inline]
    pub(crate) fn field(&self, key: &str, property: &str) -> Option<Result<Val<'a>, EvalError>> {
        match self.0 {
            Entries::Tree(map, Some(shape)) if shape.is_object() => {
                Some(Val::shaped(map.get(property).filter(|value| !value.is_null())?, shape.property(property)?))
            }
            Entries::Tree(map, shape) => Some(Val::read(map.get(key)?, shape.and_then(Shape::element))),
            Entries::Computed(_) => self.get(&key.into()),
        }
    }

    /// In the order of the keys. An object yields only the fields that rules can select.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Val<'a>, Val<'a>), EvalError>> {
        (0..self.len()).filter_map(|index| match &self.0 {
            Entries::Tree(map, Some(shape)) if shape.is_object() => {
                let name = &map.as_slice()[index].0;
                let key = Val::copied(escape_field_name(name).as_ref().unwrap_or(name));
                Some(self.field(name, name)?.map(|value| (key, value)))
            }
            Entries::Tree(map, shape) => {
                let (key, value) = &map.as_slice()[index];
                Some(Val::read(value, shape.and_then(Shape::element)).map(|value| (key.as_str().into(), value)))
            }
            Entries::Computed(map) => Some(Ok(map.entries[index].clone())),
        })
    }

    pub(super) fn equals(&self, other: &MapVal<'_>, meter: &Meter) -> Result<bool, EvalError> {
        if self.len() != other.len() || self.object_type() != other.object_type() {
            return Ok(false);
        }
        let difference = match (&self.0, &other.0) {
            (Entries::Tree(left, _), Entries::Tree(right, _)) if left.is_same(right) => None,
            // Both are sorted. Fields without a shape are compared as they are.
            (Entries::Tree(left, left_shape), Entries::Tree(right, right_shape)) => {
                first_match(left.iter().zip(*right).map(|((key, left), (other_key, right))| {
                    meter.scan(key.len())?;
                    let (left, right) =
                        (read_member(*left_shape, key, left)?, read_member(*right_shape, other_key, right)?);
                    Ok(key != other_key || !left.equals(&right, meter)?)
                }))?
            }
            (Entries::Tree(..), Entries::Computed(_)) => return other.equals(self, meter),
            (Entries::Computed(left), _) => first_match(left.entries.iter().map(|(key, left)| {
                meter.scan(key.byte_length())?;
                other.get(key).map_or(Ok(true), |right| Ok(!right?.equals(left, meter)?))
            }))?,
        };
        Ok(difference.is_none())
    }
}

fn read_member<'a>(owner: Option<&'a Shape>, key: &str, value: &'a wherry_object::Value) -> Result<Val<'a>, EvalError> {
    let shape = owner.and_then(|owner| owner.element().or_else(|| owner.property(key).map(|shape| &**shape)));
    Val::read(value, shape.filter(|_| !value.is_null()))
}
