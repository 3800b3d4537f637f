//! `$(./../path)`, which stands for another value of the same pattern.

use std::cell::{Cell, OnceCell};

use wherry_object::Value;

use crate::classic::pattern::Anchor;
use crate::classic::{Fault, printed};

/// Of a reference, and of what a message shows of a path.
pub const MAX_PATH_BYTES: usize = 1024;
/// Filling in all references may cost this many times the document's size.
const MAX_GROWTH: usize = 32;

pub fn shown(path: &[&str]) -> String {
    path.iter().flat_map(|step| ["/", step]).flat_map(str::chars).take(MAX_PATH_BYTES).collect()
}

/// What references point into.
pub struct Document<'a> {
    root: &'a Value,
    allowance: OnceCell<Cell<usize>>,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Document<'a> {
        Document { root, allowance: OnceCell::new() }
    }

    fn spend(&self, cost: usize) -> Option<()> {
        let allowance = self.allowance.get_or_init(|| Cell::new(MAX_GROWTH * self.root.to_string().len()));
        allowance.update(|left| left.saturating_sub(cost));
        (allowance.get() > 0).then_some(())
    }

    /// `text` with its references filled in and `\$(` unescaped. It stands at `path`.
    pub fn expand(&self, text: &str, path: &[&str]) -> Result<String, Fault> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("$(") {
            let word = after[..after.floor_char_boundary(MAX_PATH_BYTES)].split(' ').next().unwrap_or_default();
            let end = word.rfind(')').filter(|end| *end > 0);
            rest = after;
            match (end, before.strip_suffix('\\')) {
                (Some(_), Some(unescaped)) => expanded.extend([unescaped, "$("]),
                (None, _) => expanded.extend([before, "$("]),
                (Some(end), None) => {
                    let Some(found) = self.resolve(&word[..end], path) else {
                        let unresolved = format!(
                            "failed to resolve $({}) at path /{}",
                            &word[..end],
                            shown(path).trim_start_matches('/')
                        );
                        return Err(Fault::new(match self.spend(0) {
                            Some(()) => unresolved,
                            None => format!(
                                "{unresolved}: references may make a pattern at most {MAX_GROWTH} times as long"
                            ),
                        }));
                    };
                    expanded.extend([before, &found]);
                    rest = &after[end + 1..];
                }
            }
        }
        Ok(expanded + rest)
    }

    /// A reference may start with an operator, which then stands before the value.
    fn resolve(&self, reference: &str, from: &[&str]) -> Option<String> {
        self.spend(from.len())?;
        let target = reference.trim_start_matches(['<', '>', '=', '!']);
        let mut steps = if target.starts_with('/') { Vec::new() } else { from.to_vec() };
        for step in target.split('/').filter(|step| !matches!(*step, "" | ".")) {
            if step == ".." {
                steps.pop();
            } else {
                steps.push(step);
            }
        }
        let found = steps.into_iter().try_fold(self.root, |value, step| match value {
            Value::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step).or_else(|| {
                self.spend(value.entries().len())?;
                value
                    .entries()
                    .iter()
                    .find(|(key, _)| Anchor::split(key).1 == Anchor::split(step).1)
                    .map(|(_, item)| item)
            }),
        })?;
        self.spend(found.text().len())?;
        let is_scalar = found.as_str().is_some() || found.as_float().is_some();
        is_scalar.then(|| format!("{}{}", &reference[..reference.len() - target.len()], printed(found)))
    }
}
