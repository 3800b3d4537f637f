//! `'%s has %d'.format([..])`, as version 2 of the strings library does it for the locale en-US.

use data_encoding::HEXLOWER;
use wherry_object::gofmt::{self, Quoted};

use super::conversions::to_string;
use super::{Invocation, Library};
use crate::cost::prices::SCAN;
use crate::syntax::{Expr, Faults, Op};
use crate::{EvalError, Meter, Type, Val};

const DEFAULT_PRECISION: usize = 6;

pub(super) fn declare(library: &mut Library) {
    library.method("format", "string, list(dyn) -> string", SCAN, format);
}

enum Piece<'t> {
    Text(&'t str),
    /// The argument's index, the verb and the precision.
    Clause(usize, char, usize),
}

/// The parts of a template that is given `count` arguments. Stop at the first error.
fn pieces(mut rest: &str, count: usize) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    let mut indexes = 0..;
    std::iter::from_fn(move || {
        let piece;
        (piece, rest) = match rest.strip_prefix('%') {
            None => rest.split_at(rest.find('%').unwrap_or(rest.len())),
            Some(after) if after.starts_with('%') => after.split_at(1),
            Some(after) => {
                rest = after;
                return Some(clause(&mut rest, indexes.next()?, count));
            }
        };
        (!piece.is_empty()).then_some(Ok(Piece::Text(piece)))
    })
}

fn clause<'t>(rest: &mut &'t str, index: usize, count: usize) -> Result<Piece<'t>, String> {
    let malformed = |cause: &str| format!("could not parse formatting clause: {cause}");
    if rest.is_empty() {
        return Err("unexpected end of string".into());
    } else if index >= count {
        return Err(format!("index {index} out of range"));
    }
    let mut precision = DEFAULT_PRECISION;
    if let Some(after) = rest.strip_prefix('.') {
        let end = after.find(|next: char| !next.is_ascii_digit());
        let end =
            end.ok_or_else(|| malformed("error while parsing precision: could not find end of precision specifier"))?;
        let parsed = after[..end].parse::<u8>();
        precision =
            parsed.map_err(|_| malformed("error while parsing precision: it must be a number up to 255"))?.into();
        *rest = &after[end..];
    }
    let verb = rest.chars().next().unwrap_or_default();
    *rest = &rest[verb.len_utf8()..];
    if "sdfebxXo".contains(verb) {
        Ok(Piece::Clause(index, verb, precision))
    } else {
        Err(malformed(&format!("unrecognized formatting clause \"{verb}\"")))
    }
}

/// Why `verb` cannot format a value of the named type, if it cannot.
fn objection(verb: char, type_name: &str) -> Option<String> {
    let is_whole = matches!(type_name, "int" | "uint");
    let (is_fit, rule) = match verb {
        'd' => (is_whole, "decimal clause can only be used on integers"),
        'o' => (is_whole, "octal clause can only be used on integers"),
        'b' => (is_whole || type_name == "bool", "only integers and bools can be formatted as binary"),
        'f' => (type_name == "double", "fixed-point clause can only be used on doubles"),
        'e' => (type_name == "double", "scientific clause can only be used on doubles"),
        'x' | 'X' => (
            is_whole || matches!(type_name, "string" | "bytes"),
            "only integers, byte buffers, and strings can be formatted as hex",
        ),
        _ => (
            !matches!(type_name, "optional_type" | "net.IP" | "net.CIDR") && Type::named(type_name).is_some(),
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps",
        ),
    };
    (!is_fit).then(|| format!("error during formatting: {rule}, was given {type_name}"))
}

/// Checks a call whose template and list are both literals.
pub(crate) fn check(call: &Expr, faults: &mut Faults) {
    fn misfit(verb: char, arg: &Expr) -> Option<(usize, String)> {
        let may_fit = arg.ty == Type::Dyn || (arg.ty == Type::String && matches!(verb, 'f' | 'e'));
        let own = objection(verb, arg.ty.name()).filter(|_| !may_fit).map(|message| (arg.offset, message));
        own.or_else(|| {
            arg.args.iter().filter(|_| matches!(arg.op, Op::List | Op::Map)).find_map(|member| misfit(verb, member))
        })
    }
    let [template, Expr { op: Op::List, args, .. }] = &call.args[..] else { return };
    let Some(template) = template.literal().and_then(Val::as_str) else { return };
    let mut used = 0;
    let fault = pieces(template, args.len()).find_map(|piece| match piece {
        Ok(Piece::Text(_)) => None,
        Ok(Piece::Clause(index, verb, _)) => {
            used += 1;
            misfit(verb, &args[index])
        }
        Err(message) => Some((call.offset, message)),
    });
    if let Some((offset, message)) = fault {
        faults.report(offset, message);
    } else if used < args.len() {
        faults.report(
            call.offset,
            format_args!("too many arguments supplied to string.format (expected {used}, got {})", args.len()),
        );
    }
}

