//! Kyverno's CEL policies: ValidatingPolicy, ImageValidatingPolicy, MutatingPolicy, GeneratingPolicy, DeletingPolicy
//! and their namespaced forms.
//! Does no I/O: look-ups go to a [`Session`](wherry_policy_engine::Session), and every method is synchronous.
//!
//! ```text
//! check_policy(&Value), check_exception(&Value) -> FieldErrors
//! CelPolicy::compile(&Value) -> Option<CelPolicy>      CelException::compile(&Value)
//! let case = CelCase { exceptions, ..CelCase::new(&request, &session) };
//! session.resolve(|| policy.validate(&case)).await -> Option<RuleResult>     None: the policy is not about it
//! policy.mutate(&case), policy.mutate_target(&case, trigger), policy.pin_images(&case) -> Mutated
//! policy.generate(&case) -> Option<RuleResult>         policy.deletes(&case) -> Result<bool, String>
//! ```
//!
//! Invariant: an expression that cannot be evaluated gives the outcome `error`, never `pass`.
//! Invariant: a namespaced policy judges, reads and generates only in its own namespace.

pub mod autogen;
mod check;
mod error;
mod evaluate;
mod exception;
mod expressions;
mod generation;
mod host;
mod images;
mod library;
mod policy;
mod program;
mod sort;
mod targets;
mod template;

pub use check::{calls_servers, check_exception, check_policy, warnings};
pub use error::EvaluationError;
pub use evaluate::{CelCase, condition_error};
pub use exception::{CelException, Excuse, excuse};
pub use library::kyverno_scope;
pub use policy::CelPolicy;
pub use sort::Sort;
