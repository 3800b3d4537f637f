use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

/// What flags change about the built-in kinds.
#[derive(Clone)]
pub struct Settings {
    pub release: wherry_release::Release,
    pub allow_privileged: bool,
    pub event_ttl: Duration,
    /// One range in CIDR form, or one of each family with the primary first.
    pub service_ranges: Vec<String>,
    pub node_ports: RangeInclusive<u16>,
    /// The port that the `kubernetes` Service leads to.
    pub secure_port: u16,
    /// The address in that Service's endpoints. Without one, they are left alone.
    pub endpoint_address: Option<IpAddr>,
}
