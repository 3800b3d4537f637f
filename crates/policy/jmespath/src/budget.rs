use std::cell::Cell;

use wherry_object::{Value, json};

use crate::Error;

/// What visiting one value costs, in bytes of text.
pub(crate) const STEP: usize = 16;
/// The request's own budget has a checkpoint after each 64 KiB.
const CHECK_BITS: u32 = 16;

/// Work and memory, counted in bytes. Once it has run out it stays so.
#[derive(Debug)]
pub struct Budget(Cell<usize>);

impl Default for Budget {
    /// Enough to go over a list of 10 MB a few times, and a fraction of a second to spend.
    fn default() -> Budget {
        Budget(Cell::new((128 << 20) - 1))
    }
}

impl Budget {
    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<(), Error> {
        let before = self.0.replace(self.0.get().saturating_sub(bytes));
        if before >> CHECK_BITS != self.0.get() >> CHECK_BITS && wherry_budget::checkpoint().is_err() {
            self.0.set(0);
        }
        if self.is_spent() { Err(Error::OverBudget) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    /// Pays for `value` as if none of its parts were shared, and refuses one that nests too deep to walk.
    pub fn spend_on(&self, value: &Value) -> Result<(), Error> {
        self.walk(value, json::MAX_DEPTH)
    }

    fn walk(&self, value: &Value, depth_left: usize) -> Result<(), Error> {
        self.spend(if depth_left == 0 { usize::MAX } else { STEP + value.text().len() })?;
        match value {
            Value::List(items) => items.iter().try_for_each(|item| self.walk(item, depth_left - 1)),
            Value::Map(map) => map.iter().try_for_each(|(key, item)| {
                self.spend(key.len())?;
                self.walk(item, depth_left - 1)
            }),
            _ => Ok(()),
        }
    }
}
