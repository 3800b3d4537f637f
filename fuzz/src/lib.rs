//! What must hold for any input to wherry's own parsers and decoders. A target panics when it does not.

#![expect(clippy::unwrap_used, reason = "a target fails as a test does")]

mod targets;
mod trees;

// The proxy's private modules, compiled here to run on pipes in place of upgraded connections.
#[path = "../../crates/apiserver/proxy/src/channels.rs"]
#[expect(dead_code, reason = "the handshake is left out")]
mod channels;
#[path = "../../crates/apiserver/proxy/src/spdy.rs"]
mod spdy;
#[path = "../../crates/apiserver/proxy/src/websocket.rs"]
#[expect(dead_code, reason = "the handshake is left out")]
mod websocket;
mod relay {
    pub type Stream = tokio::io::DuplexStream;
    pub type Broken = Box<dyn std::error::Error + Send + Sync>;
}

pub use targets::TARGETS;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    /// The inputs to start from.
    pub examples: fn() -> Vec<Vec<u8>>,
    /// What the fuzzer may insert, separated by white space.
    pub words: &'static str,
}

#[test]
fn every_target_accepts_its_examples() {
    for target in &TARGETS {
        let examples = (target.examples)();
        assert!(!examples.is_empty(), "{} has no examples", target.name);
        examples.iter().for_each(|example| (target.check)(example));
    }
}
