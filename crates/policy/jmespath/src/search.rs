use std::borrow::Cow;

use wherry_object::{List, Str, Value};

use crate::budget::STEP;
use crate::parser::{Elements, Node};
use crate::{Error, Surroundings};

type Found<'a> = Result<Cow<'a, Value>, Error>;

const NULL: Found<'static> = Ok(Cow::Owned(Value::Null));

fn is_truthy(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_)) || !value.is_zero()
}

/// Goes on from `from`, and keeps borrowing if that did.
fn onward<'a>(
    from: Cow<'a, Value>,
    node: &'a Node,
    step: impl for<'b> Fn(&'b Node, &'b Value) -> Found<'b>,
) -> Found<'a> {
    match from {
        Cow::Borrowed(value) => step(node, value),
        Cow::Owned(value) => step(node, &value).map(|found| Cow::Owned(found.into_owned())),
    }
}

impl Surroundings<'_> {
    /// A missing key reads as null.
    pub(crate) fn lenient<'a>(&self, node: &'a Node, data: &'a Value) -> Found<'a> {
        match self.strict(node, data) {
            Err(Error::UnknownKey(_)) => NULL,
            other => other,
        }
    }

    pub(crate) fn strict<'a>(&self, node: &'a Node, data: &'a Value) -> Found<'a> {
        self.budget.spend(STEP)?;
        let built = match node {
            Node::Current => return Ok(Cow::Borrowed(data)),
            Node::Literal(value) => return self.budget.spend_on(value).map(|()| Cow::Borrowed(value)),
            Node::Path(keys) => return follow(keys, data).map(Cow::Borrowed),
            Node::Index(index) => {
                let at = usize::try_from(if *index < 0 { index + data.items().len() as i64 } else { *index });
                return at.map_or(NULL, |at| Ok(Cow::Borrowed(&data[at])));
            }
            Node::Then(pair) => return onward(self.strict(&pair[0], data)?, &pair[1], |n, v| self.strict(n, v)),
            Node::Pipe(pair) => return onward(self.lenient(&pair[0], data)?, &pair[1], |n, v| self.lenient(n, v)),
            Node::Or(pair) => {
                let left = self.lenient(&pair[0], data)?;
                return if is_truthy(&left) { Ok(left) } else { self.lenient(&pair[1], data) };
            }
            Node::And(pair) => {
                let left = self.lenient(&pair[0], data)?;
                return if is_truthy(&left) { self.strict(&pair[1], data) } else { Ok(left) };
            }
            Node::Binding(name) => {
                let bound = self.bindings.iter().rfind(|(known, _)| known == name);
                bound.ok_or_else(|| Error::Function(format!("variable not defined: ${name}")))?.1.clone()
            }
            Node::Not(inner) => (!is_truthy(&*self.lenient(inner, data)?)).into(),
            Node::Equal(wanted, pair) => {
                let (left, right) = (self.lenient(&pair[0], data)?, self.lenient(&pair[1], data)?);
                self.budget.spend_on(&right)?;
                (left.total_cmp(&right).is_eq() == *wanted).into()
            }
            Node::Ordered(holds, pair) => {
                let numbers = self.lenient(&pair[0], data)?.as_float().zip(self.lenient(&pair[1], data)?.as_float());
                numbers.and_then(|(left, right)| left.partial_cmp(&right)).map(holds).into()
            }
            Node::Project(elements, pair) => self.project(elements, pair, data)?,
            Node::List(_) | Node::Map(_) if data.is_null() => Value::Null,
            Node::List(nodes) => Value::List(nodes.iter().map(|node| self.copy(node, data)).collect::<Result<_, _>>()?),
            Node::Map(entries) => {
                let entries = entries.iter().map(|(key, node)| {
                    self.budget.spend(key.len())?;
                    Ok((key.clone(), self.copy(node, data)?))
                });
                Value::Map(entries.collect::<Result<_, Error>>()?)
            }
            Node::Call(Ok(function), arguments) => function.apply(self, arguments, data)?,
            Node::Call(Err(name), _) => return Err(Error::Function(format!("unknown function: {name}"))),
            Node::Reference(_) => Value::Null,
        };
        Ok(Cow::Owned(built))
    }

    /// For a value that may come to stand in a result more than once.
    pub(crate) fn copy(&self, node: &Node, data: &Value) -> Result<Value, Error> {
        let found = self.lenient(node, data)?;
        self.budget.spend_on(&found)?;
        Ok(found.into_owned())
    }

    fn project(&self, elements: &Elements, [source, each]: &[Node; 2], data: &Value) -> Result<Value, Error> {
        let source = match self.lenient(source, data) {
            // The dialect also hides a function's error here, except in front of `[*]` and slices.
            Err(Error::Function(message) | Error::NullArgument(message))
                if !matches!(elements, Elements::All | Elements::Slice(_)) =>
            {
                return self.budget.spend(message.len()).map(|()| Value::Null);
            }
            other => other?,
        };
        let mut results = List::new();
        let mut take = |element: &Value| {
            let found = if self.bindings.is_empty() {
                self.lenient(each, element)?.into_owned()
            } else {
                self.copy(each, element)?
            };
            if !found.is_null() {
                results.push(found);
            }
            Ok(())
        };
        match (elements, &*source) {
            (Elements::Values, Value::Map(map)) => map.values().try_for_each(take)?,
            (Elements::All, Value::List(items)) => items.iter().try_for_each(take)?,
            (Elements::Flattened, Value::List(items)) => {
                self.budget.spend(items.len())?;
                items
                    .iter()
                    .flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)))
                    .try_for_each(take)?;
            }
            (Elements::Slice(parts), Value::List(items)) => {
                slice(*parts, items.len())?.try_for_each(|at| take(&items[at]))?
            }
            (Elements::Filtered(condition), Value::List(items)) => {
                for item in items {
                    if is_truthy(&*self.lenient(condition, item)?) {
                        take(item)?;
                    }
                }
            }
            _ => return Ok(Value::Null),
        }
        Ok(Value::List(results))
    }
}

fn follow<'a>(keys: &[Str], data: &'a Value) -> Result<&'a Value, Error> {
    keys.iter().try_fold(data, |value, key| match value {
        Value::Map(map) => map.get(key).ok_or_else(|| Error::UnknownKey(key.clone())),
        _ => Ok(Value::null()),
    })
}

fn slice([start, stop, step]: [Option<i64>; 3], length: usize) -> Result<impl Iterator<Item = usize>, Error> {
    let (step, length) = (step.unwrap_or(1), length as i64);
    let (lowest, highest) = match step {
        0 => return Err(Error::Function("Invalid slice, step cannot be 0".into())),
        1.. => (0, length),
        _ => (-1, length - 1),
    };
    let place = |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let (first, end) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (first, end) = (start.map_or(first, place), stop.map_or(end, place));
    let positions = std::iter::successors(Some(first), move |at| at.checked_add(step));
    Ok(positions.take_while(move |at| if step > 0 { *at < end } else { *at > end }).map(|at| at as usize))
}
