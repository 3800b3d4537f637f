//! Kyverno's functions over strings.

use std::net::IpAddr;

use wherry_object::Value;
use wherry_object::net::Url;
use wherry_regex::Regex;

use super::{Answer, Call, Function, function, random, versions};
use crate::budget::STEP;
use crate::{Error, wildcard};

pub const FUNCTIONS: &[Function] = &[
    function("compare", &["s", "s"], |call| Ok(Value::Int(call.text(0).cmp(call.text(1)) as i64))),
    function("equal_fold", &["s", "s"], |call| Ok((call.text(0).to_lowercase() == call.text(1).to_lowercase()).into())),
    function("image_normalize", &["s"], |call| {
        call.surroundings.host.normalize_image(call.text(0)).map(Value::from).map_err(|cause| call.error(cause))
    }),
    function("is_external_url", &["s"], is_external_url),
    function("path_canonicalize", &["s"], |call| Ok(clean_path(call.text(0)).into())),
    function("pattern_match", &["s", "sn"], |call| {
        call.spend(wildcard::cost(call.text(0), call.text(1)))?;
        Ok(wildcard::matches(call.text(0), &call.printed(1)).into())
    }),
    function("random", &["s"], |call| random::matching(call, &regex(call)?)),
    function("regex_match", &["s", "sn"], |call| {
        Ok(call.paid(regex(call)?.compiled())?.is_match(&call.printed(1)).into())
    }),
    function("regex_replace_all", &["s", "sn", "sn"], |call| replace_matches(call, true)),
    function("regex_replace_all_literal", &["s", "sn", "sn"], |call| replace_matches(call, false)),
    function("replace", &["s", "s", "s", "n"], |call| {
        replace(call, if call.float(3) < 0.0 { usize::MAX } else { call.float(3) as usize })
    }),
    function("replace_all", &["s", "s", "s"], |call| replace(call, usize::MAX)),
    function("semver_compare", &["s", "s"], |call| {
        call.spend_on_pairs()?;
        versions::is_in_range(call.text(0), call.text(1)).map(Value::Bool).map_err(|cause| call.error(cause))
    }),
    function("split", &["s", "s"], |call| {
        call.spend(STEP * call.text(0).matches(call.text(1)).count())?;
        Ok(match call.text(1) {
            "" => call.text(0).split_inclusive(|_| true).collect(),
            separator => call.text(0).split(separator).collect(),
        })
    }),
    function("to_boolean", &["s"], |call| {
        let refusal = || format!("lowercase argument must be 'true' or 'false' (provided: '{}')", call.text(0));
        call.text(0).to_lowercase().parse().map(Value::Bool).map_err(|_| call.error(refusal()))
    }),
    function("to_lower", &["s"], |call| Ok(call.text(0).to_lowercase().into())),
    function("to_upper", &["s"], |call| Ok(call.text(0).to_uppercase().into())),
    function("trim", &["s", "s"], |call| {
        call.spend_on_pairs()?;
        Ok(call.text(0).trim_matches(|character| call.text(1).contains(character)).into())
    }),
    function("trim_prefix", &["s", "s"], |call| {
        Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    function("truncate", &["s", "n"], |call| {
        Ok(call.text(0).chars().take(call.float(1) as usize).collect::<String>().into())
    }),
];

fn regex(call: &Call<'_>) -> Result<Regex, Error> {
    call.spend_on_pairs()?;
    call.paid(Regex::cached(call.text(0)))
}

fn replace(call: &Call<'_>, limit: usize) -> Answer {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    call.spend(text.matches(old).take(limit).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, limit).into())
}

fn replace_matches(call: &Call<'_>, expands: bool) -> Answer {
    let (regex, text, replacement) = (regex(call)?, call.printed(1), call.printed(2));
    let groups_named = if expands { replacement.matches('$').count() } else { 0 };
    let (mut result, mut copied) = (String::new(), 0);
    for groups in call.paid(regex.compiled())?.captures_iter(&text) {
        let whole = groups.get_match();
        // Finding a match may scan all of the remaining text.
        call.spend(4 * STEP + text.len() / 256 + replacement.len() + groups_named.saturating_mul(whole.len()))?;
        result.push_str(&text[copied..whole.start()]);
        if expands {
            groups.expand(&replacement, &mut result)
        } else {
            result.push_str(&replacement)
        }
        copied = whole.end();
    }
    Ok((result + &text[copied..]).into())
}

/// Resolves `.`, `..` and doubled slashes, without a look at any file system.
pub fn clean_path(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut kept = Vec::new();
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        let climbs = segment == "..";
        if !climbs || kept.pop_if(|last| *last != "..").is_none() && !is_absolute {
            kept.push(segment);
        }
    }
    match kept.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() && !path.is_empty() => ".".into(),
        joined => joined,
    }
}

fn is_external_url(call: &Call<'_>) -> Answer {
    let url = Url::parse(call.text(0)).map_err(|cause| call.error(cause))?;
    let (host, _) = url.hostname_and_port();
    let addresses = host.parse().map(|address| vec![address]).or_else(|_| call.surroundings.host.addresses(host));
    let is_internal = |address: &IpAddr| match address.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_private(),
        IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
    };
    Ok((!addresses.map_err(|cause| call.error(cause))?.iter().any(is_internal)).into())
}
