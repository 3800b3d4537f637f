//! Which admission plugins run, and how they are configured.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("enable-admission-plugins NAMES", admission.enable += list::<String>,
        "Admission plugins to run besides the default ones."),
    honoured!("disable-admission-plugins NAMES", admission.disable += list::<String>,
        "Default admission plugins to leave out."),
    refused("configuring admission plugins", &[
        "admission-control NAMES", "admission-control-config-file FILE",
        "default-not-ready-toleration-seconds SECONDS=300", "default-unreachable-toleration-seconds SECONDS=300",
    ]),
];
