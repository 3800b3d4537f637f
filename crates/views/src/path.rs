use wherry_object::{FieldPath, Str};

use crate::FIELD_NAMES;

const CAPACITY: usize = 19;

// A step below `KEY` is a position in `FIELD_NAMES`.
const KEY: u16 = 0x3fff;
/// The upper bits of an index that does not fit into the step after it.
const INDEX_HIGH: u16 = 0x4000;
const INDEX: u16 = 0x8000;

/// A field path small enough to copy at every step.
#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    base: Option<&'a FieldPath>,
    /// One map key has room. Rules that go on below a second one rebase with `View::at`.
    key: Option<&'a Str>,
    steps: [u16; CAPACITY],
    length: u16,
}

impl<'a> Path<'a> {
    #[inline]
    pub fn new(base: Option<&'a FieldPath>) -> Self {
        Path { base, key: None, steps: [0; CAPACITY], length: 0 }
    }

    #[inline]
    pub fn push(mut self, step: u16) -> Self {
        if let Some(slot) = self.steps.get_mut(usize::from(self.length)) {
            *slot = step;
            self.length += 1;
        }
        self
    }

    #[inline]
    pub fn index(self, index: usize) -> Self {
        let high = (index >> 15) as u16 % INDEX_HIGH;
        if high == 0 { self } else { self.push(INDEX_HIGH | high) }.push(INDEX | index as u16)
    }

    #[inline]
    pub fn key(self, key: &'a Str) -> Self {
        Path { key: Some(key), ..self }.push(KEY)
    }

    pub fn render(&self) -> FieldPath {
        let (mut path, mut high) = (self.base.cloned().unwrap_or_default(), 0);
        for &step in &self.steps[..usize::from(self.length)] {
            match step {
                ..KEY => path = path.child(FIELD_NAMES[usize::from(step)]),
                KEY => path = path.key(self.key.map_or("", |key| key)),
                INDEX_HIGH..INDEX => high = usize::from(step - INDEX_HIGH) << 15,
                INDEX.. => path = path.index(std::mem::take(&mut high) | usize::from(step - INDEX)),
            }
        }
        path
    }
}
