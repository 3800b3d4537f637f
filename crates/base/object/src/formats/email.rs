//! One RFC 5322 mailbox: `a@example.com`, `"a b"@example.com (note)` or `Name <a@example.com>`.

pub(super) fn is_address(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t']);
    let rest = after_address(text).or_else(|| after_address(after_name(text)?.strip_prefix('<')?)?.strip_prefix('>'));
    rest.map(str::trim_start).is_some_and(|rest| rest.is_empty() || (rest.starts_with('(') && rest.ends_with(')')))
}

fn is_atom_character(character: char) -> bool {
    !character.is_ascii() || (character.is_ascii_graphic() && !"()<>[]:;@\\,\"".contains(character))
}

fn after_dotted_atoms(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(is_atom_character);
    text[..text.len() - rest.len()].split('.').all(|atom| !atom.is_empty()).then_some(rest)
}

fn after_quoted(text: &str) -> Option<&str> {
    let mut characters = text.strip_prefix('"')?.chars();
    loop {
        match characters.next()? {
            '"' => return Some(characters.as_str()),
            '\\' => drop(characters.next()?),
            other if other.is_ascii_control() && other != '\t' => return None,
            _ => {}
        }
    }
}

fn after_address(text: &str) -> Option<&str> {
    let rest = after_quoted(text).filter(|_| !text.starts_with("\"\"")).or_else(|| after_dotted_atoms(text))?;
    let domain = rest.strip_prefix('@')?.trim_start();
    match domain.strip_prefix('[') {
        Some(literal) => literal.split_once(']').and_then(|(ip, rest)| crate::net::parse_ip(ip).map(|_| rest)),
        None => after_dotted_atoms(domain),
    }
}

fn after_name(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start_matches(|next| is_atom_character(next) || matches!(next, ' ' | '\t'));
        text = match text.chars().next()? {
            '"' => after_quoted(text)?,
            '(' => text.split_once(')')?.1,
            _ => return Some(text),
        };
    }
}
