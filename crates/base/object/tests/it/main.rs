mod formats;
mod names;
mod net;
mod quantity;
mod selector;
mod strings;
mod text_codecs;
mod time;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
