//! Chooses a node for each pod, as kube-scheduler does in its default profile.
//!
//! Invariant: a pod takes up its room from the moment that its node is chosen, and until its binding has failed.
//! Invariant: choosing does no I/O, so a slow or refused binding holds up no other pod.
//! Invariant: a pod that fits nowhere is tried again only after a change that could help it.

mod backlog;
mod choice;
mod controller;
mod fit;
mod layout;
mod pod;
mod preemption;
mod resources;
mod score;
mod state;
mod storage;
mod topology;
mod writes;

pub use controller::start;

/// What a pod's `schedulerName` has to be.
const NAME: &str = "default-scheduler";
