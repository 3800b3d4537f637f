//! Digests in stored names, labels and annotations. Changing one would disown what is in a cluster.

use wherry_object::{Str, names};

/// Short enough to be part of a name.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sha256_prefix(bytes.as_ref(), 10)
}

/// A name as it is, or a digest of one that no label can hold.
pub(crate) fn label_value(name: &str) -> Str {
    if names::label_value(name).is_empty() {
        return name.into();
    }
    sha256_prefix(name.as_bytes(), 20).into()
}

fn sha256_prefix(bytes: &[u8], length: usize) -> String {
    data_encoding::HEXLOWER.encode(&ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()[..length])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_digests_stay_the_same() {
        assert_eq!(digest("abc"), "ba7816bf8f01cfea4141");
        assert_eq!(label_value("abc"), "abc");
        assert_eq!(label_value("a b"), "c8687a08aa5d6ed2044328fa6a697ab8e96dc342");
    }
}