fn format<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let args = call.list(1)?;
    let mut out = String::new();
    for piece in pieces(call.text(0)?, args.len()) {
        match piece.map_err(EvalError::new)? {
            Piece::Text(text) => out.push_str(text),
            Piece::Clause(index, verb, precision) => {
                let arg = args.get(index).unwrap_or(Ok(Val::Null))?;
                call.meter.work(Meter::ITEM + precision + 2 * arg.byte_length())?;
                out.push_str(&apply(verb, precision, &arg, call.meter)?);
            }
        }
    }
    Ok(out.into())
}

fn apply(verb: char, precision: usize, arg: &Val<'_>, meter: &Meter) -> Result<String, EvalError> {
    if let ('f' | 'e', Some(word @ ("NaN" | "Infinity" | "-Infinity"))) = (verb, arg.as_str()) {
        return Ok(localized(word.parse().unwrap_or(f64::NAN), verb, precision));
    }
    if let Some(message) = objection(verb, arg.type_name()) {
        return Err(EvalError::new(message));
    }
    let whole = |number: i128| {
        let (sign, magnitude) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
        match verb {
            'b' => format!("{sign}{magnitude:b}"),
            'o' => format!("{sign}{magnitude:o}"),
            'x' | 'X' => format!("{sign}{magnitude:x}"),
            _ => number.to_string(),
        }
    };
    let text = match (verb, arg) {
        (_, Val::Int(number)) => whole((*number).into()),
        (_, Val::Uint(number)) => whole((*number).into()),
        ('b', Val::Bool(flag)) => whole((*flag).into()),
        ('f' | 'e', Val::Double(number)) => localized(*number, verb, precision),
        ('x' | 'X', Val::String(text)) => HEXLOWER.encode(text.as_bytes()),
        ('x' | 'X', Val::Bytes(bytes)) => HEXLOWER.encode(bytes),
        (_, Val::Null | Val::List(_) | Val::Map(_)) => source_form(arg, meter)?,
        _ => plain(arg)?,
    };
    Ok(if verb == 'X' { text.to_ascii_uppercase() } else { text })
}

fn plain(value: &Val<'_>) -> Result<String, EvalError> {
    Ok(to_string(value)?.as_str().unwrap_or_default().into())
}

/// How a value is shown inside a list or map.
fn source_form(value: &Val<'_>, meter: &Meter) -> Result<String, EvalError> {
    let text = match value {
        Val::Null => "null".into(),
        Val::String(text) => Quoted(text).to_string(),
        Val::Bytes(_) => format!("b{}", Quoted(&plain(value)?)),
        Val::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Val::Double(_) => Quoted(&plain(value)?).to_string(),
        Val::Duration(_) => format!("duration(\"{}\")", plain(value)?),
        Val::Timestamp(_) => format!("timestamp(\"{}\")", plain(value)?),
        Val::List(list) => {
            let items = list.iter().map(|item| source_form(&item?, meter)).collect::<Result<Vec<_>, _>>()?;
            format!("[{}]", items.join(", "))
        }
        Val::Map(map) => {
            let entries = map.iter().map(|entry| {
                entry.and_then(|(key, value)| Ok((source_form(&key, meter)?, source_form(&value, meter)?)))
            });
            let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
            entries.sort();
            format!("{{{}}}", gofmt::join(entries.iter().map(|(key, value)| format!("{key}:{value}")), ", "))
        }
        Val::Optional(_) | Val::Opaque(_) => {
            let type_name = value.type_name();
            return Err(EvalError::new(format_args!(
                "error during formatting: no formatting function for {type_name}"
            )));
        }
        _ => plain(value)?,
    };
    meter.work(Meter::ITEM + text.len()).map(|()| text)
}

/// `1,234.50` or `1.234500 × 10⁰³`. In the second form, the precision serves as a width.
fn localized(number: f64, verb: char, precision: usize) -> String {
    let sign = if number < 0.0 { "-" } else { "" };
    if !number.is_finite() {
        return if number.is_nan() { "NaN".into() } else { format!("{sign}∞") };
    }
    if verb == 'e' {
        let text = format!("{number:.DEFAULT_PRECISION$e}");
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
        let raised: String = format!("{:0>2}", exponent.trim_start_matches('-')).chars().filter_map(raise).collect();
        let minus = if exponent.starts_with('-') { "⁻" } else { "" };
        return format!("{:>precision$}", format!("{digits}\u{202f}×\u{202f}10{minus}{raised}"));
    }
    let mut text = format!("{:.precision$}", number.abs());
    for at in (1..text.find('.').unwrap_or(text.len())).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    format!("{sign}{text}")
}
