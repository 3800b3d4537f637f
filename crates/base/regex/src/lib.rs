//! Regular expressions in Go's dialect, run by the `regex` crate.

mod engines;
mod translate;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, OnceLock};

use engines::Engine;
use foldhash::HashMap;
use parking_lot::Mutex;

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
    /// `None` if the engine is too large to be kept here.
    small: OnceLock<Option<Engine>>,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Regex, RegexError> {
        translate::translate(pattern)?;
        Ok(Regex(Arc::new(Inner { source: pattern.into(), small: OnceLock::new() })))
    }

    /// For patterns that are known only at run time: reuses recent ones.
    /// Also tells roughly how much work it took, in bytes.
    pub fn cached(pattern: &str) -> (Result<Regex, RegexError>, usize) {
        static RECENT: LazyLock<Mutex<HashMap<Box<str>, Regex>>> = LazyLock::new(Mutex::default);
        if let Some(known) = RECENT.lock().get(pattern) {
            return (Ok(known.clone()), 0);
        }
        let regex = Regex::new(pattern).inspect(|regex| {
            let mut recent = RECENT.lock();
            if recent.len() == MAX_CACHED {
                recent.clear();
            }
            recent.insert(pattern.into(), regex.clone());
        });
        (regex, pattern.len() * 64)
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// The engine, for searching, capturing and replacing, and the work that it took, as for [`Regex::cached`].
    /// Fails only if the pattern needs over 32 MiB.
    pub fn compiled(&self) -> (Result<Cow<'_, Engine>, RegexError>, usize) {
        let mut work = 0;
        let engine = match self.0.small.get_or_init(|| engines::small(self.as_str(), &mut work)) {
            Some(small) => Some(Cow::Borrowed(small)),
            None => engines::large(self.as_str(), &mut work).map(Cow::Owned),
        };
        (engine.ok_or_else(|| RegexError { problem: "expression too large", culprit: self.as_str().into() }), work)
    }

    pub fn is_match(&self, text: &str) -> Result<bool, RegexError> {
        Ok(self.compiled().0?.is_match(text))
    }
}
