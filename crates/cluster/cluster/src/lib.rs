//! What a controller knows of a cluster, whether that is this process or another server, and what it runs on.
//!
//! Invariant: a cached object is never changed, and reading one copies nothing.
//! Invariant: a cache may lag. What must not be decided from one, such as a delete, asks [`Cluster::latest`].
//! Invariant: every request passes authorization and admission as its [`Caller`].

mod client;
mod clock;
pub mod conditions;
mod controller;
mod discovery;
pub mod events;
mod interface;
pub mod owners;
pub mod placement;
mod request;
mod resource;
pub mod resources;
pub mod simulated;

pub use client::Client;
pub use clock::Clock;
pub use controller::{
    Controller, Following, Leadership, LeaseTerms, Progress, Queue, Runner, Sources, done, rest_after_reading,
};
pub use discovery::{Discovery, DiscoveryChange, maturity};
pub use interface::Cluster;
pub use request::{CacheScope, Caller, Endpoint, ListOptions, Origin, PatchType, WriteRequest};
pub use resource::{ApiResource, ApiSubresource, ObjectRef};
