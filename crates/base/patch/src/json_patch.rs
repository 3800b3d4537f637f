//! JSON patch (RFC 6902), as lenient as kube-apiserver's: indices may be negative, and an absent member reads as
//! null, so that it can be replaced, copied and tested.

use std::borrow::Cow;

use wherry_object::gofmt::Quoted;
use wherry_object::{Value, json};

use crate::PatchError;
use crate::error::{Budget, cannot_unmarshal};

const MAX_OPERATIONS: usize = 10_000;
const MAX_COPIED_BYTES: usize = 3 << 20;
/// A step is one item shifted along by an insertion or removal.
const MAX_STEPS: usize = 200_000_000;
/// The price of visiting a value, in steps.
const VISIT_STEPS: usize = 8;

const MISSING: &str = "missing value";

pub fn json_patch(target: &Value, patch: &Value) -> Result<Value, PatchError> {
    let operations = read_operations(patch)?;
    let mut document = Document { root: target.clone(), copied_bytes: 0, budget: Budget(MAX_STEPS) };
    for operation in operations {
        document.perform(operation)?;
    }
    Ok(document.root)
}

/// What field validation reports about a JSON patch itself, such as `json patch unknown field "[0].valeu"`.
pub fn json_patch_unknown_fields(patch: &Value) -> impl Iterator<Item = String> {
    patch.items().iter().enumerate().flat_map(|(index, operation)| {
        let keys = operation.entries().keys();
        let unknown = keys.filter(|key| !matches!(key.as_str(), "op" | "path" | "from" | "value"));
        unknown.map(move |key| format!("json patch unknown field {}", Quoted(&format!("[{index}].{key}"))))
    })
}

fn read_operations(patch: &Value) -> Result<&[Value], PatchError> {
    let malformed = |value, destination: &str| {
        Err(PatchError::Malformed(format!("error decoding patch: {}", cannot_unmarshal(value, destination))))
    };
    if !matches!(patch, Value::List(_) | Value::Null) {
        return malformed(patch, "value of type []handlers.jsonPatchOp");
    }
    for operation in patch.items() {
        if !matches!(operation, Value::Map(_) | Value::Null) {
            return malformed(operation, "value of type handlers.jsonPatchOp");
        }
        for key in ["op", "path", "from"] {
            if !matches!(operation[key], Value::String(_) | Value::Null) {
                return malformed(&operation[key], &format!("struct field jsonPatchOp.{key} of type string"));
            }
        }
    }
    match patch.items().len() {
        0..=MAX_OPERATIONS => Ok(patch.items()),
        count => Err(PatchError::TooLarge(format!(
            "The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {count}"
        ))),
    }
}

struct Document {
    root: Value,
    copied_bytes: usize,
    budget: Budget,
}

impl Document {
    fn perform(&mut self, operation: &Value) -> Result<(), PatchError> {
        let verb = operation["op"].as_str().unwrap_or("unknown");
        let pointer = |key: &str| {
            let refusal = || PatchError::Inapplicable(format!("{verb} operation failed to decode {key}: {MISSING}"));
            operation[key].as_str().map(|text| Pointer { verb, text }).ok_or_else(refusal)
        };
        let value = &operation["value"];
        match verb {
            "add" => {
                let path = pointer("path")?;
                self.check_depth(path, value)?;
                self.insert(path, value.clone())
            }
            "remove" => self.take(pointer("path")?, "path").map(drop),
            "replace" => self.replace(pointer("path")?, value),
            "move" => self.relocate(pointer("from")?, pointer("path")?),
            "copy" => self.copy(pointer("from")?, pointer("path")?),
            "test" => self.test(pointer("path")?, operation.get("value")),
            _ => Err(PatchError::Inapplicable(format!("Unexpected kind: {verb}"))),
        }
    }

    fn insert(&mut self, path: Pointer<'_>, value: Value) -> Result<(), PatchError> {
        let missing = || match path.verb {
            "add" => path.missing("path", format_args!("\"{}\"", path.text)),
            _ => path.missing("destination path", path.text),
        };
        match path.parent_mut(&mut self.root).ok_or_else(missing)? {
            (Value::List(items), key) => {
                let at = if key == "-" { items.len() } else { path.index(&key, items.len() + 1)? };
                self.budget.spend(items.len() - at)?;
                items.insert(at, value);
            }
            (map, key) => {
                self.budget.spend(map.entries().len())?;
                map.set(&*key, value);
            }
        }
        Ok(())
    }

    fn take(&mut self, path: Pointer<'_>, role: &str) -> Result<Value, PatchError> {
        let missing = || match path.verb {
            "remove" => path.missing(role, format_args!("\"{}\"", path.text)),
            _ => path.missing(role, path.text),
        };
        match path.parent_mut(&mut self.root).ok_or_else(missing)? {
            (Value::List(items), key) => {
                let at = path.index(&key, items.len())?;
                self.budget.spend(items.len() - at)?;
                Ok(items.remove(at))
            }
            (map, key) => {
                self.budget.spend(map.entries().len())?;
                map.remove(&key)
                    .ok_or_else(|| path.failed(format_args!("Unable to remove nonexistent key: {key}: {MISSING}")))
            }
        }
    }

