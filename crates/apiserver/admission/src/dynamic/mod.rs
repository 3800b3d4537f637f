//! Admission that is configured through the API: webhooks and policies.
//!
//! Invariant: a configuration applies to every request that starts after its write was answered.
//! Invariant: only a failure policy of `Ignore` lets a request pass a check that could not be made.

mod access;
mod compiled;
mod matching;
mod policies;
mod progress;
mod target;
mod webhooks;

pub(crate) use policies::{MutatingPolicies, ValidatingPolicies};
pub use target::{convert, request_options};
pub(crate) use webhooks::{MutatingWebhooks, ValidatingWebhooks};

const GROUP: &str = "admissionregistration.k8s.io";
