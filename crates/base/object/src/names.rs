//! The syntax of names, keys and numbers. Each check returns upstream's messages, and none for a good value.

const LABEL_LENGTH: usize = 63;
const SUBDOMAIN_LENGTH: usize = 253;
const LABEL_PATTERN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const QUALIFIED_PATTERN: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";

pub fn max_len_error(length: usize) -> String {
    format!("must be no more than {length} characters")
}

/// For the checks that upstream has moved to counting in bytes.
fn in_bytes(problem: String) -> String {
    match problem.strip_prefix("must be no more than ").and_then(|rest| rest.strip_suffix(" characters")) {
        Some(length) => format!("must be no more than {length} bytes"),
        None => problem,
    }
}

/// A message of [`qualified_name`] or [`label_value`] in the words of 1.34, if they were others.
pub fn former_wording(problem: &str) -> Option<String> {
    if let Some(rest) = problem.strip_prefix("a valid label key ") {
        return Some(format!("a qualified name {rest}"));
    }
    let (head, tail) = problem.split_once("must be no more than ")?;
    let (length, tail) = tail.split_once(" bytes").filter(|(length, _)| ["63", "253"].contains(length))?;
    Some(format!("{head}must be no more than {length} characters{tail}"))
}

pub fn regex_error(message: &str, pattern: &str, examples: &[&str]) -> String {
    let lead = if examples.is_empty() { "" } else { "e.g. " };
    let examples = crate::gofmt::join(examples.iter().map(|example| format!("'{example}', ")), " or ");
    format!("{message} ({lead}{examples}regex used for validation is '{pattern}')")
}

/// A name's two possible faults, in upstream's order.
fn check(name: &str, max_length: usize, well_formed: bool, explain: impl FnOnce() -> String) -> Vec<String> {
    let mut problems = Vec::new();
    if name.len() > max_length {
        problems.push(max_len_error(max_length));
    }
    if !well_formed {
        problems.push(explain());
    }
    problems
}

/// Those messages whose condition holds.
fn faults<const N: usize>(rules: [(bool, &str); N]) -> Vec<String> {
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, message)| message.into()).collect()
}

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// Whether `name` starts and ends with an `edge` byte and holds only `inner` ones.
fn is_framed(name: &str, edge: impl Fn(u8) -> bool, inner: impl Fn(u8) -> bool) -> bool {
    name.bytes().next().is_some_and(&edge) && name.bytes().next_back().is_some_and(&edge) && name.bytes().all(inner)
}

fn is_made_of(name: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !name.is_empty() && name.bytes().all(allowed)
}

