//! Kyverno's classic policies, and the words that all policy kinds share. Does no I/O: see [`Lookups`].
//!
//! A [`Policy`] is compiled once, and judges a [`Case`] synchronously:
//!
//! ```text
//! let session = Session::new(lookups);
//! let case = Case::new(&request, &configuration, &session).with_exceptions(&exceptions);
//! let results = session.resolve(|| policy.validate(&case)).await;
//! ```
//!
//! Invariant: compiling never fails. A faulty part makes its rule an `error` when it is reached.
//! Invariant: a failed look-up or a spent budget makes a rule an `error`, never a `pass`.
//! Invariant: a namespaced policy's look-ups and generated objects stay in its namespace.

mod api_path;
mod classic;
mod configuration;
mod kind;
mod lookups;
mod request;
mod result;

pub use api_path::ApiPath;
pub use classic::{
    Case, Checked, CleanupPolicy, Exception, KindScopes, Policy, Rule, check_cleanup_policy, check_exception,
    check_policy, denial_text, find_mismatches, pod_template_path, set_variable,
};
pub use configuration::Configuration;
pub use kind::KindSelector;
pub use lookups::{HttpCall, ImageQuery, LookupError, Lookups, Method, NoLookups, Query, Session};
pub use request::{Gvk, Gvr, Operation, Request};
pub use result::{FailureAction, Generated, Mutated, Outcome, RuleKind, RuleResult, Target};
pub use wherry_jmespath::wildcard;
pub use wherry_object::image::{ImageReference, InvalidImage};
