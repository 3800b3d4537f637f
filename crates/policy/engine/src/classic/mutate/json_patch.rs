//! `patchesJson6902`: `add` makes missing parents, and `remove` of what is absent does nothing.

use wherry_jmespath::Budget;
use wherry_object::{Value, value, yaml};

use crate::classic::Fault;

/// How many nulls an `add` may put before an index in a list that it makes.
const MAX_PADDING: usize = 1000;

pub fn parse_operations(text: &str) -> Result<Value, Fault> {
    match yaml::parse(text.as_bytes()).map(|parsed| parsed.value) {
        Ok(operations @ (Value::List(_) | Value::Null)) => Ok(operations),
        Ok(other) => {
            Err(Fault::new(format!("failed to decode patches: a list is needed, not a {}", other.type_name())))
        }
        Err(cause) => Err(Fault::new(format!("failed to convert patchesJSON6902 to JSON: {cause}"))),
    }
}

pub fn apply(object: &Value, operations: &Value, budget: &Budget) -> Result<Value, Fault> {
    let mut object = object.clone();
    for operation in operations.items() {
        let (verb, path) = (operation["op"].text(), operation["path"].text());
        let steps = steps_of(path);
        budget.spend_on(operation)?;
        // Each operation copies the containers on its way.
        let way = (0..steps.len()).map_while(|depth| find(&object, &steps[..depth]));
        budget.spend(way.map(|container| 32 * (1 + container.items().len() + container.entries().len())).sum())?;
        match verb {
            "remove" if is_absent(&object, &steps) => continue,
            "replace" if find(&object, &steps).is_none() => {
                return Err(Fault::new(format!(
                    "replace operation does not apply: doc is missing key: {path}: missing value"
                )));
            }
            "add" => make_parents(&mut object, &steps),
            "copy" => budget.spend_on(find(&object, &steps_of(operation["from"].text())).unwrap_or(Value::null()))?,
            _ => {}
        }
        object = wherry_patch::json_patch(&object, &value!([operation])).map_err(Fault::new)?;
    }
    Ok(object)
}

/// A path that is too deep for any object is cut short here, and refused when it is applied.
fn steps_of(pointer: &str) -> Vec<String> {
    let steps = pointer.split('/').skip(1).take(wherry_object::json::MAX_DEPTH);
    steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { Some(index.unsigned_abs()) }
}

fn find<'a>(object: &'a Value, steps: &[String]) -> Option<&'a Value> {
    steps.iter().try_fold(object, |value, step| match value {
        Value::List(items) => items.get(position(step, items.len())?),
        other => other.get(step),
    })
}

/// A last step that is no index, in a list, is a mistake and not an absence.
fn is_absent(object: &Value, steps: &[String]) -> bool {
    let is_mistake = steps.split_last().is_some_and(|(last, way)| {
        find(object, way).is_some_and(|parent| parent.as_list().is_some()) && last.parse::<isize>().is_err()
    });
    !is_mistake && find(object, steps).is_none()
}

fn make_parents(mut place: &mut Value, steps: &[String]) {
    for pair in steps.windows(2) {
        place = match place {
            Value::Map(map) => map.entry(&pair[0]),
            Value::List(items) => {
                // The last item of an empty list is one that has to be made.
                let at = position(&pair[0], items.len()).or((pair[0] == "-1").then_some(0));
                let Some(at) = at.filter(|at| *at <= items.len() + MAX_PADDING) else {
                    return;
                };
                items.extend((items.len()..=at).map(|_| Value::Null));
                &mut items.make_mut()[at]
            }
            _ => return,
        };
        if place.is_null() {
            *place = match pair[1].parse::<isize>() {
                Ok(index) => vec![Value::Null; index.clamp(0, MAX_PADDING as isize).unsigned_abs()].into(),
                Err(_) if pair[1] == "-" => Value::empty_list(),
                Err(_) => Value::empty_map(),
            };
        }
    }
}
