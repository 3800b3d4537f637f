//! What a server would do to a request, and what is wrong with it. Knows nothing of HTTP routing or of terminals.
//!
//! Invariant: a traced request takes the way of any other, through the registry's own client.
//! Invariant: an explanation holds no value of a Secret.
//! Invariant: nothing tells that an object exists to a user who could not learn it from the API.

mod applier;
mod diagnosis;
mod explanation;
mod submission;

pub use applier::{Applier, LAST_APPLIED};
pub use diagnosis::{Ailment, DIAGNOSED, Surroundings, diagnose, diagnose_copy, expiry};
pub use explanation::explain;
pub use submission::{Child, Children, Manner, Submission, as_new_policy, submit, submit_children};
