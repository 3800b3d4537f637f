use data_encoding::HEXLOWER;

use crate::Str;

/// A version 4 UUID. It must be unique, but is no secret.
pub fn new_uid() -> Str {
    let bits = fastrand::u128(..) & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let bytes = bits.to_be_bytes();
    let mut text = [b'-'; 36];
    for (dashes, group) in [0..4, 4..6, 6..8, 8..10, 10..16].into_iter().enumerate() {
        let digits = &mut text[dashes..][2 * group.start..2 * group.end];
        HEXLOWER.encode_mut(&bytes[group], digits);
    }
    str::from_utf8(&text).unwrap_or_default().into()
}
