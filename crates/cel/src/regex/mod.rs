//! Regular expressions in Go's dialect, run by the `regex` crate.

mod translate;

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;

const SMALL_BYTES: usize = 1 << 20;
const LARGE_BYTES: usize = 32 << 20;
const MAX_CACHED: usize = 128;

/// Why a pattern is refused, in Go's words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{culprit}`")]
pub struct RegexError {
    problem: &'static str,
    culprit: String,
}

/// A pattern whose syntax has been checked. It is compiled when it is first used, and clones share that.
#[derive(Clone, Debug)]
pub struct Regex(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    source: Box<str>,
    compiled: OnceLock<Result<Compiled, RegexError>>,
}

#[derive(Debug)]
struct Compiled {
    engine: regex::Regex,
    is_large: bool,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Regex, RegexError> {
        translate::translate(pattern)?;
        Ok(Regex(Arc::new(Inner { source: pattern.into(), compiled: OnceLock::new() })))
    }

    /// For patterns that are known only at run time: reuses recent ones.
    /// Also tells roughly how much work it took, in bytes.
    pub fn cached(pattern: &str) -> (Result<Regex, RegexError>, usize) {
        static RECENT: LazyLock<Mutex<HashMap<Box<str>, Regex>>> = LazyLock::new(Mutex::default);
        if let Some(known) = RECENT.lock().get(pattern) {
            return (Ok(known.clone()), 0);
        }
        let regex = Regex::new(pattern);
        match &regex {
            Ok(regex) if regex.compile().as_ref().is_ok_and(|compiled| !compiled.is_large) => {
                let mut recent = RECENT.lock();
                if recent.len() == MAX_CACHED {
                    recent.clear();
                }
                recent.insert(pattern.into(), regex.clone());
            }
            Ok(_) => return (regex, LARGE_BYTES),
            Err(_) => {}
        }
        (regex, SMALL_BYTES / 32 + pattern.len() * 64)
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// The engine, for searching, capturing and replacing. Fails only if the pattern needs over 32 MiB.
    pub fn compiled(&self) -> Result<&regex::Regex, RegexError> {
        self.compile().as_ref().map(|compiled| &compiled.engine).map_err(RegexError::clone)
    }

    pub fn is_match(&self, text: &str) -> Result<bool, RegexError> {
        Ok(self.compiled()?.is_match(text))
    }

    fn compile(&self) -> &Result<Compiled, RegexError> {
        self.0.compiled.get_or_init(|| {
            let mut builder = regex::RegexBuilder::new(&translate::translate(self.as_str())?);
            builder.nest_limit(4 * translate::MAX_NESTING as u32 + 8);
            let mut within = |bytes| {
                builder.size_limit(bytes).build().map(|engine| Compiled { engine, is_large: bytes > SMALL_BYTES })
            };
            let built = within(SMALL_BYTES).or_else(|_| within(LARGE_BYTES));
            built.map_err(|_| RegexError { problem: "expression too large", culprit: self.as_str().into() })
        })
    }
}
