//! Serves the kinds that behave as custom resources but come with the binary. No definition is stored for them.

use std::sync::Arc;

use wherry_object::value;
use wherry_registry::Resource;
use wherry_store::Store;
use wherry_structural::Bundled;
use wherry_views::View;

use crate::custom::{self, Gate, Origin};

/// A resource for each version. Its objects are kept in `store`.
pub fn bundled_resources(kind: &'static Bundled, store: &Store) -> Vec<Resource> {
    let schema = |index: usize| {
        // Tests expand every outline. Should one be faulty all the same, it admits nothing.
        kind.schema(&kind.versions[index]).unwrap_or_else(|_| value!({"type": "object", "not": {}}))
    };
    let origin = Origin { schemas: Arc::new(schema), revision: 0, stored: None };
    custom::resources(store, &origin, View::of(&kind.definition()), &Gate::default(), |_| true)
}
