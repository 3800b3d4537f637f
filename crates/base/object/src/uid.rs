use crate::Str;

/// A version 4 UUID. It must be unique, but is no secret.
pub fn new_uid() -> Str {
    let bits = fastrand::u128(..) & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let mut text = [b'-'; 36];
    let places = (0..text.len()).filter(|at| !matches!(at, 8 | 13 | 18 | 23));
    for (at, digit) in places.zip(bits.to_be_bytes().into_iter().flat_map(|byte| [byte >> 4, byte & 15])) {
        text[at] = b"0123456789abcdef"[usize::from(digit)];
    }
    str::from_utf8(&text).unwrap_or_default().into()
}
