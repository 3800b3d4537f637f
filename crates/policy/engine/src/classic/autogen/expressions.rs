//! Leads the paths in a rule's expressions through the pod template. Other text stays as it is.

use wherry_object::Value;

use super::{OWN_METADATA, items_mut};
use crate::classic::map_strings;
use crate::classic::variables::{Piece, pieces};

/// How deep variables may stand inside each other.
const MAX_NESTING: usize = 16;

pub fn lead_into_template(rule: &Value, template: &str) -> Value {
    let step = format!(".{template}");
    let mut moved = map_strings(rule, &|text| inserted(text, &step, in_text(text, false)));
    move_bare_expressions(&mut moved, &step);
    // Braces in CEL are no variables, so these start again from what was written.
    if let Some(conditions) = rule.get("celPreconditions") {
        moved.set("celPreconditions", moved_cel(conditions, &step));
    }
    if let Some(cel) = rule["validate"].get("cel") {
        moved.entry("validate").set("cel", moved_cel(cel, &step));
    }
    moved
}

fn is_about_template(object: &str, fields: &[&str]) -> bool {
    matches!(object, "object" | "oldObject")
        && match fields {
            ["metadata", field, ..] => !OWN_METADATA.contains(field),
            ["metadata" | "spec", ..] => true,
            _ => false,
        }
}

fn inserted(text: &str, step: &str, mut places: Vec<usize>) -> String {
    places.sort_unstable();
    let (mut out, mut copied) = (String::new(), 0);
    for place in places {
        out.extend([&text[copied..place], step]);
        copied = place;
    }
    out + &text[copied..]
}

/// The places in an expression at which the way to the template belongs.
fn in_jmespath(expression: &str) -> Vec<usize> {
    let paths = wherry_jmespath::plain_paths(expression).unwrap_or_default();
    let place = |path: &wherry_jmespath::PlainPath| {
        let keys = Vec::from_iter(path.iter().map(|(key, _)| key.as_str()));
        // Quotes, as in `request."object"`, are how a policy asks for the controller itself.
        let is_quoted = path.iter().take(3).any(|(_, end)| expression[..*end].ends_with('"'));
        let is_moved = matches!(&keys[..], ["request", object, fields @ ..] if is_about_template(object, fields));
        (is_moved && !is_quoted).then(|| path[1].1)
    };
    paths.iter().filter_map(place).collect()
}

/// The places in the variables of `text`, or with `is_bare` those in what stands around them.
fn in_text(text: &str, is_bare: bool) -> Vec<usize> {
    let mut places = Vec::new();
    // Each round covers the innermost variables with a name of their length, which lays bare those around them.
    let mut rest = text.to_owned();
    for _ in 0..MAX_NESTING {
        let mut covered = String::with_capacity(rest.len());
        for piece in pieces(&rest) {
            match piece {
                Piece::Literal(literal) => covered.push_str(literal),
                Piece::Variable(source) => {
                    let source = source.trim_start_matches('-');
                    let start = source.as_ptr().addr() - rest.as_ptr().addr();
                    let end = start + source.len();
                    let end = rest[end..].find("}}").map_or(rest.len(), |at| end + at + 2);
                    places.extend(in_jmespath(source).into_iter().map(|place| start + place));
                    covered.push_str(&"_".repeat(end - covered.len()));
                }
            }
        }
        if covered == rest {
            break;
        }
        rest = covered;
    }
    if is_bare { in_jmespath(&rest) } else { places }
}

/// The `list` of a loop and the `jmesPath` of a variable are expressions without braces.
fn move_bare_expressions(holder: &mut Value, step: &str) {
    let change = |place: Option<&mut Value>| {
        if let Some(place) = place.filter(|place| place.as_str().is_some()) {
            *place = inserted(place.text(), step, in_text(place.text(), true)).into();
        }
    };
    change(holder.get_mut("list"));
    for entry in items_mut(holder, "context").iter_mut().filter(|entry| entry["variable"]["value"].is_null()) {
        change(entry.get_mut("variable").and_then(|variable| variable.get_mut("jmesPath")));
    }
    for action in ["validate", "mutate"] {
        holder.get_mut(action).into_iter().for_each(|inner| move_bare_expressions(inner, step));
    }
    items_mut(holder, "foreach").iter_mut().for_each(|inner| move_bare_expressions(inner, step));
}

fn moved_cel(part: &Value, step: &str) -> Value {
    let member = |key: &str, member: &Value| match (key, member) {
        ("expression" | "messageExpression" | "valueExpression", Value::String(expression)) => {
            let mentions = wherry_cel::mentions(expression);
            let places = mentions.iter().filter(|it| is_about_template(it.name, &it.fields)).map(|it| it.end);
            inserted(expression, step, places.collect()).into()
        }
        _ => moved_cel(member, step),
    };
    match part {
        Value::List(items) => items.iter().map(|item| moved_cel(item, step)).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, item)| (key.clone(), member(key, item))).collect()),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A `^` marks each place.
    #[track_caller]
    fn check(marked: &str, is_bare: bool) {
        let text = marked.replace('^', "");
        assert_eq!(inserted(&text, "^", in_text(&text, is_bare)), marked);
    }

    #[test]
    fn paths_in_variables_are_moved() {
        check("é {{ request.object^.spec.a || request.oldObject^.metadata.labels.b }}", false);
        check("{{- request.object^.spec.\"a\" }} {{length(request . object^ . spec)}}", false);
        check("{{ request.object^.spec.a[{{ request.object^.spec.b }}].c }}", false);
        check("{{ request.object^.spec.a[?b == '{{ request.object^.spec.b }}'].{c: c} }}", false);
        check("request.object^.spec.a[{{ request.object.spec.b }}]", true);
    }

    #[test]
    fn text_literals_and_other_paths_stay() {
        check("request.object.spec \\{{ request.object.spec }} {{ 'request.object.spec' }} {{ }} {{-}}", false);
        check("{{ request.\"object\".spec }} {{ request.object.\"metadata\" }}", false);
        check("{{ a.request.object.spec }} {{ request.object.specimen }} {{ request.object.kind }}", false);
        check("{{ request.object.metadata.namespace }} {{ request.object.metadata.\"name\" }}", false);
    }
}
