use super::scan;
use crate::{Str, Value, gofmt};

pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    write(&mut out, value);
    out
}

/// Appends `value` without white space, keys in order.
pub fn write(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(flag) => out.extend_from_slice(if *flag { b"true" } else { b"false" }),
        Value::Int(number) => write_int(out, *number),
        Value::Float(number) => write_float(out, *number),
        Value::String(text) => write_str(out, text),
        Value::List(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write(out, item);
            }
            out.push(b']');
        }
        Value::Map(map) => {
            out.push(b'{');
            for (index, (key, item)) in map.as_slice().iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_str(out, key);
                match item {
                    // Most of what managed fields hold.
                    Value::Map(members) if members.is_empty() => out.extend_from_slice(b":{}"),
                    _ => {
                        out.push(b':');
                        write(out, item);
                    }
                }
            }
            out.push(b'}');
        }
    }
}

pub fn write_int(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn write_float(out: &mut Vec<u8>, number: f64) {
    let text = if !number.is_finite() {
        "null".into()
    } else if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        number.to_string()
    } else {
        gofmt::scientific(number, 1)
    };
    out.extend_from_slice(text.as_bytes());
}

/// Like [`write_string`], and quicker.
#[inline]
pub fn write_str(out: &mut Vec<u8>, text: &Str) {
    // Padding would need an escape, so a plain text is one whose first such byte is behind it.
    let Some(inline) = text.as_inline().filter(|it| scan::unescaped_length(it.block()) == it.len()) else {
        return write_string(out, text);
    };
    let start = out.len();
    out.extend_from_slice(&[b'"'; 25]);
    out[start + 1..].copy_from_slice(inline.block());
    out[start + 1 + inline.len()] = b'"';
    out.truncate(start + inline.len() + 2);
}

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = Some(scan::unescaped_length(rest)).filter(|at| *at < rest.len()) {
        out.extend_from_slice(&rest[..at]);
        let (escape, length): (&[u8], usize) = match rest[at..] {
            [b'"', ..] => (b"\\\"", 1),
            [b'\\', ..] => (b"\\\\", 1),
            [b'\n', ..] => (b"\\n", 1),
            [b'\r', ..] => (b"\\r", 1),
            [b'\t', ..] => (b"\\t", 1),
            [0x08, ..] => (b"\\b", 1),
            [0x0c, ..] => (b"\\f", 1),
            [0xE2, 0x80, 0xA8, ..] => (b"\\u2028", 3),
            [0xE2, 0x80, 0xA9, ..] => (b"\\u2029", 3),
            [0xE2, ..] => (&[0xE2], 1),
            _ => {
                let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', hex(rest[at] >> 4), hex(rest[at] & 15)]);
                (b"", 1)
            }
        };
        out.extend_from_slice(escape);
        rest = &rest[at + length..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

/// Indents compact JSON by two spaces a level, keeping the order of its keys.
pub fn to_vec_indented(compact: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(compact.len() * 2);
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    let break_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for (at, &byte) in compact.iter().enumerate() {
        if in_string {
            out.push(byte);
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
            continue;
        }
        if matches!(byte, b'}' | b']') && !matches!(out.last(), Some(b'{' | b'[')) {
            depth = depth.saturating_sub(1);
            break_line(&mut out, depth);
        }
        out.push(byte);
        match byte {
            b'"' => in_string = true,
            b':' => out.push(b' '),
            b',' => break_line(&mut out, depth),
            b'{' | b'[' if !matches!(compact.get(at + 1), Some(b'}' | b']')) => {
                depth += 1;
                break_line(&mut out, depth);
            }
            _ => {}
        }
    }
    out
}
