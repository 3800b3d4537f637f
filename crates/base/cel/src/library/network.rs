//! `ip()` and `cidr()`. Zones, leading zeros and IPv4-mapped addresses are refused.

use std::net::IpAddr;

use wherry_object::gofmt::Quoted;
use wherry_object::net::{self, Cidr};

use super::{Implementation, Invocation, Library};
use crate::cost::prices::{SCAN, SCAN_TWICE};
use crate::cost::{size_of, traversal};
use crate::{Estimate, EvalError, Opaque, Price, Val};

impl Opaque for IpAddr {
    fn type_name(&self) -> &'static str {
        "net.IP"
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

impl Opaque for Cidr {
    fn type_name(&self) -> &'static str {
        "net.CIDR"
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

/// Comparing two prefixes of so many bytes, and for a network also masking one.
fn comparison(bytes: u64, is_network: bool) -> u64 {
    traversal(2 * bytes) + if is_network { traversal(bytes) + 1 } else { 0 }
}

const fn containment<const IS_NETWORK: bool, const IS_TEXT: bool>() -> Price {
    Price::new(
        |args| Estimate::of(comparison(16, IS_NETWORK) + if IS_TEXT { traversal(args[1].size.max) } else { 0 }),
        |args| {
            let receiver = if let Val::Opaque(value) = &args[0] { value.downcast::<Cidr>() } else { None };
            let bytes = receiver.map_or(1, |cidr| cidr.prefix().div_ceil(8));
            comparison(bytes.into(), IS_NETWORK) + if IS_TEXT { traversal(size_of(&args[1])) } else { 0 }
        },
    )
}

pub(super) fn declare(library: &mut Library) {
    const UNIT: Price = Price::UNIT;
    library.function("ip", "string -> net.IP", SCAN, |call| parse_ip(call.text(0)?).map(Val::opaque));
    library.function("isIP", "string -> bool", SCAN, |call| Ok(parse_ip(call.text(0)?).is_ok().into()));
    library.function("ip.isCanonical", "string -> bool", SCAN_TWICE, |call| {
        Ok((parse_ip(call.text(0)?)?.to_string() == call.text(0)?).into())
    });
    library.function("string", "net.IP -> string", UNIT, |call| Ok(ip(call)?.to_string().into()));
    library.method("family", "net.IP -> int", UNIT, |call| Ok(Val::Int(if ip(call)?.is_ipv4() { 4 } else { 6 })));
    let tests: [(&str, Implementation); 5] = [
        ("isUnspecified", |call| Ok(ip(call)?.is_unspecified().into())),
        ("isLoopback", |call| Ok(ip(call)?.is_loopback().into())),
        ("isLinkLocalUnicast", |call| Ok(is_link_local_unicast(ip(call)?).into())),
        ("isLinkLocalMulticast", |call| Ok(is_link_local_multicast(ip(call)?).into())),
        ("isGlobalUnicast", |call| Ok(is_global_unicast(ip(call)?).into())),
    ];
    for (name, run) in tests {
        library.method(name, "net.IP -> bool", UNIT, run);
    }

    library.function("cidr", "string -> net.CIDR", SCAN, |call| parse_cidr(call.text(0)?).map(Val::opaque));
    library.function("isCIDR", "string -> bool", SCAN, |call| Ok(parse_cidr(call.text(0)?).is_ok().into()));
    library.function("string", "net.CIDR -> string", UNIT, |call| Ok(cidr(call)?.to_string().into()));
    library.method("ip", "net.CIDR -> net.IP", UNIT, |call| Ok(Val::opaque(cidr(call)?.address())));
    library.method("masked", "net.CIDR -> net.CIDR", UNIT, |call| Ok(Val::opaque(cidr(call)?.masked())));
    library.method("prefixLength", "net.CIDR -> int", UNIT, |call| Ok(Val::Int(cidr(call)?.prefix().into())));
    library.method("containsIP", "net.CIDR, string -> bool", containment::<false, true>(), |call| {
        Ok(cidr(call)?.contains(parse_ip(call.text(1)?)?).into())
    });
    library.method("containsIP", "net.CIDR, net.IP -> bool", containment::<false, false>(), |call| {
        Ok(cidr(call)?.contains(*call.opaque(1)?).into())
    });
    library.method("containsCIDR", "net.CIDR, string -> bool", containment::<true, true>(), |call| {
        Ok(cidr(call)?.contains_cidr(&parse_cidr(call.text(1)?)?).into())
    });
    library.method("containsCIDR", "net.CIDR, net.CIDR -> bool", containment::<true, false>(), |call| {
        Ok(cidr(call)?.contains_cidr(call.opaque(1)?).into())
    });
}

fn ip(call: &Invocation<'_, '_>) -> Result<IpAddr, EvalError> {
    call.opaque(0).copied()
}

fn cidr(call: &Invocation<'_, '_>) -> Result<Cidr, EvalError> {
    call.opaque(0).copied()
}

fn parse_ip(text: &str) -> Result<IpAddr, EvalError> {
    let quoted = Quoted(text);
    Err(EvalError::new(match net::parse_ip_with_zone(text) {
        Ok((ip, "")) if !net::is_ipv4_mapped(ip) => return Ok(ip),
        Ok((_, "")) => format!("IPv4-mapped IPv6 address {quoted} is not allowed"),
        Ok(_) => format!("IP address {quoted} with zone value is not allowed"),
        Err(cause) => format!("IP Address {quoted} parse error during conversion from string: {cause}"),
    }))
}

fn parse_cidr(text: &str) -> Result<Cidr, EvalError> {
    const LEAD: &str = "network address parse error during conversion from string";
    Err(EvalError::new(match Cidr::parse(text) {
        Ok(cidr) if !net::is_ipv4_mapped(cidr.address()) => return Ok(cidr),
        Ok(_) => format!("{LEAD}: IPv4-mapped IPv6 address {} is not allowed", Quoted(text)),
        Err(cause) => format!("{LEAD}: {LEAD}: {cause}"),
    }))
}

fn is_link_local_unicast(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => matches!(ip.octets(), [224, 0, 0, _]),
        IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_global_unicast(ip: IpAddr) -> bool {
    let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
    !(is_broadcast || ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local_unicast(ip))
}
