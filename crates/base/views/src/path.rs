use wherry_object::{FieldPath, Str};

use crate::{FIELD_NAMES, outlined};

/// A step below this is a position in `FIELD_NAMES`. From here up to `KEY`, it is one in an outline's names.
const OUTLINED: u16 = 0x2000;
const _: () = assert!(FIELD_NAMES.len() <= OUTLINED as usize);
const KEY: u16 = 0x3fff;
/// The upper bits of an index that does not fit into the step after it.
const INDEX_HIGH: u16 = 0x4000;
const INDEX: u16 = 0x8000;
const INDEX_SPAN: usize = 0x4000;

static NO_NAMES: &[Str] = &[];

/// A field path small enough to copy at every step.
#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    base: Option<&'a FieldPath>,
    /// One map key has room. Rules that go on below a second one rebase with `View::at`.
    key: Option<&'a Str>,
    outlined_names: outlined::Names,
    /// Twenty steps, each plus one, the latest in the lowest bits. Shifting keeps them in registers.
    steps: [u64; 5],
}

impl<'a> Path<'a> {
    #[inline]
    pub fn new(base: Option<&'a FieldPath>) -> Self {
        Path { base, key: None, outlined_names: &NO_NAMES, steps: [0; 5] }
    }

    #[inline(always)]
    pub fn push(self, step: u16) -> Self {
        let [a, b, c, d, e] = self.steps;
        let latest = e << 16 | (u64::from(step) + 1);
        Path { steps: [a << 16 | b >> 48, b << 16 | c >> 48, c << 16 | d >> 48, d << 16 | e >> 48, latest], ..self }
    }

    #[inline]
    pub fn push_outlined(self, names: outlined::Names, step: u16) -> Self {
        Path { outlined_names: names, ..self }.push(OUTLINED + step)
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
        let mut path = self.base.cloned().unwrap_or_default();
        let mut high = 0;
        let slots = self.steps.into_iter().flat_map(|word| [48, 32, 16, 0].map(|shift| (word >> shift) as u16));
        for step in slots.filter_map(|slot| slot.checked_sub(1)) {
            match step {
                ..OUTLINED => path = path.child(&FIELD_NAMES[usize::from(step)]),
                OUTLINED..KEY => path = path.child(&self.outlined_names[usize::from(step - OUTLINED)]),
                KEY => path = path.key(self.key.map_or("", |key| key)),
                INDEX_HIGH..INDEX => high = usize::from(step - INDEX_HIGH) * INDEX_SPAN,
                INDEX.. => path = path.index(std::mem::take(&mut high) | usize::from(step - INDEX)),
            }
        }
        path
    }
}
