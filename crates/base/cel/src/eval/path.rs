//! Field selection and indexing.

use wherry_object::{Map, Value};

use super::machine::{Evaluated, Machine};
use super::{Key, Node, Path};
use crate::syntax::Selection;
use crate::{EvalError, Val};

impl<'a> Machine<'a, '_> {
    pub(super) fn path(&mut self, path: &'a Path) -> Evaluated<'a> {
        match self.walk(path)? {
            (Some(value), false) => Ok(value),
            (found, _) => Val::optional(found),
        }
    }

    /// What the path leads to, and whether it passed an optional step. Only then may it lead nowhere.
    #[inline]
    pub(super) fn walk(&mut self, path: &'a Path) -> Result<(Option<Val<'a>>, bool), EvalError> {
        self.meter.charge(path.base_cost)?;
        let mut value = match &path.base {
            Node::Input(slot) => (self.activation.input)(*slot)?,
            Node::Local(index) => self.locals[*index].clone(),
            other => self.eval(other)?,
        };
        if let Val::Map(map) = &value
            && let Some(found) = map.as_untyped_tree().and_then(|tree| follow_fields(tree, &path.steps))
        {
            self.meter.charge(path.steps.len() as u64)?;
            return Ok((Some(found.into()), false));
        }
        let is_presence_test = matches!(path.steps.last(), Some((_, Selection::Presence)));
        let absent = || if is_presence_test { (Some(Val::Bool(false)), false) } else { (None, true) };
        let mut is_optional = false;
        for (key, selection) in &path.steps {
            if let Val::Optional(content) = &value {
                let Some(content) = content else { return Ok(absent()) };
                (value, is_optional) = (Val::clone(content), true);
            }
            is_optional |= *selection == Selection::Optional;
            let may_be_absent = is_optional || *selection == Selection::Presence;
            let found = match (key, &value) {
                (Key::Field(key, property), Val::Map(map)) => match map.field(key, property) {
                    None if !may_be_absent => Some(Err(no_such_key(&key.as_str().into()))),
                    found => found,
                },
                (Key::Field(key, _), _) => index(&value, &key.as_str().into(), may_be_absent),
                (Key::Computed(key), _) => {
                    let key = self.eval(key)?;
                    self.meter.scan(key.byte_length())?;
                    index(&value, &key, may_be_absent)
                }
            };
            self.meter.charge(u64::from(found.is_some() || !is_optional))?;
            let Some(found) = found else { return Ok(absent()) };
            value = found?;
            if let Val::Bytes(decoded) = &value {
                self.meter.work(decoded.len())?;
            }
        }
        Ok(if is_presence_test { (Some(Val::Bool(true)), false) } else { (Some(value), is_optional) })
    }
}

/// The commonest path, `object.a.b` with every field present, needs no value for the steps between.
#[inline]
fn follow_fields<'a>(root: &'a Map, steps: &[(Key, Selection)]) -> Option<&'a Value> {
    let mut found: Option<&Value> = None;
    for step in steps {
        let (Key::Field(key, _), Selection::Required) = step else { return None };
        found = Some(found.map_or(Some(root), Value::as_map)?.get(key)?);
    }
    found
}

#[cold]
fn no_such_key(key: &Val<'_>) -> EvalError {
    EvalError::new(format_args!("no such key: {}", key.describe()))
}

fn index<'a>(container: &Val<'a>, key: &Val<'_>, may_be_absent: bool) -> Option<Evaluated<'a>> {
    let refuse = |message: std::fmt::Arguments<'_>| Some(Err(EvalError::new(message)));
    let found = match (container, key) {
        (Val::Map(map), _) => map.get(key),
        (Val::List(list), Val::Int(at)) => usize::try_from(*at).ok().and_then(|at| list.get(at)),
        (Val::List(list), Val::Uint(at)) => list.get(*at as usize),
        (Val::List(list), Val::Double(at)) if at.fract() == 0.0 => list.get(*at as usize).filter(|_| *at >= 0.0),
        (Val::List(_), Val::Double(_)) => {
            return refuse(format_args!("unsupported index value {} in list", key.describe()));
        }
        (Val::List(_), _) => return refuse(format_args!("unsupported index type '{}' in list", key.type_name())),
        _ => None,
    };
    match container {
        _ if found.is_some() || may_be_absent => found,
        Val::List(_) => refuse(format_args!("index out of bounds: {}", key.describe())),
        _ => Some(Err(no_such_key(key))),
    }
}
