//! Shared with the build scripts that declare views of outlines.

/// `hostIPC` becomes `host_ipc`, `podIPs` `pod_ips`, and `type` `type_`.
pub fn method_name(field: &str) -> String {
    let letters: Vec<char> = field.trim_start_matches('$').replace('-', "_").chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        let is_plural = letters.get(at + 1) == Some(&'s') && !is_lower(at + 2);
        if letter.is_ascii_uppercase()
            && at > 0
            && (!letters[at - 1].is_ascii_uppercase() || is_lower(at + 1) && !is_plural)
        {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    if matches!(&*name, "as" | "type" | "enum" | "ref" | "continue" | "match") { name + "_" } else { name }
}
