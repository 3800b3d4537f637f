//! The standard library's `IpAddr` reads what Go's does, and displays the same canonical text.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::gofmt::Quoted;

/// An address without leading zeros or a zone. An IPv4-mapped one stays IPv6.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok()
}

/// Go's `netip.ParseAddr`, with its messages: the address, and the zone behind a `%` or `""`.
pub fn parse_ip_with_zone(text: &str) -> Result<(IpAddr, &str), String> {
    let (address, zone) = text.split_once('%').unwrap_or((text, ""));
    let fault = match (text.matches(['.', ':', '%']).next(), parse_ip(address)) {
        (Some(":"), _) if zone.is_empty() && address != text => "zone must be a non-empty string".into(),
        (_, Some(ip)) if ip.is_ipv6() || address == text => return Ok((ip, zone)),
        (Some("."), _) => ipv4_fault(text),
        (Some(":"), _) => ipv6_fault(address),
        (Some(_), _) => "missing IPv6 address".into(),
        (None, _) => "unable to parse IP".into(),
    };
    Err(format!("ParseAddr({}): {fault}", Quoted(text)))
}

fn fault_at(problem: &str, rest: &str) -> String {
    format!("{problem} (at {})", Quoted(rest))
}

fn ipv4_fault(text: &str) -> String {
    let mut rest = text;
    for field in 1.. {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if digits.len() > 1 && digits.starts_with('0') {
            return "IPv4 field has octet with leading zero".into();
        } else if !digits.is_empty() && digits.parse::<u8>().is_err() {
            return "IPv4 field has value >255".into();
        }
        match after.strip_prefix('.') {
            None if after.is_empty() => break,
            None => return fault_at("unexpected character", after),
            Some(next) if digits.is_empty() || next.is_empty() => {
                return fault_at("IPv4 field must have at least one digit", after);
            }
            Some(_) if field == 4 => return "IPv4 address too long".into(),
            Some(next) => rest = next,
        }
    }
    "IPv4 address too short".into()
}

fn ipv6_fault(text: &str) -> String {
    let mut rest = text.strip_prefix("::").unwrap_or(text);
    let mut has_gap = rest != text;
    for _ in 0..8 {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
        match (digits.len(), after) {
            (0, _) => return fault_at("each colon-separated field must have at least one digit", rest),
            (5.., _) => return fault_at("each group must have 4 or less digits", rest),
            (_, "") if has_gap => return "the :: must expand to at least one field of zeros".into(),
            (_, "") => return "address string too short".into(),
            (_, ":") => return fault_at("colon must be followed by more characters", after),
            _ if after.starts_with('.') && parse_ip(rest).is_none() => return ipv4_fault(rest),
            _ if after.starts_with('.') => {
                return fault_at("embedded IPv4 address must replace the final 2 fields of the address", rest);
            }
            _ if !after.starts_with(':') => return fault_at("unexpected character, want colon", after),
            _ if after.starts_with("::") && has_gap => return fault_at("multiple :: in address", &after[1..]),
            _ => {}
        }
        has_gap |= after.starts_with("::");
        rest = after.strip_prefix("::").unwrap_or(&after[1..]);
    }
    fault_at("trailing garbage after address", rest)
}

/// Reads as older API fields do: leading zeros are ignored, and an IPv4-mapped address becomes IPv4.
pub fn parse_ip_sloppy(text: &str) -> Option<IpAddr> {
    parse_padded(text).map(|ip| ip.to_canonical())
}

fn parse_padded(text: &str) -> Option<IpAddr> {
    parse_ip(text).or_else(|| {
        let mut unpadded = String::new();
        for field in text.split_inclusive(['.', ':']) {
            let digits = field.trim_end_matches(['.', ':']);
            let zeros = digits.bytes().take_while(|&digit| digit == b'0').count();
            unpadded.push_str(&field[zeros.min(digits.len().saturating_sub(1))..]);
        }
        parse_ip(&unpadded)
    })
}

pub fn is_ipv4_mapped(ip: IpAddr) -> bool {
    ip.to_canonical() != ip
}

fn bit_length(ip: IpAddr) -> u8 {
    if ip.is_ipv4() { 32 } else { 128 }
}

/// An address with a prefix length. Bits beyond the prefix are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cidr {
    address: IpAddr,
    prefix: u8,
}

impl Cidr {
    /// `None` if the prefix is longer than the address.
    pub fn new(address: IpAddr, prefix: u8) -> Option<Cidr> {
        (prefix <= bit_length(address)).then_some(Cidr { address, prefix })
    }

    /// Go's `netip.ParsePrefix`, with its messages.
    pub fn parse(text: &str) -> Result<Cidr, String> {
        let refuse = |fault: &str| format!("netip.ParsePrefix({}): {fault}", Quoted(text));
        let (address, bits) = text.rsplit_once('/').ok_or_else(|| refuse("no '/'"))?;
        let (address, zone) = parse_ip_with_zone(address).map_err(|fault| refuse(&fault))?;
        if !zone.is_empty() {
            return Err(refuse("IPv6 zones cannot be present in a prefix"));
        }
        let length = bits.parse::<u64>().ok().filter(|_| bits == "0" || !bits.starts_with(['0', '+']));
        let length = length.ok_or_else(|| refuse(&format!("bad bits after slash: {}", Quoted(bits))))?;
        let cidr = length.try_into().ok().and_then(|prefix| Cidr::new(address, prefix));
        cidr.ok_or_else(|| refuse("prefix length out of range"))
    }

    /// Reads as older API fields do: leading zeros are ignored, and an IPv4-mapped network becomes IPv4.
    pub fn parse_sloppy(text: &str) -> Option<Cidr> {
        let (address, bits) = text.split_once('/').filter(|(_, bits)| !bits.starts_with('+'))?;
        let cidr = Cidr::new(parse_padded(address)?, bits.parse().ok()?)?;
        if is_ipv4_mapped(cidr.masked().address) {
            return Cidr::new(cidr.address.to_canonical(), cidr.prefix - 96);
        }
        Some(cidr)
    }

    pub fn address(&self) -> IpAddr {
        self.address
    }

    pub fn prefix(&self) -> u8 {
        self.prefix
    }

    /// The network: the address without the bits beyond the prefix.
    pub fn masked(&self) -> Cidr {
        let mask = u128::MAX.unbounded_shl((bit_length(self.address) - self.prefix).into());
        let address = match self.address {
            IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits() & mask as u32).into(),
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & mask).into(),
        };
        Cidr { address, ..*self }
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        address.is_ipv4() == self.address.is_ipv4() && Cidr { address, ..*self }.masked() == self.masked()
    }

    pub fn contains_cidr(&self, other: &Cidr) -> bool {
        self.prefix <= other.prefix && self.contains(other.address)
    }
}

impl Display for Cidr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.address, self.prefix)
    }
}
