//! Relays requests and streams to kubelets, pods, services and aggregated servers. Its caller has authorized them.
//!
//! Invariant: a client's credentials and impersonation headers never reach a backend.
//! Invariant: bodies and streams pass through in bounded pieces, as fast as the slower side goes.

mod channels;
pub mod locate;
mod relay;
mod spdy;
mod websocket;

pub use relay::{Relay, Relayed, Tunnel};
