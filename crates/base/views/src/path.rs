use wherry_object::{FieldPath, Str};

use crate::FIELD_NAMES;

// A step below `KEY` is a position in `FIELD_NAMES`.
const KEY: u16 = 0x3fff;
/// The upper bits of an index that does not fit into the step after it.
const INDEX_HIGH: u16 = 0x4000;
const INDEX: u16 = 0x8000;
const INDEX_SPAN: usize = 0x4000;

/// A field path small enough to copy at every step.
#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    base: Option<&'a FieldPath>,
    /// One map key has room. Rules that go on below a second one rebase with `View::at`.
    key: Option<&'a Str>,
    /// Twenty steps, each plus one, the latest in the lowest bits. Shifting keeps them in registers.
    steps: [u64; 5],
}

impl<'a> Path<'a> {
    #[inline]
    pub fn new(base: Option<&'a FieldPath>) -> Self {
        Path { base, key: None, steps: [0; 5] }
    }

    #[inline(always)]
    pub fn push(self, step: u16) -> Self {
        let [a, b, c, d, e] = self.steps;
        let latest = e << 16 | (u64::from(step) + 1);
        Path { steps: [a << 16 | b >> 48, b << 16 | c >> 48, c << 16 | d >> 48, d << 16 | e >> 48, latest], ..self }
    }

    #[inline]
    pub fn index(self, index: usize) -> Self {
        let path = if index < INDEX_SPAN { self } else { self.push_high_part(index) };
        path.push(INDEX | (index % INDEX_SPAN) as u16)
    }

    #[cold]
    fn push_high_part(self, index: usize) -> Self {
        self.push(INDEX_HIGH | ((index / INDEX_SPAN) as u16 % INDEX_HIGH))
    }

    #[inline]
    pub fn key(self, key: &'a Str) -> Self {
        Path { key: Some(key), ..self }.push(KEY)
    }

    #[cold]
    pub fn render(&self) -> FieldPath {
        let (mut path, mut high) = (self.base.cloned().unwrap_or_default(), 0);
        let slots = self.steps.into_iter().flat_map(|word| [48, 32, 16, 0].map(|shift| (word >> shift) as u16));
        for step in slots.filter_map(|slot| slot.checked_sub(1)) {
            match step {
                ..KEY => path = path.child(&FIELD_NAMES[usize::from(step)]),
                KEY => path = path.key(self.key.map_or("", |key| key)),
                INDEX_HIGH..INDEX => high = usize::from(step - INDEX_HIGH) * INDEX_SPAN,
                INDEX.. => path = path.index(std::mem::take(&mut high) | usize::from(step - INDEX)),
            }
        }
        path
    }
}
