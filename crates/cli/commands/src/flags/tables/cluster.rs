//! The cluster around the server.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("profile NAME=standard", profile = profile,
        "Which parts run: bare, standard or openshift. WHERRY_PROFILE sets it too."),
    honoured!("controllers NAMES", housekeeping.controllers = controllers,
        "Which housekeeping runs: * for all, NAME for one, -NAME to leave one out. WHERRY_CONTROLLERS sets it too."),
    honoured!("root-ca-file FILE", housekeeping.root_ca_file = path,
        "What pods are given to trust this server by. The default is the top of the serving certificate's chain."),
    honoured!("allow-privileged", cluster.allow_privileged = boolean,
        "Accept privileged containers."),
    honoured!("advertise-address IP", cluster.advertise_address = one,
        "The address at which the cluster's members reach this server."),
    honoured!("endpoint-reconciler-type TYPE=lease", cluster.endpoint_reconciler = endpoint_reconciler,
        "How the endpoints of the kubernetes Service are kept: lease, master-count or none."),
    honoured!("service-cluster-ip-range CIDRS=10.0.0.0/24", cluster.service_ranges = service_ranges,
        "Where Services get their addresses: one range, or one of each IP family."),
    honoured!("service-node-port-range RANGE=30000-32767", cluster.node_ports = port_range,
        "Where Services get their node ports."),
    honoured!("kubelet-certificate-authority FILE", outgoing.kubelet_ca_file = path,
        "The authorities for kubelets. Without this flag, their certificates are not checked."),
    honoured!("kubelet-client-certificate FILE", outgoing.kubelet_cert_file = path,
        "The certificate that kubelets are shown."),
    honoured!("kubelet-client-key FILE", outgoing.kubelet_key_file = path,
        "The key for --kubelet-client-certificate."),
    honoured!("kubelet-preferred-address-types TYPES=Hostname,InternalDNS,InternalIP,ExternalDNS,ExternalIP",
        outgoing.kubelet_address_types += list::<String>,
        "Which of a node's addresses to dial, the most preferred first."),
    honoured!("kubelet-timeout DURATION=5s", outgoing.kubelet_timeout = duration,
        "How long connecting to a kubelet may take."),
    honoured!("proxy-client-cert-file FILE", outgoing.proxy_cert_file = path,
        "The certificate with which the server vouches for users to aggregated servers."),
    honoured!("proxy-client-key-file FILE", outgoing.proxy_key_file = path,
        "The key for --proxy-client-cert-file."),
    honoured!("enable-aggregator-routing", outgoing.routes_to_endpoints = boolean,
        "Reach aggregated servers at their endpoints, not at their cluster IPs."),
    honoured!("aggregator-reject-forwarding-redirect=true", outgoing.rejects_redirects = boolean,
        "Turn an aggregated server's redirect into an error."),

    without_effect("only Kubernetes 1.34 is served, so nothing is emulated", &[
        "emulation-forward-compatible", "runtime-config-emulation-forward-compatible",
    ]),
    without_effect("coordinated leader election is off", &[
        "coordinated-leadership-lease-duration DURATION", "coordinated-leadership-renew-deadline DURATION",
        "coordinated-leadership-retry-period DURATION",
    ]),
    refused("routing outgoing connections", &["egress-selector-config-file FILE"]),
    refused("proxying to other API servers", &["peer-advertise-ip IP", "peer-advertise-port PORT", "peer-ca-file FILE"]),
    refused("a node port for the kubernetes Service", &["kubernetes-service-node-port PORT=0"]),
];
