mod cel;
mod certificates;
mod documents;
mod jmespath;
mod patches;
mod protobuf;
mod quantity;
mod selectors;
mod spdy;

/// `xtask/src/fuzz.rs` lists their names too.
pub static TARGETS: [crate::Target; 9] = [
    cel::TARGET,
    certificates::TARGET,
    documents::TARGET,
    jmespath::TARGET,
    patches::TARGET,
    protobuf::TARGET,
    quantity::TARGET,
    selectors::TARGET,
    spdy::TARGET,
];

fn lines(text: &str) -> Vec<Vec<u8>> {
    text.lines().map(|line| line.trim().into()).collect()
}