    fn replace(&mut self, path: Pointer<'_>, value: &Value) -> Result<(), PatchError> {
        self.check_depth(path, value)?;
        if path.text.is_empty() {
            if !is_container(value) {
                return Err(PatchError::Inapplicable("replace operation value must be object or array".into()));
            }
            self.root = value.clone();
            return Ok(());
        }
        match path.parent_mut(&mut self.root).ok_or_else(|| path.missing("path", path.text))? {
            (Value::List(items), key) => {
                let at = path.index(&key, items.len()).map_err(|_| path.missing("key", path.text))?;
                items.make_mut()[at] = value.clone();
                Ok(())
            }
            _ => self.insert(path, value.clone()),
        }
    }

    fn relocate(&mut self, from: Pointer<'_>, path: Pointer<'_>) -> Result<(), PatchError> {
        let value = self.take(from, "from path")?;
        if path.depth() > from.depth() {
            self.check_depth(path, &value)?;
        }
        self.insert(path, value)
    }

    fn copy(&mut self, from: Pointer<'_>, path: Pointer<'_>) -> Result<(), PatchError> {
        let value = from.read(&self.root, "from path")?.clone();
        self.copied_bytes += json::to_vec(&value).len();
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(PatchError::Inapplicable(format!(
                "Unable to complete the copy, the accumulated size increase of copy is {}, exceeding the limit {MAX_COPIED_BYTES}",
                self.copied_bytes
            )));
        }
        self.check_depth(path, &value)?;
        self.insert(path, value)
    }

    fn test(&self, path: Pointer<'_>, expected: Option<&Value>) -> Result<(), PatchError> {
        let found = if path.text.is_empty() { &self.root } else { path.read(&self.root, "path")? };
        if Some(found) == expected {
            return Ok(());
        }
        Err(PatchError::TestFailed { path: path.text.into() })
    }

    /// Checked at every step, since even dropping a tree that is too deep would overflow the stack.
    fn check_depth(&mut self, path: Pointer<'_>, value: &Value) -> Result<(), PatchError> {
        self.budget.spend(VISIT_STEPS * count_values(value))?;
        if value.is_deeper_than(json::MAX_DEPTH.saturating_sub(path.depth())) {
            return Err(PatchError::TooLarge(format!("the patched object nests more than {} deep", json::MAX_DEPTH)));
        }
        Ok(())
    }
}

/// A JSON pointer, with the verb to blame if it leads nowhere.
#[derive(Clone, Copy)]
struct Pointer<'a> {
    verb: &'a str,
    text: &'a str,
}

impl<'a> Pointer<'a> {
    fn depth(self) -> usize {
        self.text.matches('/').count()
    }

    /// The steps to the parent, and the last step. Whatever precedes the first slash is ignored.
    fn split(self) -> Option<(impl Iterator<Item = Cow<'a, str>>, Cow<'a, str>)> {
        let (parents, last) = self.text.rsplit_once('/')?;
        Some((parents.split('/').skip(1).map(unescape), unescape(last)))
    }

    fn parent_mut(self, root: &mut Value) -> Option<(&mut Value, Cow<'a, str>)> {
        let (mut steps, last) = self.split()?;
        let parent = steps.try_fold(root, |value, step| match value {
            Value::List(items) => position(&step, items.len()).map(|at| &mut items.make_mut()[at]),
            other => other.get_mut(&step),
        })?;
        is_container(parent).then_some((parent, last))
    }

    fn read<'v>(self, root: &'v Value, role: &str) -> Result<&'v Value, PatchError> {
        let missing = || self.missing(role, self.text);
        let (mut steps, last) = self.split().ok_or_else(missing)?;
        let parent = steps.try_fold(root, |value, step| match value {
            Value::List(items) => position(&step, items.len()).map(|at| &items[at]),
            other => other.get(&step),
        });
        match parent.ok_or_else(missing)? {
            Value::List(items) => Ok(&items[self.index(&last, items.len())?]),
            map @ Value::Map(_) => Ok(&map[&*last]),
            _ => Err(missing()),
        }
    }

    fn index(self, step: &str, length: usize) -> Result<usize, PatchError> {
        position(step, length).ok_or_else(|| match step.parse::<i64>() {
            Ok(index) => self.failed(format_args!("Unable to access invalid index: {index}: invalid index referenced")),
            Err(_) => self.failed(format_args!("value was not a proper array index: '{step}'")),
        })
    }

    fn missing(self, role: &str, shown: impl std::fmt::Display) -> PatchError {
        let verb = self.verb;
        let subject = if self.verb == "test" { "" } else { "doc " };
        PatchError::Inapplicable(format!(
            "{verb} operation does not apply: {subject}is missing {role}: {shown}: {MISSING}"
        ))
    }

    fn failed(self, cause: impl std::fmt::Display) -> PatchError {
        PatchError::Inapplicable(format!("error in {} for path: '{}': {cause}", self.verb, self.text))
    }
}

fn unescape(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

/// A negative index counts from the end.
fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let at = if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() };
    (at < length).then_some(at)
}

fn is_container(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_))
}

fn count_values(value: &Value) -> usize {
    1 + value.items().iter().chain(value.entries().values()).map(count_values).sum::<usize>()
}
