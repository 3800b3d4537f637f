//! Random text that a regular expression matches.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};
use wherry_regex::Regex;

use super::{Answer, Call};
use crate::Error;

/// Where `*` and `+` stop.
const MAX_REPEATS: u32 = 4096;
/// What one draw costs, which keeps a text below 32,768 characters.
const DRAW_COST: usize = 4096;
/// For each byte of the pattern, which is parsed at every call.
const PARSE_COST: usize = 1024;

pub fn matching(call: &Call<'_>, regex: &Regex) -> Answer {
    if regex.as_str().is_empty() {
        return Err(call.error("no pattern provided"));
    }
    let engine = call.paid(regex.compiled())?;
    call.spend(PARSE_COST.saturating_mul(engine.as_str().len()))?;
    let mut text = String::new();
    append(call, &regex_syntax::parse(engine.as_str()).map_err(|cause| call.error(cause))?, &mut text)?;
    Ok(text.into())
}

fn draw(call: &Call<'_>, below: usize) -> Result<usize, Error> {
    call.spend(DRAW_COST)?;
    let random = call.surroundings.host.random().map_err(|cause| call.error(cause))?;
    Ok(random.checked_rem(below as u64).ok_or_else(|| call.error("the pattern matches nothing"))? as usize)
}

fn append(call: &Call<'_>, pattern: &Hir, text: &mut String) -> Result<(), Error> {
    call.spend(64)?;
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            call.spend(literal.0.len())?;
            text.push_str(&String::from_utf8_lossy(&literal.0));
        }
        HirKind::Class(Class::Unicode(class)) => text.extend(pick(call, class)?),
        HirKind::Class(Class::Bytes(class)) => {
            text.extend(pick(call, &class.to_unicode_class().unwrap_or_else(ClassUnicode::empty))?)
        }
        HirKind::Capture(group) => append(call, &group.sub, text)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| append(call, part, text))?,
        HirKind::Alternation(choices) => append(call, &choices[draw(call, choices.len())?], text)?,
        HirKind::Repetition(repeat) => {
            let spread = repeat.max.unwrap_or(MAX_REPEATS).saturating_sub(repeat.min);
            let count = repeat.min as usize + draw(call, spread as usize + 1)?;
            (0..count).try_for_each(|_| append(call, &repeat.sub, text))?;
        }
    }
    Ok(())
}

/// Prefers printable ASCII, so that `.` gives something that can be typed.
fn pick(call: &Call<'_>, class: &ClassUnicode) -> Result<Option<char>, Error> {
    let mut printable = ClassUnicode::new([ClassUnicodeRange::new(' ', '~')]);
    printable.intersect(class);
    let ranges = if printable.ranges().is_empty() { class.ranges() } else { printable.ranges() };
    // Counted by ranges, since one may hold a million characters.
    let spans = || ranges.iter().map(|range| range.start()..=range.end());
    let mut index = draw(call, spans().map(|span| span.size_hint().0).sum())?;
    Ok(spans().find_map(|mut span| {
        let (length, found) = (span.size_hint().0, span.nth(index));
        index = index.saturating_sub(length);
        found
    }))
}
