//! Flux's `${NAME}`.

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// Works on the text, as Flux does, so that a variable can stand for a number. One whose value is not known stays.
pub(crate) fn substitute(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
    let opts_out = |document: &str| document.lines().any(|line| line.contains(OPT_OUT) && line.contains("disabled"));
    let documents = text.split_inclusive("\n---");
    documents.map(|it| if opts_out(it) { it.into() } else { substitute_all(it, value_of) }).collect()
}

fn substitute_all(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    // Where each expression that is still open starts in the result. A default may hold another.
    let mut open = Vec::new();
    for piece in text.split_inclusive(['{', '}', '\n']) {
        result += piece;
        if piece.ends_with("$${") {
            result.remove(result.len() - 2);
        } else if piece.ends_with("${") {
            open.push(result.len() - 2);
        } else if piece.ends_with('\n') {
            open.clear();
        } else if piece.ends_with('}')
            && let Some(start) = open.pop()
            && let Some(value) = evaluate(&result[start + 2..result.len() - 1], value_of)
        {
            result.replace_range(start.., &value);
        }
    }
    result
}

fn evaluate(expression: &str, value_of: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let length = expression.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(expression.len());
    let (name, operation) = expression.split_at(length);
    let value = value_of(name);
    if let Some(default) = [":=", ":-", "="].iter().find_map(|operator| operation.strip_prefix(operator)) {
        return Some(value.filter(|it| !it.is_empty()).unwrap_or_else(|| default.into()));
    }
    let value = value?;
    let replacement = |operator| operation.strip_prefix(operator).and_then(|rest: &str| rest.split_once('/'));
    match (operation, replacement("//"), replacement("/")) {
        ("", ..) => Some(value),
        ("^^", ..) => Some(value.to_uppercase()),
        (",,", ..) => Some(value.to_lowercase()),
        (_, Some((from, to)), _) => Some(value.replace(from, to)),
        (_, _, Some((from, to))) => Some(value.replacen(from, to, 1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn substituted(text: &str) -> String {
        substitute(text, &|name| (name == "HOST").then(|| "a.b.c".into()))
    }

    #[test]
    fn known_variables_and_defaults_are_filled_in_and_others_stay() {
        assert_eq!(substituted("${HOST} ${HOST/./-} ${HOST//./-} ${HOST^^}"), "a.b.c a-b.c a-b-c A.B.C");
        assert_eq!(substituted("${N:=2} ${HOST:=d} ${N} ${HOST:1:2} $HOST ${"), "2 a.b.c ${N} ${HOST:1:2} $HOST ${");
    }

    #[test]
    fn a_default_can_be_a_variable() {
        assert_eq!(substituted("${N:-${HOST}} ${N:-${M:=2}-a} {${HOST}}"), "a.b.c 2-a {a.b.c}");
    }

    #[test]
    fn a_variable_can_be_escaped_and_a_document_can_opt_out() {
        assert_eq!(substituted("$${HOST}"), "${HOST}");
        let opted_out = format!("{OPT_OUT}: disabled\na: ${{HOST}}\n---\n");
        assert_eq!(substituted(&format!("{opted_out}a: ${{HOST}}")), format!("{opted_out}a: a.b.c"));
    }
}
