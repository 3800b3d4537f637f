//! libFuzzer's entry. `cargo xtask fuzz` builds and starts it.

#![no_main]
#![expect(clippy::expect_used, reason = "nothing can run without a target and its folder")]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};

use wherry_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("WHERRY_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("WHERRY_FUZZ_TARGET must name a target")
});

/// Writes the first inputs and the dictionary, before libFuzzer reads them. A run that replays an input needs neither.
fn prepare() -> io::Result<()> {
    let Some(folder) = env::var_os("WHERRY_FUZZ_FOLDER") else { return Ok(()) };
    let corpus = Path::new(&folder).join("corpus");
    fs::create_dir_all(&corpus)?;
    for (index, example) in (TARGET.examples)().iter().enumerate() {
        fs::write(corpus.join(format!("example-{index}")), example)?;
    }
    let escaped = |word: &str| String::from_iter(word.bytes().map(|byte| format!("\\x{byte:02x}")));
    let lines = TARGET.words.split_whitespace().map(|word| format!("\"{}\"\n", escaped(word)));
    fs::write(corpus.with_file_name("words"), String::from_iter(lines))
}

libfuzzer_sys::fuzz_target!(
    init: prepare().expect("WHERRY_FUZZ_FOLDER must be writable"),
    |input: &[u8]| (TARGET.check)(input)
);
