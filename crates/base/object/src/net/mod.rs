//! Addresses, networks and URLs, accepted as Go's libraries accept them.

mod ip;
mod url;

pub use ip::{Cidr, is_ipv4_mapped, parse_ip, parse_ip_sloppy, parse_ip_with_zone};
pub use url::Url;
