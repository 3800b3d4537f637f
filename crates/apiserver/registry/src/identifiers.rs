use std::collections::BTreeSet;

use parking_lot::Mutex;
use wherry_object::{Str, Value, new_uid, time};
use wherry_store::Collection;

/// Without vowels, so that no word comes about by chance.
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_GENERATED_LENGTH: usize = 63;

pub fn random_suffix() -> Str {
    (0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_LETTERS[fastrand::usize(..SUFFIX_LETTERS.len())])).collect()
}

/// Eight generated names in a row are all taken only when there are millions like them.
const NAME_ATTEMPTS: usize = 8;

/// The generated names of creates that are under way.
static RESERVED: Mutex<BTreeSet<Str>> = Mutex::new(BTreeSet::new());

/// A name that no stored object has and no other create gets, so that a create needs no second try.
pub(crate) struct GeneratedName(Str);

impl GeneratedName {
    /// If no attempt finds a free name, the commit reports the last one as taken.
    pub fn reserve(collection: &Collection, namespace: &str, prefix: &str) -> GeneratedName {
        let mut candidate = GeneratedName::unreserved(prefix);
        for _ in 1..NAME_ATTEMPTS {
            // Reserved first and looked up second, since a name is released only once it is stored.
            if collection.get(namespace, &candidate.0).is_none() {
                break;
            }
            candidate = GeneratedName::unreserved(prefix);
        }
        candidate
    }

    fn unreserved(prefix: &str) -> GeneratedName {
        loop {
            let name = generate_name(prefix);
            if RESERVED.lock().insert(name.clone()) {
                return GeneratedName(name);
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Drop for GeneratedName {
    fn drop(&mut self) {
        RESERVED.lock().remove(&self.0);
    }
}

fn generate_name(prefix: &str) -> Str {
    let kept = &prefix[..prefix.floor_char_boundary(MAX_GENERATED_LENGTH - SUFFIX_LENGTH)];
    wherry_object::format_str!("{kept}{}", random_suffix())
}

/// Gives a new object its identity.
pub(crate) fn stamp_new(object: &mut Value) {
    let metadata = object.metadata_mut();
    metadata.insert("creationTimestamp", time::now());
    metadata.insert("uid", new_uid());
}
