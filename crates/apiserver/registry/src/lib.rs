//! The verbs, written once for every kind. Knows no particular kind or plugin, and nothing of HTTP.
//!
//! Invariant: every write passes the same steps in the same order: decode, default, track fields, mutating
//! admission, hooks, prepare, validate, validating admission, commit. A dry run stops only before the commit.
//! Invariant: a write commits only on the revision that it read. Otherwise it starts again, or reports a conflict.

pub mod admission;
mod call;
mod catalog;
mod client;
mod decode;
mod encoding_version;
mod etcd_limit;
mod extension;
mod identifiers;
mod in_process;
mod kind;
mod metrics;
pub mod options;
mod parent;
mod resource;
mod rules;
mod scale;
mod seed;
mod storage;
mod strategy;
pub mod table;
pub mod trace;
mod transaction;
mod unreadable;
mod verbs;
mod versions;

use std::sync::Arc;

use wherry_auth::Authorizer;
use wherry_store::Store;

pub use call::{Call, Notes};
pub use catalog::{Catalog, Replacement, Resources};
pub use client::Client;
pub use decode::Format;
pub use encoding_version::earlier_encoding_version;
pub use extension::{Action, Backing, Claim, Computed, Converter, Facade, Hooks};
pub use identifiers::random_suffix;
pub use in_process::InProcess;
pub use kind::{Form, Kind};
pub use parent::{Closed, Parent};
pub use resource::{Handler, Resource, Subresource, SubresourceHandler};
pub use rules::{Gating, Propagation, Rules, Traits, Writes};
pub use scale::Scaling;
pub use seed::Seed;
pub use storage::Stored;
pub use strategy::{Part, Strategy, keep_metadata};
pub use verbs::{Answer, Items, Listing, Outcome, Patch, ServedFields, Sight, Watching};
pub use versions::Reshape;
pub use wherry_cluster::{PatchType, maturity};
pub use wherry_patch::ResetFields;
pub use wherry_store::{Item, Visibility};
pub use wherry_validation::NameRule;

/// Everything that a request needs once its user is known.
pub struct Registry {
    pub release: wherry_release::Release,
    pub store: Store,
    pub catalog: Catalog,
    pub authorizer: Arc<Authorizer>,
    pub admission: admission::Chain,
    /// Where the embedded store stands in for an etcd, that etcd's `--max-request-bytes`.
    pub etcd_request_bytes: Option<usize>,
}
