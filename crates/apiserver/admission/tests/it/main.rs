//! Every expected answer is what kube-apiserver 1.34.3 gave to the same requests, with the same plugin alone.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod objects;
mod plugins;
mod server;
