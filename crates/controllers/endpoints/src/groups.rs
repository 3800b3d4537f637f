use foldhash::HashMap;
use wherry_object::Value;

/// Sorts items into groups, in the order in which those first appear.
#[derive(Default)]
pub(crate) struct Groups {
    positions: HashMap<Vec<u8>, usize>,
    pub all: Vec<(Value, Vec<Value>)>,
}

impl Groups {
    pub fn of(&mut self, shape: Value) -> &mut Vec<Value> {
        let at = *self.positions.entry(wherry_object::json::to_vec(&shape)).or_insert(self.all.len());
        if at == self.all.len() {
            self.all.push((shape, Vec::new()));
        }
        &mut self.all[at].1
    }
}
