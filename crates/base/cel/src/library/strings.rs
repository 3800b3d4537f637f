//! String functions. Positions count characters, not bytes.

use super::lists::{PASS, charge_pass};
use super::{Invocation, Library};
use crate::cost::prices::{REWRITE, SCAN, SCAN_TWICE};
use crate::cost::{scaled, size_of, traversal};
use crate::{Estimate, EvalError, Operand, Price, Size, Val};

const AFFIX: Price = Price::new(|args| (SCAN.estimate)(&args[1..]), SCAN.actual);
const CONTAINS: Price = Price::new(
    |args| Estimate::of(traversal(args[0].size.max).saturating_mul(traversal(args[1].size.max))),
    |args| traversal(size_of(&args[0])) * traversal(size_of(&args[1])),
);
const QUOTE: Price = Price::new(
    |args| (SCAN.estimate)(args).yielding(args[0].size.times(Size { min: 1, max: 2 }).plus(Size::exactly(2))),
    SCAN.actual,
);
const REPLACE: Price = Price::new(|args| (SCAN_TWICE.estimate)(args).yielding(replaced_size(args)), SCAN_TWICE.actual);
const SPLIT: Price = Price::new(
    |args| {
        let limit = args.get(2).and_then(|limit| limit.literal);
        (SCAN_TWICE.estimate)(args).yielding(Size::up_to(limit.map_or(args[0].size.max, |limit| limit as u64)))
    },
    SCAN_TWICE.actual,
);
/// [`join`] charges by the length of its result.
const JOIN: Price = Price::new(
    |args| {
        let Operand { ty, size: count, item_size, .. } = args[0];
        let items = ty.parameters().next().map_or(Size::exactly(0), |_| count.times(item_size));
        let gaps = Size { min: count.min.saturating_sub(1), max: count.max.saturating_sub(1) };
        let size = args.get(1).map_or(items, |separator| items.plus(separator.size.times(gaps)));
        Estimate::of(traversal(size.max)).yielding(size)
    },
    |_| 0,
);

fn replaced_size(args: &[Operand<'_>]) -> Size {
    let (text, old, new) = (args[0].size, args[1].size, args[2].size);
    let bound = |text: u64, old: u64, new: u64, changes_size: bool| match old {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        _ if changes_size => text.div_ceil(old).saturating_mul(new),
        _ => text,
    };
    Size {
        min: bound(text.min, old.max, new.min, new.min < old.max),
        max: bound(text.max, old.min, new.max, new.max > old.min),
    }
}

pub(super) fn declare(library: &mut Library) {
    let test = "string, string -> bool";
    library.method("contains", test, CONTAINS, |call| Ok(call.text(0)?.contains(call.text(1)?).into()));
    library.method("startsWith", test, AFFIX, |call| Ok(call.text(0)?.starts_with(call.text(1)?).into()));
    library.method("endsWith", test, AFFIX, |call| Ok(call.text(0)?.ends_with(call.text(1)?).into()));
    library.method("lowerAscii", "string -> string", REWRITE, |call| Ok(call.text(0)?.to_ascii_lowercase().into()));
    library.method("upperAscii", "string -> string", REWRITE, |call| Ok(call.text(0)?.to_ascii_uppercase().into()));
    library.method("trim", "string -> string", REWRITE, |call| {
        let kept = call.text(0)?.trim_end();
        Ok(call.substring(kept.len() - kept.trim_start().len()..kept.len()))
    });
    library.method("charAt", "string, int -> string", Price::UNIT, |call| {
        let (text, start) = (call.text(0)?, byte_at(call, call.int(1)?)?);
        Ok(call.substring(start..text.ceil_char_boundary(start + 1)))
    });
    library.method("substring", "string, int -> string; string, int, int -> string", REWRITE, |call| {
        match (call.int(1)?, call.optional_int(2)?) {
            (start, Some(end)) if start > end => {
                Err(EvalError::new(format_args!("invalid substring range. start: {start}, end: {end}")))
            }
            (start, Some(end)) => Ok(call.substring(byte_at(call, start)?..byte_at(call, end)?)),
            (start, None) => Ok(call.substring(byte_at(call, start)?..call.text(0)?.len())),
        }
    });
    let search = "string, string -> int; string, string, int -> int";
    library.method("indexOf", search, PASS, |call| index_of(call, false));
    library.method("lastIndexOf", search, PASS, |call| index_of(call, true));
    library.method(
        "replace",
        "string, string, string -> string; string, string, string, int -> string",
        REPLACE,
        |call| {
            let (text, old, new, limit) = (call.text(0)?, call.text(1)?, call.text(2)?, limit(call, 3)?);
            call.meter.work(text.matches(old).take(limit).count().saturating_mul(new.len()))?;
            Ok(text.replacen(old, new, limit).into())
        },
    );
    library.method("split", "string, string -> list(string); string, string, int -> list(string)", SPLIT, split);
    library.method("join", "list(string) -> string; list(string), string -> string", JOIN, join);
    library.function("strings.quote", "string -> string", QUOTE, |call| {
        let mut quoted = String::from('"');
        for character in call.text(0)?.chars() {
            match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
                Some(at) => quoted.extend(["\\", &"abfnrtv\\\""[at..=at]]),
                None => quoted.push(character),
            }
        }
        Ok((quoted + "\"").into())
    });
}