fn starts_with_digit(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

fn is_label(name: &str) -> bool {
    is_framed(name, is_lower_alphanumeric, |byte| is_lower_alphanumeric(byte) || byte == b'-')
}

fn is_subdomain(name: &str) -> bool {
    name.split('.').all(is_label)
}

fn is_qualified_part(name: &str) -> bool {
    is_framed(name, |byte| byte.is_ascii_alphanumeric(), is_key_byte)
}

fn dotted(label_pattern: &str) -> String {
    format!("{label_pattern}(\\.{label_pattern})*")
}

pub fn dns1123_label(name: &str) -> Vec<String> {
    check(name, LABEL_LENGTH, is_label(name), || {
        if is_subdomain(name) {
            return "must not contain dots".into();
        }
        let message = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
                       and must start and end with an alphanumeric character";
        regex_error(message, LABEL_PATTERN, &["my-name", "123-abc"])
    })
}

pub fn dns1123_subdomain(name: &str) -> Vec<String> {
    check(name, SUBDOMAIN_LENGTH, is_subdomain(name), || {
        let message = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
                       and must start and end with an alphanumeric character";
        regex_error(message, &dotted(LABEL_PATTERN), &["example.com"])
    })
}

pub fn dns1123_subdomain_with_underscore(name: &str) -> Vec<String> {
    let inner = |byte| is_lower_alphanumeric(byte) || matches!(byte, b'-' | b'_');
    let well_formed =
        name.split('.').all(|label| is_framed(label.strip_prefix('_').unwrap_or(label), is_lower_alphanumeric, inner));
    check(name, SUBDOMAIN_LENGTH, well_formed, || {
        let message = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', \
                       and must start and end with an alphanumeric character";
        regex_error(message, &dotted("_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?"), &["example.com"])
    })
}

pub fn dns1035_label(name: &str) -> Vec<String> {
    check(name, LABEL_LENGTH, is_label(name) && !starts_with_digit(name), || {
        let message = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
                       start with an alphabetic character, and end with an alphanumeric character";
        regex_error(message, "[a-z]([-a-z0-9]*[a-z0-9])?", &["my-name", "abc-123"])
    })
}

pub fn wildcard_dns1123_subdomain(name: &str) -> Vec<String> {
    check(name, SUBDOMAIN_LENGTH, name.strip_prefix("*.").is_some_and(is_subdomain), || {
        let message = "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must \
                       consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character";
        regex_error(message, &format!("\\*\\.{}", dotted(LABEL_PATTERN)), &["*.example.com"])
    })
}

/// A label or annotation key: a name, optionally behind a domain and a slash.
pub fn qualified_name(key: &str) -> Vec<String> {
    let explain = || {
        let message = "must consist of alphanumeric characters, '-', '_' or '.', \
                       and must start and end with an alphanumeric character";
        regex_error(message, QUALIFIED_PATTERN, &["MyName", "my.name", "123-abc"])
    };
    let (prefix_problems, name) = match key.split_once('/') {
        None => (Vec::new(), key),
        Some((_, name)) if name.contains('/') => {
            let tail = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a valid label key {} {tail}", explain())];
        }
        Some(("", name)) => (vec!["must be non-empty".into()], name),
        Some((prefix, name)) => (dns1123_subdomain(prefix), name),
    };
    let mut problems = Vec::from_iter(prefix_problems.into_iter().map(|it| format!("prefix part {}", in_bytes(it))));
    if name.is_empty() {
        problems.push("name part must be non-empty".into());
    }
    for problem in check(name, LABEL_LENGTH, is_qualified_part(name), explain) {
        problems.push(format!("name part {}", in_bytes(problem)));
    }
    problems
}

pub fn label_value(value: &str) -> Vec<String> {
    let explain = || {
        let message = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', \
                       and must start and end with an alphanumeric character";
        regex_error(message, &format!("({QUALIFIED_PATTERN})?"), &["MyValue", "my_value", "12345"])
    };
    check(value, LABEL_LENGTH, value.is_empty() || is_qualified_part(value), explain)
        .into_iter()
        .map(in_bytes)
        .collect()
}

pub fn c_identifier(name: &str) -> Vec<String> {
    let well_formed = is_made_of(name, |byte| byte.is_ascii_alphanumeric() || byte == b'_') && !starts_with_digit(name);
    check(name, usize::MAX, well_formed, || {
        let message = "a valid C identifier must start with alphabetic character or '_', \
                       followed by a string of alphanumeric characters or '_'";
        regex_error(message, "[A-Za-z_][A-Za-z0-9_]*", &["my_name", "MY_NAME", "MyName"])
    })
}

/// Keys become file names, so none may lead out of its folder.
fn directory_escape(name: &str) -> Option<String> {
    match name {
        "." | ".." => Some(format!("must not be '{name}'")),
        _ => name.starts_with("..").then(|| "must not start with '..'".into()),
    }
}

pub fn config_map_key(key: &str) -> Vec<String> {
    let mut problems = check(key, SUBDOMAIN_LENGTH, is_made_of(key, is_key_byte), || {
        let message = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
        regex_error(message, "[-._a-zA-Z0-9]+", &["key.name", "KEY_NAME", "key-name"])
    });
    problems.extend(directory_escape(key));
    problems
}

pub fn relaxed_env_var_name(name: &str) -> Vec<String> {
    faults([
        (name.is_empty(), "environment variable name must be non-empty"),
        (
            name.bytes().any(|byte| byte == b'=' || !(b' '..=b'~').contains(&byte)),
            "a valid environment variable name must consist only of printable ASCII characters other than '='",
        ),
    ])
}

pub fn http_header_name(name: &str) -> Vec<String> {
    check(name, usize::MAX, is_made_of(name, |byte| byte.is_ascii_alphanumeric() || byte == b'-'), || {
        let message = "a valid HTTP header must consist of alphanumeric characters or '-'";
        regex_error(message, "[-A-Za-z0-9]+", &["X-Header-Name"])
    })
}

pub fn port_name(name: &str) -> Vec<String> {
    faults([
        (name.len() > 15, "must be no more than 15 characters"),
        (
            !is_made_of(name, |byte| is_lower_alphanumeric(byte) || byte == b'-'),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (!name.bytes().any(|byte| byte.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        (name.contains("--"), "must not contain consecutive hyphens"),
        (name.starts_with('-') || name.ends_with('-'), "must not begin or end with a hyphen"),
    ])
}

pub fn percent(text: &str) -> Vec<String> {
    let well_formed = text.strip_suffix('%').is_some_and(|digits| is_made_of(digits, |byte| byte.is_ascii_digit()));
    check(text, usize::MAX, well_formed, || {
        let message = "a valid percent string must be a numeric string followed by an ending '%'";
        regex_error(message, "[0-9]+%", &["1%", "93%"])
    })
}

/// The least that any object's name must satisfy to stand in a URL.
pub fn path_segment_name(name: &str) -> Vec<String> {
    if matches!(name, "." | "..") { vec![format!("may not be '{name}'")] } else { path_segment_prefix(name) }
}

pub fn path_segment_prefix(prefix: &str) -> Vec<String> {
    faults([(prefix.contains('/'), "may not contain '/'"), (prefix.contains('%'), "may not contain '%'")])
}

pub fn in_range(number: i64, min: i64, max: i64) -> Vec<String> {
    if (min..=max).contains(&number) { Vec::new() } else { vec![format!("must be between {min} and {max}, inclusive")] }
}

pub fn port_number(port: i64) -> Vec<String> {
    in_range(port, 1, u16::MAX.into())
}

pub fn user_id(id: i64) -> Vec<String> {
    in_range(id, 0, i32::MAX.into())
}
