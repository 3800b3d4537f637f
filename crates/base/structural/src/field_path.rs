use wherry_object::FieldPath;

use super::Node;

/// Follows a path such as `.spec.labels['a.b']` through the schema. `brackets` allows the second form of step.
pub fn resolve_field_path<'a>(
    mut node: &'a Node,
    mut rest: &str,
    brackets: bool,
) -> Result<(FieldPath, &'a Node), String> {
    const END: &str = "unexpected end of JSON path";
    let word_length = |text: &str| text.find(['.', '[', ']']).unwrap_or(text.len());
    let mut path = FieldPath::default();
    while !rest.is_empty() {
        let name: String = if let Some(after) = rest.strip_prefix('.') {
            let name;
            (name, rest) = after.split_at(word_length(after).max(after.ceil_char_boundary(1)));
            Some(name).filter(|name| !name.is_empty()).ok_or(END)?.into()
        } else if let Some(after) = rest.strip_prefix('[') {
            if !brackets {
                return Err("array notation is not allowed".into());
            }
            let quoted = after.strip_prefix('\'').and_then(|after| after.split_once("']"));
            let (name, after) = quoted
                .ok_or_else(|| format!("expected single quoted string but got {}", &after[..word_length(after)]))?;
            rest = after;
            name.replace("\\'", "'").replace("\\\\", "\\")
        } else {
            return Err(format!("expected [ or . but got: {}", &rest[..word_length(rest).max(1)]));
        };
        path = if node.property(&name).is_some() { path.child(&name) } else { path.key(&name) };
        node = node.member(&name).ok_or("does not refer to a valid field")?;
    }
    Ok((path, node))
}
