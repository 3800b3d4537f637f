//! Checks of IP addresses, networks and ports that several kinds share.

use std::net::IpAddr;

use wherry_object::net::{Cidr, is_ipv4_mapped, parse_ip, parse_ip_sloppy};

use crate::checks::{Seen, legacy_ip, one_of, unset_or_well_formed, well_formed};
use crate::prelude::*;

const NOT_A_CIDR: &str = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

pub(crate) fn family_of(ip: IpAddr) -> &'static str {
    if ip.is_ipv4() { "IPv4" } else { "IPv6" }
}

/// For the older fields, which put up with leading zeros and IPv4-mapped addresses.
pub(crate) fn validate_legacy_ip(errs: &mut FieldErrors, text: Text<'_>) -> Option<IpAddr> {
    let ip = parse_ip_sloppy(text.get());
    if ip.is_none() {
        well_formed(errs, text, legacy_ip);
    }
    ip
}

/// Why programs may disagree on what an address that can be read means.
fn ip_ambiguity(text: &str) -> Option<&'static str> {
    match parse_ip(text) {
        None => parse_ip_sloppy(text).map(|_| "must not have leading 0s"),
        Some(ip) => is_ipv4_mapped(ip).then_some("must not be an IPv4-mapped IPv6 address"),
    }
}

fn cidr_ambiguity(text: &str) -> Option<&'static str> {
    match Cidr::parse(text) {
        Err(_) => Cidr::parse_sloppy(text).map(|_| "must not have leading 0s in IP or prefix length"),
        Ok(cidr) if is_ipv4_mapped(cidr.address()) => Some("must not have an IPv4-mapped IPv6 address"),
        Ok(cidr) => (cidr != cidr.masked()).then_some("must not have bits set beyond the prefix length"),
    }
}

/// With StrictIPCIDRValidation, refuses the ambiguous addresses and networks among the `texts` that are not stored yet.
pub(crate) fn refuse_ambiguous<'a, T, I: Iterator<Item = Text<'a>>>(
    errs: &mut FieldErrors,
    release: Release,
    (object, old): (T, Option<T>),
    texts: impl Fn(T) -> I,
) {
    if !release.has(Gate::StrictIPCIDRValidation) {
        return;
    }
    let stored: Seen<&str> = old.into_iter().flat_map(&texts).map(Text::get).collect();
    for text in texts(object).filter(|text| !stored.contains(text.get())) {
        let value = text.get().trim();
        errs.invalid_each((text, value), ip_ambiguity(value).or_else(|| cidr_ambiguity(value)));
    }
}

/// What keeps `text` from being an address in its one canonical spelling.
pub(crate) fn canonical_ip_problem(text: &str) -> Option<String> {
    ip_ambiguity(text).map(String::from).or_else(|| match parse_ip(text) {
        None => legacy_ip(text).pop(),
        Some(ip) => (ip.to_string() != text).then(|| format!("must be in canonical form (\"{ip}\")")),
    })
}

pub(crate) fn validate_legacy_cidr(errs: &mut FieldErrors, field: impl Field, text: &str) -> Option<Cidr> {
    let cidr = Cidr::parse_sloppy(text);
    if cidr.is_none() {
        errs.invalid((field, text), NOT_A_CIDR);
    }
    cidr
}

/// What keeps `text` from being a network in its one canonical spelling.
pub(crate) fn canonical_cidr_problem(text: &str) -> Option<String> {
    cidr_ambiguity(text).map(String::from).or_else(|| match Cidr::parse(text) {
        Err(_) => Some(NOT_A_CIDR.into()),
        Ok(cidr) => (cidr.to_string() != text).then(|| format!("must be in canonical form (\"{cidr}\")")),
    })
}

/// Whether there is a network of each family. `None` if one of them cannot be read.
pub(crate) fn spans_both_families<'a>(cidrs: ListOf<'a, Text<'a>>) -> Option<bool> {
    let cidrs: Vec<Cidr> = cidrs.texts().map(Cidr::parse_sloppy).collect::<Option<_>>()?;
    Some(cidrs.iter().any(|cidr| cidr.address().is_ipv4()) && cidrs.iter().any(|cidr| cidr.address().is_ipv6()))
}

/// Traffic for a Service must not be led to the node's own interfaces.
pub(crate) fn validate_routable(errs: &mut FieldErrors, text: Text<'_>, ip: IpAddr) {
    let (is_link_local, is_link_local_multicast) = match ip {
        IpAddr::V4(ip) => (ip.is_link_local(), matches!(ip.octets(), [224, 0, 0, _])),
        IpAddr::V6(ip) => (ip.is_unicast_link_local(), ip.segments()[0] & 0xff0f == 0xff02),
    };
    if ip.is_unspecified() {
        errs.invalid(text, format_args!("may not be unspecified ({text})"));
    } else if ip.is_loopback() {
        errs.invalid(text, "may not be in the loopback range (127.0.0.0/8, ::1/128)");
    } else if is_link_local {
        errs.invalid(text, "may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    } else if is_link_local_multicast {
        errs.invalid(text, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)");
    }
}

pub(crate) fn validate_not_an_ip(errs: &mut FieldErrors, host: Text<'_>) {
    if parse_ip_sloppy(host.get()).is_some() {
        errs.invalid(host, "must be a DNS name, not an IP address");
    }
}

pub(crate) fn validate_balancer_hostname(errs: &mut FieldErrors, host: Text<'_>) {
    if !host.is_empty() {
        errs.invalid_each(host, names::dns1123_subdomain(host.get()));
        validate_not_an_ip(errs, host);
    }
}

pub(crate) fn validate_protocols(errs: &mut FieldErrors, protocol: Text<'_>, app_protocol: Text<'_>) {
    one_of(errs, protocol, &["SCTP", "TCP", "UDP"]);
    unset_or_well_formed(errs, app_protocol, names::qualified_name);
}

fn verdict(call: &Call<'_>) -> &'static str {
    match call.release().is_at_least(Version::V1_36) {
        true => "is invalid",
        false => "will be considered invalid in a future Kubernetes release",
    }
}

pub(crate) fn warn_about_ip(call: &Call<'_>, text: Text<'_>) {
    let Some(ip) = parse_ip_sloppy(text.get()).filter(|ip| text != ip.to_string().as_str()) else { return };
    let (path, written) = (text.field_path(), Quoted(text.get()));
    call.warn(if parse_ip(text.get()) == Some(ip) {
        format!("{path}: IPv6 address {written} should be in RFC 5952 canonical format (\"{ip}\")")
    } else {
        format!("{path}: non-standard IP address {written} {}: use \"{ip}\"", verdict(call))
    });
}

pub(crate) fn warn_about_cidr(call: &Call<'_>, text: Text<'_>) {
    let Some(cidr) = Cidr::parse_sloppy(text.get()) else { return };
    let (network, written) = (cidr.masked(), Quoted(text.get()));
    let warn = |warning| call.warn(format!("{}: {warning}", text.field_path()));
    if cidr != network {
        let single = format!("{}/{}", cidr.address(), if cidr.address().is_ipv4() { 32 } else { 128 });
        warn(format!("CIDR value {written} is ambiguous in this context (should be \"{network}\" or \"{single}\"?)"));
    }
    if Cidr::parse(text.get()) != Ok(cidr) {
        warn(format!("non-standard CIDR value {written} {}: use \"{network}\"", verdict(call)));
    } else if cidr == network && text != cidr.to_string().as_str() {
        warn(format!("IPv6 CIDR value {written} should be in RFC 5952 canonical format (\"{cidr}\")"));
    }
}
