//! `regex.replace`, `regex.extract` and `regex.extractAll`.

use wherry_cel::library::{Invocation, Library, with_pattern};
use wherry_cel::{EvalError, Meter, Price, Val};
use wherry_object::gofmt::Quoted;

type Computed<'a> = Result<Val<'a>, EvalError>;

enum Piece<'t> {
    Text(&'t str),
    Group(usize),
}

/// `\1` stands for a group, and `\\` for a backslash. The count of `groups` includes the whole match.
fn pieces(replacement: &str, groups: usize) -> Result<Vec<Piece<'_>>, EvalError> {
    let invalid = |cause: &str| EvalError::new(format_args!("invalid replacement string: '{replacement}' {cause}"));
    let mut pieces = Vec::new();
    let mut rest = replacement;
    while let Some((text, escaped)) = rest.split_once('\\') {
        pieces.push(Piece::Text(text));
        pieces.push(match escaped.bytes().next() {
            Some(b'\\') => Piece::Text("\\"),
            Some(digit @ b'0'..=b'9') if usize::from(digit - b'0') < groups => Piece::Group((digit - b'0').into()),
            Some(digit @ b'0'..=b'9') => {
                let (number, count) = (char::from(digit), groups - 1);
                return Err(EvalError::new(format_args!(
                    "replacement string references group {number} but regex has only {count} group(s)"
                )));
            }
            Some(_) => return Err(invalid("\\ must be followed by a digit or \\")),
            None => return Err(invalid("\\ not allowed at end")),
        });
        rest = &escaped[1..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn replace<'a>(call: &Invocation<'a, '_>) -> Computed<'a> {
    let count = call.optional_int(3)?.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
    with_pattern(call, |pattern, text| {
        let pieces = pieces(call.text(2)?, pattern.captures_len())?;
        let mut replaced = String::new();
        let mut copied = 0;
        for groups in pattern.captures_iter(text).take(count) {
            let whole = groups.get_match();
            replaced += &text[copied..whole.start()];
            for piece in &pieces {
                let part = match piece {
                    Piece::Text(text) => text,
                    Piece::Group(number) => groups.get(*number).map_or("", |group| group.as_str()),
                };
                call.meter.work(Meter::ITEM + part.len())?;
                replaced += part;
            }
            copied = whole.end();
        }
        Ok((replaced + &text[copied..]).into())
    })
}

/// Of each of the first `count` matches: its group unless that is empty, or all of it if the pattern has none.
fn extract<'a>(call: &Invocation<'a, '_>, count: usize) -> Result<Vec<Val<'a>>, EvalError> {
    with_pattern(call, |pattern, text| {
        let wanted = pattern.captures_len() - 1;
        if wanted > 1 {
            let source = Quoted(call.text(1)?);
            return Err(EvalError::new(format_args!("regular expression has more than one capturing group: {source}")));
        }
        let mut found = Vec::new();
        for groups in pattern.captures_iter(text).take(count) {
            let part = groups.get(wanted).map_or("", |group| group.as_str());
            call.meter.work(2 * Meter::ITEM + part.len())?;
            if wanted == 0 || !part.is_empty() {
                found.push(Val::copied(part));
            }
        }
        Ok(found)
    })
}

pub(super) fn declare(library: &mut Library) {
    let signatures = "string, string, string -> string; string, string, string, int -> string";
    library.function("regex.replace", signatures, Price::UNIT, replace);
    library.function("regex.extract", "string, string -> optional(string)", Price::UNIT, |call| {
        Val::optional(extract(call, 1)?.pop())
    });
    library.function("regex.extractAll", "string, string -> list(string)", Price::UNIT, |call| {
        Val::list(extract(call, usize::MAX)?)
    });
}
