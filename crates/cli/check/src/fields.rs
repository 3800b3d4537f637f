//! Which field a message is about. The server's decoder, plugins and policies tell that only in prose, or not at all.

use wherry_manifests::value_at;
use wherry_object::Value;
use wherry_podsecurity::{Standard, Version};
use wherry_schema::{DecodeError, Numbers, Schema, Shape, builtin, normalize};

use crate::policies::Condition;
use crate::workloads::template_of;

/// Each value that has the wrong type or form, with its field.
pub(crate) fn undecodable(object: &Value) -> Vec<(String, DecodeError)> {
    let mut found = Vec::new();
    match builtin::by_kind(object.api_version(), object.kind()) {
        Some(schema) => descend(schema, object, "", &mut found),
        None => descend(builtin::OBJECT_META, object.metadata(), ".metadata", &mut found),
    }
    found
}

fn descend(schema: &Schema, value: &Value, path: &str, found: &mut Vec<(String, DecodeError)>) {
    let Err(error) = normalize(schema, &mut value.clone(), Numbers::Lenient) else { return };
    let earlier = found.len();
    if let Shape::List(list) = &schema.shape {
        for (index, item) in value.items().iter().enumerate() {
            descend(&list.items, item, &format!("{path}[{index}]"), found);
        }
    }
    for (key, member) in value.entries() {
        if let Some(schema) = schema.member(key) {
            descend(schema, member, &format!("{path}.{key}"), found);
        }
    }
    if found.len() == earlier {
        found.push((path.trim_start_matches('.').into(), error));
    }
}

/// Validation names a whole map, such as the labels, and quotes the key or the value that is wrong.
pub(crate) fn narrowed(field: &str, message: &str, object: &Value) -> String {
    let is_quoted = |text: &str| message.starts_with(&format!("Invalid value: {text:?}"));
    let mut members = value_at(object, field).unwrap_or(Value::null()).entries().iter();
    let wrong = members.find(|(key, value)| is_quoted(key) || value.as_str().is_some_and(is_quoted));
    wrong.map_or_else(|| field.into(), |(key, _)| format!("{field}[{key}]"))
}

/// Empty if the message points to none.
pub(crate) fn field_in(message: &str, object: &Value, conditions: &dyn Fn() -> std::rc::Rc<[Condition]>) -> String {
    let said = || Vec::from_iter(message.split_whitespace()).join(" ");
    of_pod_security(message, object)
        .or_else(|| of_pattern(message))
        .or_else(|| of_conditions(&said(), object, &conditions()))
        .or_else(|| of_words(message, object))
        .or_else(|| of_plugins(message, object))
        .unwrap_or_default()
}

fn of_pod_security(message: &str, object: &Value) -> Option<String> {
    let (level, _) = message.split_once("PodSecurity \"")?.1.split_once(':')?;
    let template = template_of(object);
    let pod = value_at(object, template)?;
    let violations = Standard { level: level.parse().ok()?, version: Version::Latest }.check(u32::MAX, pod);
    let named = violations.iter().filter(|violation| message.contains(violation.reason()));
    // What is set wrongly is easier to point at than what is missing.
    let first = named.flat_map(|violation| &violation.offences).min_by_key(|offence| offence.value.is_null())?;
    Some(format!("{template}.{}", first.path()).trim_start_matches('.').into())
}

fn of_pattern(message: &str) -> Option<String> {
    let pointer = message.split_once("at path /")?.1.split([' ', ':', '\'', '\n']).next()?;
    let step = |step: &str| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
    Some(String::from_iter(pointer.split('/').map(step)).trim_matches('.').into())
}

/// The deepest field that a condition with this message reads. One that is written for pods also fits their workloads.
fn of_conditions(message: &str, object: &Value, conditions: &[Condition]) -> Option<String> {
    let template = template_of(object);
    let chains = conditions.iter().filter(|it| message.contains(&it.says)).flat_map(|it| &it.reads);
    let chains = chains.flat_map(|chain| [format!("{template}.{chain}"), chain.clone()]);
    let present = chains.filter_map(|chain| {
        let chain = chain.trim_start_matches('.');
        let mut ends = chain.match_indices('.').map(|(at, _)| at).chain([chain.len()]);
        let end = ends.rfind(|end| value_at(object, &chain[..*end]).is_some())?;
        Some((end == chain.len(), chain[..end].to_owned()))
    });
    present.max_by_key(|(is_whole, field)| (*is_whole, field.len())).map(|(_, field)| field)
}

fn of_words(message: &str, object: &Value) -> Option<String> {
    let is_in_pod = |word: &str| [".containers[", ".initContainers["].iter().any(|start| word.starts_with(start));
    let starts = ["spec.", ".spec.", "metadata.", ".metadata.", ".data.", ".status."];
    let mut words = message.split([' ', ':', '\n']).map(|word| word.trim_start_matches('['));
    let word = words.find(|word| is_in_pod(word) || starts.iter().any(|start| word.starts_with(start)))?;
    if !is_in_pod(word) {
        return Some(word.trim_start_matches('.').trim_end_matches(',').into());
    }
    // A constraint leaves out `securityContext`, and a container may have its value from the pod.
    let (container, inner) = word.split_once("].")?;
    let fields = [
        format!("spec{container}].securityContext.{inner}"),
        format!("spec{container}].{inner}"),
        format!("spec.securityContext.{inner}"),
        format!("spec.{inner}"),
    ];
    fields.iter().find(|field| value_at(object, field).is_some()).or(fields.first()).cloned()
}

fn of_plugins(message: &str, object: &Value) -> Option<String> {
    let fields = [
        ("serviceaccount \"", "spec.serviceAccountName"),
        ("no PriorityClass", "spec.priorityClassName"),
        ("RuntimeClass \"", "spec.runtimeClassName"),
        ("quota: ", "spec.containers[0].resources"),
        (" per Container ", "spec.containers[0].resources"),
    ];
    let is_meant = |(words, _): &(&str, &str)| object.kind() == "Pod" && message.contains(words);
    let own = fields.into_iter().find(is_meant).map(|(_, field)| field);
    let of_type = if message.contains("it is served as") { "apiVersion" } else { "kind" };
    own.or(message.starts_with("no matches for kind").then_some(of_type)).map(String::from)
}
