//! Classic policies, a case a row. The expectations are model-labelled from Kyverno's documentation.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod autogen;
mod conditions;
mod enforcement;
mod exceptions;
mod generation;
mod matching;
mod mutation;
mod patterns;
mod refusals;
mod support;
mod variables;
