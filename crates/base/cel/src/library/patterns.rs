//! `matches`, `find` and `findAll`.

use super::strings::limit;
use super::{Implementation, Invocation, Library};
use crate::cost::prices::pattern_match;
use crate::cost::size_of;
use crate::{Estimate, EvalError, Price, Size};
use wherry_regex::{Regex, RegexError};

const MATCH: Price = Price::new(
    |args| Estimate::of(pattern_match(args[0].size.max, args[1].size.max)),
    |args| pattern_match(size_of(&args[0]), size_of(&args[1])),
);
const FIND: Price = Price::new(|args| (MATCH.estimate)(args).yielding(Size::up_to(args[0].size.max)), MATCH.actual);

pub(super) fn declare(library: &mut Library) {
    let matches: Implementation = |call| with_pattern(call, |pattern, text| Ok(pattern.is_match(text).into()));
    library.function("matches", "string, string -> bool", Price::UNIT, matches);
    library.method("matches", "string, string -> bool", MATCH, matches);
    library.method("find", "string, string -> string", FIND, |call| {
        with_pattern(call, |pattern, text| Ok(call.substring(pattern.find(text).map_or(0..0, |found| found.range()))))
    });
    library.method("findAll", "string, string -> list(string); string, string, int -> list(string)", FIND, |call| {
        with_pattern(call, |pattern, text| {
            call.substrings(pattern.find_iter(text).take(limit(call, 2)?).map(|found| found.range()))
        })
    });
}

/// Searches the first argument with the second, and pays for both.
pub fn with_pattern<T>(
    call: &Invocation<'_, '_>,
    search: impl FnOnce(&regex::Regex, &str) -> Result<T, EvalError>,
) -> Result<T, EvalError> {
    let (text, source) = (call.text(0)?, call.text(1)?);
    call.meter.work(text.len().saturating_mul(source.len()))?;
    let computed;
    let pattern = match call.pattern {
        Some(constant) => constant,
        None => {
            computed = paid(call, Regex::cached(source))?;
            &computed
        }
    };
    let engine = paid(call, pattern.compiled())?;
    search(&engine, text)
}

fn paid<T>(call: &Invocation<'_, '_>, (result, work): (Result<T, RegexError>, usize)) -> Result<T, EvalError> {
    call.meter.work(work).and_then(|()| result.map_err(EvalError::new))
}
