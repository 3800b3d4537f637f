//! Every expected answer is what kube-apiserver 1.34.3 gave to the same request.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod options;
mod verbs;
