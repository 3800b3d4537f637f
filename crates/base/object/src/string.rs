//! The string of the value tree. Nearly every key and most values are short, and are handled as three machine words.
#![allow(unsafe_code, reason = "parsing, normalizing and encoding a pod take a third less time than with `smol_str`")]

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

const MOST_INLINE: usize = 23;
/// Up to this many keys, a scan beats a binary search.
const SCAN_LIMIT: usize = 48;

/// An immutable string that is cheap to clone.
///
/// Invariant: one of up to 23 bytes is always inline and padded with zeros, so equal strings have equal words.
#[derive(Clone)]
pub struct Str(Repr);

#[derive(Clone)]
enum Repr {
    Inline(Inline),
    Static(&'static str),
    Shared(Arc<str>),
}

/// Invariant: the first `length` bytes are UTF-8, and the others are zero.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Inline {
    bytes: [u8; MOST_INLINE],
    length: Length,
}

/// Its unused values tell the variants of [`Repr`] and of a `Value` apart, which keeps both at 24 bytes.
#[derive(Clone, Copy)]
#[repr(u8)]
#[rustfmt::skip]
#[expect(dead_code, reason = "made by transmuting")]
enum Length { L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11, L12, L13, L14, L15, L16, L17, L18, L19, L20, L21, L22, L23 }

/// For each length, the bits of the three words that hold text.
static MASKS: [[u64; 3]; MOST_INLINE + 1] = {
    let mut masks = [[0; 3]; MOST_INLINE + 1];
    let mut length = 1;
    while length <= MOST_INLINE {
        masks[length] = masks[length - 1];
        masks[length][(length - 1) / 8] |= 0xff << ((length - 1) % 8 * 8);
        length += 1;
    }
    masks
};

#[inline(always)]
const fn word_at(bytes: &[u8], at: usize) -> u64 {
    match bytes.split_at(at).1.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => 0,
    }
}

impl Inline {
    /// # Safety
    /// `words`, read as little-endian bytes, are `length` bytes of UTF-8 and then zeros. `length` is at most 23.
    #[inline]
    const unsafe fn from_words([first, second, third]: [u64; 3], length: usize) -> Inline {
        let words = [first.to_le(), second.to_le(), (third | (length as u64) << 56).to_le()];
        // SAFETY: the last byte is a valid `Length`, and any bytes are valid for the others.
        unsafe { std::mem::transmute::<[u64; 3], Inline>(words) }
    }

    /// With loads that overlap. Copying bytes into place would stall the first wider read of them.
    #[inline]
    const fn new(text: &str) -> Option<Inline> {
        let (bytes, length) = (text.as_bytes(), text.len());
        let words = match (length, bytes.first_chunk(), bytes.last_chunk()) {
            (24.., ..) => return None,
            (16.., ..) => {
                [word_at(bytes, 0), word_at(bytes, 8), word_at(bytes, length - 8) >> 8 >> (8 * (23 - length))]
            }
            (8.., ..) => [word_at(bytes, 0), word_at(bytes, length - 8) >> 8 >> (8 * (15 - length)), 0],
            (_, Some(head), Some(tail)) => {
                [u32::from_le_bytes(*head) as u64 | (u32::from_le_bytes(*tail) as u64) << (8 * (length - 4)), 0, 0]
            }
            (1.., ..) => {
                let (middle, last) = (length / 2, length - 1);
                [bytes[0] as u64 | (bytes[middle] as u64) << (8 * middle) | (bytes[last] as u64) << (8 * last), 0, 0]
            }
            (0, ..) => [0; 3],
        };
        // SAFETY: each byte of `text` is at its place, and nothing else is set.
        Some(unsafe { Inline::from_words(words, length) })
    }

