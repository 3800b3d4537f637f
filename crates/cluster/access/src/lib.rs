//! Users, what they ask to do, and what RBAC lets them. Knows nothing of credentials.
//!
//! Invariant: a decision reflects all that the caches hold, and its cost does not depend on other subjects' bindings.

mod attributes;
mod decision;
pub mod rbac;
mod reviews;
mod subject_access_review;
pub mod user;

pub use attributes::Attributes;
pub use decision::{Decision, Reason};
pub use reviews::{AccessReviews, Reviewer};
pub use user::User;
