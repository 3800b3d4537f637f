//! The cluster around the server.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("profile NAME=standard", profile = profile,
        "Which parts run: bare or standard. WHERRY_PROFILE sets it too."),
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
    without_effect("only Kubernetes 1.34 is served, so nothing is emulated", &[
        "emulation-forward-compatible", "runtime-config-emulation-forward-compatible",
    ]),
    without_effect("coordinated leader election is off", &[
        "coordinated-leadership-lease-duration DURATION", "coordinated-leadership-renew-deadline DURATION",
        "coordinated-leadership-retry-period DURATION",
    ]),
    refused("API aggregation", &[
        "proxy-client-cert-file FILE", "proxy-client-key-file FILE", "enable-aggregator-routing",
        "aggregator-reject-forwarding-redirect=true",
    ]),
    refused("connecting to kubelets", &[
        "kubelet-certificate-authority FILE", "kubelet-client-certificate FILE", "kubelet-client-key FILE",
        "kubelet-preferred-address-types TYPES", "kubelet-timeout DURATION",
    ]),
    refused("routing outgoing connections", &["egress-selector-config-file FILE"]),
    refused("proxying to other API servers", &["peer-advertise-ip IP", "peer-advertise-port PORT", "peer-ca-file FILE"]),
    refused("a node port for the kubernetes Service", &["kubernetes-service-node-port PORT=0"]),
];
