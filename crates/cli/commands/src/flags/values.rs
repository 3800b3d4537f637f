//! Flag values, in the forms that Go programs take.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use wherry_object::time;

use crate::options::{EndpointReconciler, Profile};

type Parsed<T> = Result<T, String>;

pub fn boolean(text: &str) -> Parsed<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("it must be true or false".into()),
    }
}

pub fn parsed<T: FromStr<Err: Display>>(text: &str) -> Parsed<T> {
    text.trim().parse().map_err(|error: T::Err| error.to_string())
}

pub fn duration(text: &str) -> Parsed<Duration> {
    time::parse_duration(text)?.try_into().map_err(|_| "it must not be negative".into())
}

/// An empty path means none.
pub fn path(text: &str) -> Parsed<Option<PathBuf>> {
    Ok((!text.is_empty()).then(|| text.into()))
}

pub fn list<T: FromStr<Err: Display>>(text: &str) -> Parsed<Vec<T>> {
    text.split(',').filter(|item| !item.is_empty()).map(parsed).collect()
}

/// A value that may itself hold commas, for a list that grows only by repeating the flag.
pub fn one<T: FromStr<Err: Display>>(text: &str) -> Parsed<Option<T>> {
    (!text.is_empty()).then(|| parsed(text)).transpose()
}

/// `FIRST-LAST`, `FIRST+OFFSET` or a single port.
pub fn curves(text: &str) -> Parsed<Vec<u16>> {
    let curves = list::<u16>(text)?;
    if !curves.is_empty() && !curves.iter().copied().any(wherry_transport::is_supported_curve) {
        return Err("must name one of 23, 24 and 29, since no other key exchange is built".into());
    }
    Ok(curves)
}

pub fn port_range(text: &str) -> Parsed<RangeInclusive<u16>> {
    let (first, last) = match (text.split_once('-'), text.split_once('+')) {
        (Some((first, last)), _) => (parsed(first)?, Some(parsed(last)?)),
        (_, Some((first, offset))) => (parsed(first)?, parsed::<u16>(first)?.checked_add(parsed(offset)?)),
        _ => (parsed(text)?, Some(parsed(text)?)),
    };
    last.filter(|last| *last >= first).map(|last| first..=last).ok_or("it must run upwards and end by 65535".into())
}

pub fn service_ranges(text: &str) -> Parsed<Vec<IpNet>> {
    let ranges: Vec<_> = list::<IpNet>(text)?.iter().map(IpNet::trunc).collect();
    if ranges.iter().any(|range| range.max_prefix_len() - range.prefix_len() < 3) {
        return Err("a range must hold at least 8 addresses".into());
    }
    match ranges[..] {
        [_] | [IpNet::V4(_), IpNet::V6(_)] | [IpNet::V6(_), IpNet::V4(_)] => Ok(ranges),
        _ => Err("it must be one range, or one for IPv4 and one for IPv6".into()),
    }
}

pub fn profile(text: &str) -> Parsed<Profile> {
    match text {
        "bare" => Ok(Profile::Bare),
        "standard" => Ok(Profile::Standard),
        "openshift" => Ok(Profile::OpenShift),
        _ => Err("it must be bare, standard or openshift".into()),
    }
}

pub fn endpoint_reconciler(text: &str) -> Parsed<EndpointReconciler> {
    match text {
        "lease" => Ok(EndpointReconciler::Lease),
        "master-count" => Ok(EndpointReconciler::MasterCount),
        "none" => Ok(EndpointReconciler::None),
        _ => Err("it must be lease, master-count or none".into()),
    }
}

/// Whether a minimum version rules TLS 1.2 out.
pub fn needs_tls13(text: &str) -> Parsed<bool> {
    match text {
        "" | "VersionTLS12" => Ok(false),
        "VersionTLS13" => Ok(true),
        _ => Err("it must be VersionTLS12 or VersionTLS13; older versions are not supported".into()),
    }
}

pub fn controllers(text: &str) -> Parsed<Option<wherry_housekeeping::Selection>> {
    text.parse().map(Some)
}

pub fn node_count(text: &str) -> Parsed<u16> {
    const MOST: u16 = 5000;
    text.parse().ok().filter(|count| *count <= MOST).ok_or_else(|| format!("it must be a number from 0 to {MOST}"))
}

/// `NAME=VALUE`.
pub fn pair(text: &str) -> Parsed<Option<(String, String)>> {
    let split = text.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()));
    if split.is_some() || text.is_empty() { Ok(split) } else { Err("it must be NAME=VALUE".into()) }
}

pub fn signature_algorithms(text: &str) -> Parsed<Vec<String>> {
    let (names, known) = (list::<String>(text)?, wherry_auth::jwt::ALGORITHMS);
    let are_known = names.iter().all(|name| known.contains(&name.as_str()));
    if are_known { Ok(names) } else { Err(format!("the supported ones are {}", known.join(", "))) }
}

pub fn token_lifetime(text: &str) -> Parsed<Duration> {
    let is_allowed = |lifetime: &Duration| matches!(lifetime.as_secs(), 0 | 3600..=0x1_0000_0000);
    Some(duration(text)?).filter(is_allowed).ok_or("it must be between 1 hour and 2^32 seconds".into())
}

pub fn goaway_chance(text: &str) -> Parsed<f64> {
    Some(parsed(text)?).filter(|chance| (0.0..=0.02).contains(chance)).ok_or("it must be between 0 and 0.02".into())
}

pub fn is_json(text: &str) -> Parsed<bool> {
    if matches!(text, "text" | "json") { Ok(text == "json") } else { Err("it must be text or json".into()) }
}

pub fn is_protobuf(text: &str) -> Parsed<bool> {
    match text {
        wherry_schema::protobuf::MEDIA_TYPE => Ok(true),
        "application/json" => Ok(false),
        _ => Err("it must be application/vnd.kubernetes.protobuf or application/json".into()),
    }
}