    /// The text, its padding and its length.
    #[inline]
    pub(crate) fn block(&self) -> &[u8; 24] {
        // SAFETY: both are 24 initialized bytes.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline]
    fn words(&self) -> [u64; 3] {
        [word_at(self.block(), 0), word_at(self.block(), 8), word_at(self.block(), 16)]
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.length as usize
    }

    #[inline]
    fn equals(&self, other: &Inline) -> bool {
        let (ours, theirs) = (self.words(), other.words());
        (ours[0] ^ theirs[0]) | (ours[1] ^ theirs[1]) | (ours[2] ^ theirs[2]) == 0
    }

    #[inline]
    fn position<T>(&self, items: &[T], key: impl Fn(&T) -> &Str) -> Option<usize> {
        items.iter().position(|item| key(item).as_inline().is_some_and(|key| key.equals(self)))
    }
}

impl Str {
    pub fn new(text: impl AsRef<str>) -> Str {
        Str::from(text.as_ref())
    }

    #[inline]
    pub const fn new_static(text: &'static str) -> Str {
        Str(match Inline::new(text) {
            Some(inline) => Repr::Inline(inline),
            None => Repr::Static(text),
        })
    }

    /// `text[range]`, if that is short and not at the very end. Reading past it spares the branches on its length.
    #[inline(always)]
    pub(crate) fn short_within(text: &str, range: Range<usize>) -> Option<Str> {
        let (block, part) = (text.as_bytes().get(range.start..)?.first_chunk::<24>()?, text.get(range)?);
        let mask = MASKS.get(part.len())?;
        let words = [word_at(block, 0) & mask[0], word_at(block, 8) & mask[1], word_at(block, 16) & mask[2]];
        // SAFETY: the mask leaves the bytes of `part`, and there is none for more than 23.
        Some(Str(Repr::Inline(unsafe { Inline::from_words(words, part.len()) })))
    }

    #[inline]
    pub fn with_prefix(&self, prefix: &str) -> Str {
        match (self.as_inline(), Inline::new(prefix)) {
            (Some(text), Some(head)) if (1..8).contains(&head.len()) && head.len() + text.len() <= MOST_INLINE => {
                let ([first, second, third], bits) = (text.words(), 8 * head.len());
                let words = [
                    first << bits | head.words()[0],
                    second << bits | first >> (64 - bits),
                    third << bits | second >> (64 - bits),
                ];
                // SAFETY: the text has moved up by whole bytes, which pushes out only padding and its length.
                Str(Repr::Inline(unsafe { Inline::from_words(words, head.len() + text.len()) }))
            }
            _ => Str::from_iter([prefix, self]),
        }
    }

    #[doc(hidden)]
    pub fn from_arguments(arguments: fmt::Arguments<'_>) -> Str {
        let mut builder = Builder::default();
        let _ = fmt::write(&mut builder, arguments);
        builder.finish()
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            // SAFETY: the invariant of `Inline`.
            Repr::Inline(inline) => unsafe { str::from_utf8_unchecked(&inline.bytes[..inline.len()]) },
            Repr::Static(text) => text,
            Repr::Shared(text) => text,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.as_inline().is_some_and(|inline| inline.len() == 0)
    }

    #[inline]
    pub(crate) fn as_inline(&self) -> Option<&Inline> {
        if let Repr::Inline(inline) = &self.0 { Some(inline) } else { None }
    }

    /// Like `binary_search_by_key`, on `items` that are sorted by `key`.
    #[inline]
    pub fn search<T>(items: &[T], key: impl Fn(&T) -> &Str, wanted: &str) -> Result<usize, usize> {
        match Inline::new(wanted) {
            Some(inline) => {
                let wanted = std::mem::ManuallyDrop::new(Str(Repr::Inline(inline)));
                items.binary_search_by(|item| key(item).cmp(&wanted))
            }
            None => items.binary_search_by(|item| key(item).as_str().cmp(wanted)),
        }
    }

    /// Where `wanted` is among `items`, which are sorted by `key`.
    #[inline]
    pub fn position<T>(items: &[T], key: impl Fn(&T) -> &Str, wanted: &str) -> Option<usize> {
        match Inline::new(wanted) {
            _ if items.len() > SCAN_LIMIT => Str::search(items, key, wanted).ok(),
            Some(wanted) => wanted.position(items, key),
            None => items.iter().position(|item| key(item).as_str() == wanted),
        }
    }