/// An optional count, where a negative one means all.
pub(super) fn limit(call: &Invocation<'_, '_>, index: usize) -> Result<usize, EvalError> {
    Ok(call.optional_int(index)?.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX))
}

/// Where the receiver's character at `position` starts. Its length is a position too.
fn byte_at(call: &Invocation<'_, '_>, position: i64) -> Result<usize, EvalError> {
    let text = call.text(0)?;
    let found = match usize::try_from(position) {
        Ok(position) if text.is_ascii() => (position <= text.len()).then_some(position),
        Ok(position) => {
            call.meter.work(text.len())?;
            text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(position)
        }
        Err(_) => None,
    };
    found.ok_or_else(|| EvalError::new(format_args!("index out of range: {position}")))
}

fn index_of<'a>(call: &Invocation<'a, '_>, from_end: bool) -> Result<Val<'a>, EvalError> {
    charge_pass(&call.args[0], call.meter)?;
    let (text, wanted, length) = (call.text(0)?, call.text(1)?, size_of(&call.args[0]) as i64);
    let found = match call.optional_int(2)? {
        Some(position) if wanted.is_empty() => return Ok(position.into()),
        Some(position) if position >= length => None,
        Some(position) if from_end => {
            text[..text.floor_char_boundary(byte_at(call, position)? + wanted.len())].rfind(wanted)
        }
        Some(position) => byte_at(call, position).map(|start| text[start..].find(wanted).map(|at| start + at))?,
        None if from_end => text.rfind(wanted),
        None => text.find(wanted),
    };
    Ok(found.map_or(Val::Int(-1), |at| text[..at].chars().count().into()))
}

fn split<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let (text, separator, limit) = (call.text(0)?, call.text(1)?, limit(call, 2)?);
    if limit == 0 || (text.is_empty() && separator.is_empty()) {
        return Val::list(Vec::new());
    }
    // An empty separator stands between characters, but not before the first or after the last.
    let cuts = text
        .match_indices(separator)
        .map(|(at, _)| at)
        .filter(|at| !separator.is_empty() || (1..text.len()).contains(at));
    let mut start = 0;
    call.substrings(
        cuts.take(limit - 1).chain([text.len()]).map(|end| std::mem::replace(&mut start, end + separator.len())..end),
    )
}

fn join<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let separator = if call.args.len() == 2 { call.text(1)? } else { "" };
    let mut joined = String::new();
    for (index, item) in call.list(0)?.iter().enumerate() {
        let item = item?;
        let text =
            item.as_str().ok_or_else(|| EvalError::new(format_args!("join: invalid input: {}", item.describe())))?;
        call.meter.work(4 + separator.len() + text.len())?;
        joined.extend([if index == 0 { "" } else { separator }, text]);
    }
    call.meter.charge(scaled(joined.chars().count() as u64, 0.2)).map(|()| joined.into())
}
