use wherry_object::Field;
use wherry_object::gofmt::Quoted;
use wherry_registry::Call;
use wherry_views::View;
use wherry_views::core_v1::{ContainerPort, PodSpec};

use super::warn;
use crate::checks::Seen;
use crate::pod::containers::all_containers;

/// Each port is compared with all before it, so only this many are looked at.
const MAX_PORTS: usize = 256;

pub(super) fn warn_about_ports(call: &Call<'_>, spec: PodSpec<'_>) {
    let ports = all_containers(spec).flat_map(|container| container.ports().iter()).take(MAX_PORTS);
    let (mut numbers, mut names) = (Seen::new(), Seen::new());
    for (position, port) in ports.clone().enumerate() {
        let (number, protocol, name) = (port.container_port().get(), port.protocol().get(), port.name().get());
        if port.host_ip().is_set() && !port.host_port().is_set() {
            let address = port.host_ip();
            warn(
                call,
                port,
                format_args!(
                    "hostIP set without hostPort: {{Name:{name} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}}}"
                ),
            );
        }
        if !numbers.insert((number, protocol)) {
            for earlier in ports
                .clone()
                .take(position)
                .filter(|earlier| earlier.container_port().get() == number && earlier.protocol() == protocol)
            {
                if let Some(clash) = clash(port, earlier) {
                    warn(call, port, format_args!("{clash} port definition with {}", earlier.field_path()));
                }
            }
        }
        if !name.is_empty()
            && !names.insert(name)
            && let Some(first) = ports.clone().find(|earlier| earlier.name() == name).map(|first| first.field_path())
        {
            warn(
                call,
                port,
                format_args!(
                    "duplicate port name {} with {first}, services and probes that select ports by name will use {first}",
                    Quoted(name)
                ),
            );
        }
    }
}

fn clash(port: ContainerPort<'_>, other: ContainerPort<'_>) -> Option<&'static str> {
    let (number, other_number) = (port.host_port().get(), other.host_port().get());
    if number == other_number && port.host_ip() == other.host_ip().get() {
        Some("duplicate")
    } else if number == 0 || other_number == 0 {
        Some("overlapping")
    } else {
        (number == other_number && port.host_ip().is_set() != other.host_ip().is_set())
            .then_some("dangerously ambiguous")
    }
}
