//! Ranges of semantic versions, such as `>=1.2.0 <2.0.0 || 3.x`.

use semver::Version;

/// A version that cannot be read counts as 0.0.0.
pub fn is_in_range(version: &str, range: &str) -> Result<bool, String> {
    let version = Version::parse(version).unwrap_or(Version::new(0, 0, 0));
    let mut is_in_any = false;
    for alternative in range.split("||") {
        let (mut rest, mut is_in_all) = (alternative.trim(), true);
        if rest.is_empty() {
            return Err(format!("the range {range:?} has an empty part"));
        }
        while !rest.is_empty() {
            let (operator, after) = rest.split_at(rest.len() - rest.trim_start_matches(['<', '>', '=', '!']).len());
            let (bound, after) = after.trim_start().split_once(' ').unwrap_or((after.trim_start(), ""));
            is_in_all &= holds(&version, operator, bound).ok_or_else(|| format!("Could not parse Range {rest:?}"))?;
            rest = after.trim_start();
        }
        is_in_any |= is_in_all;
    }
    Ok(is_in_any)
}

fn holds(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let span = match bound.split('.').collect::<Vec<_>>()[..] {
        [major, "x"] | [major, "x", "x"] => {
            let major: u64 = major.parse().ok()?;
            Some((Version::new(major, 0, 0), Version::new(major.checked_add(1)?, 0, 0)))
        }
        [major, minor, "x"] => {
            let (major, minor): (u64, u64) = (major.parse().ok()?, minor.parse().ok()?);
            Some((Version::new(major, minor, 0), Version::new(major, minor.checked_add(1)?, 0)))
        }
        _ => None,
    };
    let order = match span {
        Some((first, _)) if version.cmp_precedence(&first).is_lt() => std::cmp::Ordering::Less,
        Some((_, end)) if version.cmp_precedence(&end).is_lt() => std::cmp::Ordering::Equal,
        Some(_) => std::cmp::Ordering::Greater,
        None => version.cmp_precedence(&Version::parse(bound).ok()?),
    };
    Some(match operator {
        "" | "=" | "==" => order.is_eq(),
        "!" | "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => return None,
    })
}
