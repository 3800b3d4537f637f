//! CustomResourceDefinitions, and the resources that they define. Knows nothing of HTTP routing.
//!
//! `definition` checks a definition, `custom` makes
//! a served resource of each version, and `lifecycle` keeps the catalog and the conditions in step with the store.
//! `bundled` serves the kinds that come with the binary in the same way, without a stored definition.
//!
//! Invariant: a definition is served, and in discovery, by the time that its write is answered.
//! Invariant: a schema is compiled on its first use. Until then a definition costs only its stored bytes.

mod bundled;
mod custom;
mod definition;
mod lifecycle;

pub use bundled::bundled_resources;
pub use lifecycle::Extensions;
