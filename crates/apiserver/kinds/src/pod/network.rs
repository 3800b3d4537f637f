//! Ports, name resolution and host aliases.

use wherry_object::{Field, FieldErrors, names};
use wherry_release::Release;
use wherry_views::core_v1::{Container, ContainerPort, PodSpec};
use wherry_views::{ListOf, View};

use crate::addresses::refuse_ambiguous;
use crate::checks::{Seen, legacy_ip, limit_bytes, require_one_of, well_formed};

// The limits of the C library's resolver.
const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCH_PATHS: usize = 32;
const MAX_SEARCH_CHARACTERS: usize = 2048;
const MAX_HOSTNAME_BYTES: usize = 64;

pub(super) fn validate_ports<'a>(errs: &mut FieldErrors, ports: ListOf<'a, ContainerPort<'a>>) {
    let mut taken = Seen::new();
    for port in ports.iter() {
        if let Some(name) = port.name().if_set() {
            let problems = names::port_name(name.get());
            if problems.is_empty() && !taken.insert(name.get()) {
                errs.duplicate(name);
            }
            errs.invalid_each(name, problems);
        }
        match port.container_port().get() {
            0 => errs.required(port.container_port(), ""),
            number => errs.invalid_each(port.container_port(), names::port_number(number)),
        }
        if let Some(number) = port.host_port().opt() {
            errs.invalid_each(port.host_port(), names::port_number(number));
        }
        require_one_of(errs, port.protocol(), &["SCTP", "TCP", "UDP"]);
    }
}

/// `together` are those of `list` that run at the same time. Errors count them from zero, as upstream's do.
pub(super) fn validate_host_port_conflicts<'a>(
    errs: &mut FieldErrors,
    list: impl Field,
    together: impl Iterator<Item = Container<'a>>,
) {
    let mut taken = Seen::new();
    for (position, container) in together.enumerate() {
        for (index, port) in container.ports().iter().enumerate() {
            let Some(number) = port.host_port().opt() else { continue };
            let (protocol, address) = (port.protocol().get(), port.host_ip().get());
            if !taken.insert((protocol, address, number)) {
                let path = list.field_path().index(position).child("ports").index(index).child("hostPort");
                errs.duplicate((path, format!("{protocol}/{address}/{number}")));
            }
        }
    }
}

pub(super) fn validate_host_ports(errs: &mut FieldErrors, spec: PodSpec<'_>, is_pod: bool) {
    if !spec.host_network().get() {
        return;
    }
    for port in spec.containers().iter().flat_map(|container| container.ports().iter()) {
        let host_port = port.host_port();
        if host_port.get() != port.container_port().get() && (is_pod || host_port.is_set()) {
            errs.invalid(host_port, "must match `containerPort` when `hostNetwork` is true");
        }
    }
}

pub(super) fn validate_dns_config(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    let config = spec.dns_config();
    if spec.dns_policy() == "None" {
        if !config.is_set() {
            return errs.required(config, "must provide `dnsConfig` when `dnsPolicy` is None");
        }
        if config.nameservers().is_empty() {
            return errs
                .required(config.nameservers(), "must provide at least one DNS nameserver when `dnsPolicy` is None");
        }
    }
    if !config.is_set() {
        return;
    }
    let (servers, searches) = (config.nameservers(), config.searches());
    if servers.len() > MAX_NAMESERVERS {
        errs.invalid(servers, format_args!("must not have more than {MAX_NAMESERVERS} nameservers"));
    }
    servers.iter().for_each(|server| well_formed(errs, server, legacy_ip));
    if searches.len() > MAX_SEARCH_PATHS {
        errs.invalid(searches, format_args!("must not have more than {MAX_SEARCH_PATHS} search paths"));
    }
    if searches.texts().map(|search| search.len() + 1).sum::<usize>() > MAX_SEARCH_CHARACTERS + 1 {
        errs.invalid(
            searches,
            format_args!(
                "must not have more than {MAX_SEARCH_CHARACTERS} characters (including spaces) in the search list"
            ),
        );
    }
    for search in searches.iter().filter(|search| *search != ".") {
        let domain = search.get().strip_suffix('.').unwrap_or(search.get());
        errs.invalid_each((search, domain), names::dns1123_subdomain_with_underscore(domain));
    }
    for option in config.options().iter().filter(|option| option.name().is_empty()) {
        errs.required(option, "must not be empty");
    }
}

pub(super) fn validate_host_aliases(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    for alias in spec.host_aliases().iter() {
        well_formed(errs, alias.ip(), legacy_ip);
        alias.hostnames().iter().for_each(|name| well_formed(errs, name, names::dns1123_subdomain));
    }
}

pub(super) fn validate_hostname_override(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    let Some(name) = spec.hostname_override().if_set() else { return };
    if spec.set_hostname_as_fqdn().get() {
        errs.forbidden(name, "may not be specified when setHostnameAsFQDN is true");
    }
    if spec.host_network().get() {
        errs.forbidden(name, "may not be specified when hostNetwork is true");
    }
    limit_bytes(errs, name, MAX_HOSTNAME_BYTES);
    well_formed(errs, name, names::dns1123_subdomain);
}

pub(super) fn refuse_ambiguous_addresses<'a>(
    errs: &mut FieldErrors,
    release: Release,
    spec: PodSpec<'a>,
    old: Option<PodSpec<'a>>,
) {
    refuse_ambiguous(errs, release, (spec, old), |spec| {
        spec.dns_config().nameservers().iter().chain(spec.host_aliases().iter().map(|alias| alias.ip()))
    });
}
