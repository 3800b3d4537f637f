use wherry_object::{Str, Value, time};

/// Without vowels, so that no word comes about by chance.
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_GENERATED_LENGTH: usize = 63;

/// A version 4 UUID. It must be unique, but is no secret.
pub fn new_uid() -> Str {
    let bits = fastrand::u128(..) & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
}

pub fn random_suffix() -> Str {
    (0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_LETTERS[fastrand::usize(..SUFFIX_LETTERS.len())])).collect()
}

pub(crate) fn generate_name(prefix: &str) -> Str {
    let kept = &prefix[..prefix.floor_char_boundary(MAX_GENERATED_LENGTH - SUFFIX_LENGTH)];
    wherry_object::format_str!("{kept}{}", random_suffix())
}

/// Gives a new object its identity.
pub(crate) fn stamp_new(object: &mut Value) {
    let metadata = object.metadata_mut();
    metadata.insert("creationTimestamp", time::now());
    metadata.insert("uid", new_uid());
}
