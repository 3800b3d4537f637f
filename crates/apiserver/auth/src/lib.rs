//! Who is asking, and whether they may. Knows nothing of routing or the verbs' work.
//!
//! Invariant: a credential that fails is never treated as no credential, and none reaches a log or an error.
//! Invariant: a decision reflects every answered write, and its cost does not depend on other subjects'
//! bindings or other nodes' pods. `tests/it/decisions.rs` replays kube-apiserver's answers.

mod authenticator;
mod authorizer;
pub mod bootstrap;
mod bootstrap_token;
mod cache;
pub mod delegation;
mod front_proxy;
pub mod jwt;
mod node;
mod service_account;
mod token_file;

pub use authenticator::{Anonymous, Authenticated, Authenticator, Presented, Verdict, VerifyToken};
pub use authorizer::{Authorize, Authorizer, Link, Mode};
pub use bootstrap_token::BootstrapTokens;
pub use cache::Cache;
pub use front_proxy::{FrontProxy, extra_from_headers};
pub use node::references::kinds_referred_to;
pub use service_account::{LAST_USED, ServiceAccountTokens, TokenSettings};
pub use token_file::{TokenFile, TokenFileError};
pub use wherry_access::{Attributes, Decision, Reason, User, rbac, user};
