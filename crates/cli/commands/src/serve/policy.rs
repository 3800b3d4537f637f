//! Wires Kyverno's kinds, plugin and controllers.

use std::sync::Arc;

use wherry_policy::Engine;
use wherry_store::Store;

use crate::options::{Options, Profile};

pub fn engine(options: &Options, store: &Store) -> Option<Arc<Engine>> {
    (options.profile >= Profile::Standard).then(|| Engine::new(store, options.policy.clone()))
}
