//! Kyverno's classic policies, and the words that all policy kinds share. Does no I/O: see [`Lookups`].
//!
//! A policy is compiled once, and every method that judges a request is synchronous:
//!
//! ```text
//! check_policy(&Value), check_exception(&Value), check_cleanup_policy(&Value) -> Checked { errors, warnings }
//! Policy::compile(&Value) -> Policy          Exception::compile(&Value) -> Exception
//! policy.rules() -> &[Rule]                  rule.name(), .kind(), .kinds() -> &[KindSelector], .source()
//! policy.status_fields(), .needs_roles(), .ignores_errors(), .runs_at_admission(), .runs_in_background()
//!
//! let session = Session::new(lookups);
//! let case = Case::new(&request, &configuration, &session).with_exceptions(&exceptions);
//! session.resolve(|| policy.validate(&case)).await -> Vec<RuleResult>
//! policy.mutate(&case), policy.verify_images(&case) -> Mutated { object, results }
//! policy.background_work(&case) -> Vec<RuleResult>   pass: work is owed; fail: the trigger no longer matches
//! policy.generate(&case, rule_name) -> Vec<RuleResult>          with `generated`
//! policy.mutate_targets(&case, rule_name) -> Vec<RuleResult>    with `target`
//! CleanupPolicy::compile(&Value), .kinds(), .selects(&case) -> Result<bool, String>
//! denial_text(&request, blocked), warning_texts(..)
//! ```
//!
//! Invariant: a rule that cannot be evaluated has the outcome `error`, never `pass`.
//! Invariant: a namespaced policy's look-ups stay in its namespace.

mod configuration;
mod image;
mod kind;
mod lookups;
mod request;
mod result;
pub mod wildcard;

pub use configuration::Configuration;
pub use image::{ImageReference, InvalidImage};
pub use kind::KindSelector;
pub use lookups::{HttpCall, ImageQuery, LookupError, Lookups, Method, NoLookups, Query, Session};
pub use request::{Gvk, Gvr, Operation, Request};
pub use result::{FailureAction, Generated, Mutated, Outcome, RuleKind, RuleResult, Target};