    /// Like [`Str::position`], for text that is in words already.
    #[inline]
    pub fn position_in<T>(&self, items: &[T], key: impl Fn(&T) -> &Str) -> Option<usize> {
        match self.as_inline() {
            Some(wanted) if items.len() <= SCAN_LIMIT => wanted.position(items, key),
            _ => items.binary_search_by(|item| key(item).cmp(self)).ok(),
        }
    }
}

/// Like `format!`, but short results need no allocation.
#[macro_export]
macro_rules! format_str {
    ($($arguments:tt)*) => { $crate::Str::from_arguments(::std::format_args!($($arguments)*)) };
}

/// Gathers text on the stack, for as long as it fits.
#[derive(Default)]
struct Builder {
    short: arrayvec::ArrayString<96>,
    long: String,
}

impl Builder {
    fn push(&mut self, text: &str) {
        if !self.long.is_empty() || self.short.try_push_str(text).is_err() {
            self.long.extend([&self.short, text]);
            self.short.clear();
        }
    }

    fn finish(&self) -> Str {
        Str::from(if self.long.is_empty() { self.short.as_str() } else { &self.long })
    }
}

impl fmt::Write for Builder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

impl<'a> FromIterator<&'a str> for Str {
    fn from_iter<I: IntoIterator<Item = &'a str>>(parts: I) -> Str {
        let mut builder = Builder::default();
        parts.into_iter().for_each(|part| builder.push(part));
        builder.finish()
    }
}

impl FromIterator<char> for Str {
    fn from_iter<I: IntoIterator<Item = char>>(characters: I) -> Str {
        let mut builder = Builder::default();
        characters.into_iter().for_each(|character| builder.push(character.encode_utf8(&mut [0; 4])));
        builder.finish()
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Str {
        Str(Inline::new(text).map_or_else(|| Repr::Shared(text.into()), Repr::Inline))
    }
}

impl From<String> for Str {
    fn from(text: String) -> Str {
        text.as_str().into()
    }
}

impl From<&String> for Str {
    fn from(text: &String) -> Str {
        text.as_str().into()
    }
}

impl From<Cow<'_, str>> for Str {
    fn from(text: Cow<'_, str>) -> Str {
        Str::from(&*text)
    }
}

impl From<Str> for String {
    fn from(text: Str) -> String {
        text.as_str().into()
    }
}

impl Default for Str {
    #[inline]
    fn default() -> Str {
        const { Str::new_static("") }
    }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Str {
    fn as_ref(&self) -> &str {
        self
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Borrow<str> for Str {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Str) -> bool {
        match (self.as_inline(), other.as_inline()) {
            (Some(left), Some(right)) => left.equals(right),
            (None, None) => compare_as_text(self, other).is_eq(),
            _ => false,
        }
    }
}

impl Eq for Str {}

/// Bytewise, as `str` has it. Padding sorts first, and the length tells it from a NUL.
impl Ord for Str {
    #[inline]
    fn cmp(&self, other: &Str) -> Ordering {
        let (Some(left), Some(right)) = (self.as_inline(), other.as_inline()) else {
            return compare_as_text(self, other);
        };
        let order = |at| word_at(left.block(), at).swap_bytes().cmp(&word_at(right.block(), at).swap_bytes());
        order(0).then_with(|| order(8)).then_with(|| order(16))
    }
}

#[inline(never)]
fn compare_as_text(left: &Str, right: &Str) -> Ordering {
    left.as_str().cmp(right)
}

impl PartialOrd for Str {
    #[inline]
    fn partial_cmp(&self, other: &Str) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

macro_rules! equal_to {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Str {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                // An empty literal has no address, on which a vectorized `memcmp` is slow. The core group is one.
                if other.is_empty() { self.is_empty() } else { self.as_str() == &other[..] }
            }
        }

        impl PartialEq<Str> for $other {
            #[inline]
            fn eq(&self, other: &Str) -> bool {
                other == self
            }
        }
    )*};
}

equal_to!(str, &str, String, &String);

impl fmt::Display for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), out)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), out)
    }
}
