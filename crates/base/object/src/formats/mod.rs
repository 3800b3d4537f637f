//! The string formats of OpenAPI schemas, as Kubernetes checks them.

mod email;
mod identifiers;
mod times;

pub use times::{parse_date, parse_date_time, parse_duration};

use crate::names;
use crate::net::{self, Cidr, Url};

pub type Check = fn(&str) -> bool;

/// The check for a format, or `None` for one that Kubernetes ignores. Dashes in the name do not count.
pub fn find(name: &str) -> Option<Check> {
    use identifiers::*;
    let name: crate::Str = name.chars().filter(|&character| character != '-').collect();
    Some(match name.as_str() {
        "bsonobjectid" => |text| is_hex(text, 24),
        "byte" => is_base64,
        "cidr" => |text| Cidr::parse_sloppy(text).is_some(),
        "creditcard" => is_credit_card,
        "date" => |text| parse_date(text).is_ok(),
        "datetime" => times::is_date_time,
        "duration" => |text| parse_duration(text).is_ok(),
        "email" => email::is_address,
        "hexcolor" => |text| [3, 6].iter().any(|&length| is_hex(text.strip_prefix('#').unwrap_or(text), length)),
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && net::parse_ip_sloppy(text).is_some(),
        "ipv6" => |text| net::parse_ip(text).is_some_and(|ip| ip.is_ipv6()),
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "k8slongname" => |text| names::dns1123_subdomain(text).is_empty(),
        "k8sshortname" => |text| names::dns1123_label(text).is_empty(),
        "mac" => is_mac,
        "password" => |_| true,
        "rgbcolor" => is_rgb_color,
        "ssn" => |text| text.len() == 11 && is_grouped(text, &[3, 2, 4], &['-', ' '], u8::is_ascii_digit),
        "uri" => |text| Url::parse_request_uri(text).is_ok(),
        "uuid" => |text| is_uuid(text, None),
        "uuid3" => |text| is_uuid(text, Some(b'3')),
        "uuid4" => |text| is_uuid(text, Some(b'4')),
        "uuid5" => |text| is_uuid(text, Some(b'5')),
        _ => return None,
    })
}
