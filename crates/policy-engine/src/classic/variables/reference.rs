//! `$(./../path)`, which stands for another value of the same pattern.

use wherry_object::Value;

use crate::classic::pattern::Anchor;
use crate::classic::{Fault, printed};

const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// `text` with its references filled in and `\$(` unescaped. It stands at `path` in `document`.
pub fn expand(text: &str, path: &[&str], document: &Value) -> Result<String, Fault> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("$(") {
        let word = after.split(' ').next().unwrap_or_default();
        let end = word.rfind(')').filter(|end| *end > 0);
        rest = after;
        match (end, before.strip_suffix('\\')) {
            (Some(_), Some(unescaped)) => expanded.extend([unescaped, "$("]),
            (None, _) => expanded.extend([before, "$("]),
            (Some(end), None) => {
                let found = resolve(&word[..end], path, document).filter(|_| expanded.len() < MAX_EXPANDED_BYTES);
                let unresolved = || format!("failed to resolve $({}) at path /{}", &word[..end], path.join("/"));
                expanded.extend([before, &found.ok_or_else(|| Fault::new(unresolved()))?]);
                rest = &after[end + 1..];
            }
        }
    }
    Ok(expanded + rest)
}

/// A reference may start with an operator, which then stands before the value.
fn resolve(reference: &str, from: &[&str], document: &Value) -> Option<String> {
    let target = reference.trim_start_matches(['<', '>', '=', '!']);
    let mut steps = if target.starts_with('/') { Vec::new() } else { from.to_vec() };
    for step in target.split('/').filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            steps.pop();
        } else {
            steps.push(step);
        }
    }
    let found = steps.into_iter().try_fold(document, |value, step| match value {
        Value::List(items) => items.get(step.parse::<usize>().ok()?),
        _ => {
            value.entries().iter().find(|(key, _)| Anchor::split(key).1 == Anchor::split(step).1).map(|(_, item)| item)
        }
    })?;
    let is_scalar = found.as_str().is_some() || found.as_float().is_some();
    is_scalar.then(|| format!("{}{}", &reference[..reference.len() - target.len()], printed(found)))
}
