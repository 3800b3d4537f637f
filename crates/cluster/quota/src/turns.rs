use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Mutex as Gate, OwnedMutexGuard};
use wherry_object::Str;

/// Lets those who write one quota on this server take turns, so that they do not overtake each other over and over.
#[derive(Clone, Default)]
pub struct Turns(Arc<Mutex<HashMap<Str, Arc<Gate<()>>>>>);

pub struct Turn {
    turns: Turns,
    name: Str,
    held: Option<OwnedMutexGuard<()>>,
}

impl Turns {
    pub async fn take(&self, name: &str) -> Turn {
        let mut turn = Turn { turns: self.clone(), name: name.into(), held: None };
        let gate = Arc::clone(self.0.lock().entry(name.into()).or_default());
        turn.held = Some(gate.lock_owned().await);
        turn
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut gates = self.turns.0.lock();
        self.held = None;
        if gates.get(&self.name).is_some_and(|gate| Arc::strong_count(gate) == 1) {
            gates.remove(&self.name);
        }
    }
}
