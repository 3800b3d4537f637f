//! An encoding in memory. Objects that are nearly alike, as a workload's pods are, share what they have in common.
//!
//! Invariant: only encodings of one namespace share bytes, so no tenant's timing depends on another's content.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Weak};

use foldhash::fast::RandomState;
use parking_lot::Mutex;

use crate::delta;

/// Less than this saves too little.
const LEAST_BYTES: usize = 512;
/// Siblings have about the same length, and another stage of their life has another.
const LENGTH_STEP: usize = 128;
/// A delta may take this share of the whole. It may come to hold its base alone, and so wastes no more than that.
const DELTA_SHARE: usize = 4;
const FAMILY_SLOTS: usize = 1024;
const ALONE: u64 = 0;

/// The latest two bases of each family that has this slot. One that is displaced only stops gaining siblings.
static BASES: [Mutex<[Weak<Base>; 2]>; FAMILY_SLOTS] = [const { Mutex::new([Weak::new(), Weak::new()]) }; _];
static FAMILIES: LazyLock<RandomState> = LazyLock::new(RandomState::default);

struct Base {
    family: u64,
    bytes: Box<[u8]>,
}

#[derive(Clone)]
pub struct Packed {
    base: Arc<Base>,
    /// Absent if the base is the whole.
    delta: Option<Box<[u8]>>,
    length: usize,
}

impl Packed {
    fn new(clan: u64, bytes: &[u8]) -> Packed {
        let length = bytes.len();
        if !(LEAST_BYTES..u32::MAX as usize).contains(&length) {
            return Packed::whole(bytes.to_vec());
        }
        let family = FAMILIES.hash_one((clan, length / LENGTH_STEP));
        let slot = &BASES[family as usize % FAMILY_SLOTS];
        let candidates = slot.lock().each_ref().map(Weak::upgrade);
        for base in candidates.into_iter().flatten().filter(|base| base.family == family) {
            if let Some(delta) = delta::encode(&base.bytes, bytes, length / DELTA_SHARE) {
                // A copy, because shrinking in place need not give the spare capacity back.
                return Packed { base, delta: Some(delta[..].into()), length };
            }
        }
        let base = Arc::new(Base { family, bytes: bytes.into() });
        let mut latest = slot.lock();
        latest.swap(0, 1);
        latest[0] = Arc::downgrade(&base);
        Packed { base, delta: None, length }
    }

    /// Of an object's JSON, whose first two members mostly name its type.
    pub fn of_json(namespace: &str, json: &[u8]) -> Packed {
        let type_names = json.split(|byte| *byte == b',').take(2).map(|it| it.len() + 1).sum::<usize>();
        Packed::new(FAMILIES.hash_one((&json[..type_names.min(json.len())], namespace)), json)
    }

    /// The same object in another format, which shares with those of its siblings.
    pub(crate) fn beside(&self, bytes: &[u8]) -> Packed {
        match self.base.family {
            ALONE => Packed::whole(bytes.to_vec()),
            family => Packed::new(family, bytes),
        }
    }

    /// One that shares nothing.
    pub fn whole(bytes: Vec<u8>) -> Packed {
        Packed { length: bytes.len(), base: Arc::new(Base { family: ALONE, bytes: bytes.into() }), delta: None }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The bytes that it does not have from another.
    pub(crate) fn own_bytes(&self) -> usize {
        self.delta.as_ref().map_or(self.length, |delta| delta.len())
    }

    pub fn append_to(&self, out: &mut Vec<u8>) {
        self.append_after(0, out);
    }

    /// All but the first `skipped` bytes.
    pub fn append_after(&self, mut skipped: usize, out: &mut Vec<u8>) {
        out.reserve(self.length);
        let mut append = |piece: &[u8]| {
            out.extend_from_slice(piece.get(skipped..).unwrap_or_default());
            skipped = skipped.saturating_sub(piece.len());
        };
        let Some(delta) = &self.delta else { return append(&self.base.bytes) };
        for [literal, shared] in delta::runs(&self.base.bytes, delta) {
            append(literal);
            append(shared);
        }
    }

    /// In one piece, which takes a copy if it has several.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        if self.delta.is_none() {
            return Cow::Borrowed(&self.base.bytes);
        }
        let mut bytes = Vec::new();
        self.append_to(&mut bytes);
        Cow::Owned(bytes)
    }

    pub fn starts_with(&self, mut prefix: &[u8]) -> bool {
        let Some(delta) = &self.delta else { return self.base.bytes.starts_with(prefix) };
        for piece in delta::runs(&self.base.bytes, delta).flatten().filter(|piece| !piece.is_empty()) {
            match prefix.strip_prefix(piece) {
                Some(rest) => prefix = rest,
                None => return piece.starts_with(prefix),
            }
        }
        prefix.is_empty()
    }
}

impl PartialEq for Packed {
    fn eq(&self, other: &Packed) -> bool {
        self.length == other.length && self.starts_with(&other.bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str) -> Vec<u8> {
        let template = String::from_iter((0..600).map(|number| format!("{number},")));
        format!(r#"{{"kind":"Pod","apiVersion":"v1","metadata":{{"name":"{name}"}},"spec":[{template}0],"status":"{name}"}}"#).into()
    }

    #[test]
    fn siblings_share_their_bytes_and_outlive_the_first() {
        let first = Packed::of_json("shop", &pod("a"));
        let second = Packed::of_json("shop", &pod("bc"));
        assert!(second.own_bytes() < 100 && first != second, "{}", second.own_bytes());
        drop(first);
        assert_eq!(second.bytes(), pod("bc"));
        for cut in 0..=second.len() {
            let mut joined = pod("bc")[..cut].to_vec();
            assert!(second.starts_with(&joined) && !second.starts_with(&[&joined[..], b"?"].concat()));
            second.append_after(cut, &mut joined);
            assert_eq!(joined, pod("bc"));
        }
    }

    #[test]
    fn namespaces_share_nothing() {
        let both = ["one", "two"].map(|namespace| Packed::of_json(namespace, &pod("a")));
        assert!(both.iter().all(|it| it.own_bytes() == it.len()) && both[0] == both[1]);
    }
}
