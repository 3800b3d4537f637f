//! The parts of a valid document as they were written, which its tree no longer tells.

use crate::{Str, Value};

/// The bytes of `text` that stand outside strings, with their offsets. An opening quote stands for its string.
fn structure(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let found = (at, *text.get(at)?);
        at += 1;
        if found.1 == b'"' {
            while let Some(byte) = text.get(at).filter(|byte| **byte != b'"') {
                at += if *byte == b'\\' { 2 } else { 1 };
            }
            at += 1;
        }
        Some(found)
    })
}

/// The members of an object or the items of an array, which have no key, in the order of the text.
pub fn children(text: &[u8]) -> Vec<(Option<Str>, &[u8])> {
    let (mut found, mut key) = (Vec::new(), None);
    let (mut depth, mut start) = (0usize, 0);
    for (at, byte) in structure(text) {
        match (byte, depth) {
            (b'{' | b'[', 0) => (depth, start) = (1, at + 1),
            (b'{' | b'[', _) => depth += 1,
            (b':', 1) => {
                key = super::parse(&text[start..at]).ok().as_ref().and_then(Value::as_str).map(Str::new);
                start = at + 1;
            }
            (b',' | b'}' | b']', 1) => {
                let child = text[start..at].trim_ascii();
                if !child.is_empty() {
                    found.push((key.take(), child));
                }
                start = at + 1;
            }
            (b'}' | b']', 2..) => depth -= 1,
            _ => {}
        }
    }
    found
}

/// Without the white space between its tokens.
pub fn compact(text: &[u8]) -> Vec<u8> {
    let (mut out, mut start) = (Vec::with_capacity(text.len()), 0);
    for (at, _) in structure(text).filter(|(_, byte)| byte.is_ascii_whitespace()) {
        out.extend_from_slice(&text[start..at]);
        start = at + 1;
    }
    out.extend_from_slice(&text[start..]);
    out
}

/// The offset at which the member at `path`, such as `spec.ports[0].name`, has its value for the `nth` time.
///
/// Each of `wanted` has a path and an `nth`, counted from 0. One that is not there gets `usize::MAX`.
pub fn offsets(text: &[u8], wanted: &[(&str, usize)]) -> Vec<usize> {
    let mut found = vec![Vec::new(); wanted.len()];
    let paths = Vec::from_iter(wanted.iter().map(|(path, _)| *path).enumerate());
    locate(text, &paths, &mut |index, value| found[index].push(value.as_ptr().addr() - text.as_ptr().addr()));
    found.iter().zip(wanted).map(|(offsets, (_, nth))| offsets.get(*nth).copied().unwrap_or(usize::MAX)).collect()
}

fn locate(text: &[u8], paths: &[(usize, &str)], note: &mut impl FnMut(usize, &[u8])) {
    for (position, (key, value)) in children(text).into_iter().enumerate() {
        let step = key.unwrap_or_else(|| crate::format_str!("[{position}]"));
        let mut deeper = Vec::new();
        for (index, path) in paths {
            match path.strip_prefix(step.as_str()) {
                Some("") => note(*index, value),
                Some(rest) if rest.starts_with(['.', '[']) => {
                    deeper.push((*index, rest.strip_prefix('.').unwrap_or(rest)))
                }
                _ => {}
            }
        }
        if !deeper.is_empty() {
            locate(value, &deeper, note);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = br#" {"b\u002e": [1, {"x": "],\"", "x": 2}], "a" : { } } "#;

    #[test]
    fn children_come_as_they_were_written() {
        let found = children(TEXT);
        assert_eq!(found, [(Some("b.".into()), &br#"[1, {"x": "],\"", "x": 2}]"#[..]), (Some("a".into()), b"{ }")]);
        assert_eq!(children(found[0].1)[0], (None, &b"1"[..]));
        assert_eq!(children(b"{ }"), []);
        assert_eq!(children(br#""[1]""#), []);
    }

    #[test]
    fn only_strings_keep_their_spaces() {
        assert_eq!(compact(b" {\"a b\" :\n[1, \"\\\" \"] }"), br#"{"a b":[1,"\" "]}"#);
    }

    #[test]
    fn a_repeated_member_has_an_offset_for_each_time() {
        let found = offsets(TEXT, &[("a", 0), ("b.[1].x", 0), ("b.[1].x", 1), ("c", 0)]);
        assert_eq!(Vec::from_iter(found[..3].iter().map(|at| TEXT[*at])), b"{\"2");
        assert_eq!(found[3], usize::MAX);
    }
}
