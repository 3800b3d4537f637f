//! Which features and API versions are on.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("feature-gates GATES", features += list::<crate::options::GateSetting>,
        "Name=true or Name=false, for any gate of Kubernetes 1.34. docs/flags.md says what becomes of each."),
    honoured!("runtime-config APIS", apis += list::<crate::options::ApiSetting>,
        "Built-in APIs to switch: GROUP/VERSION[/RESOURCE]=BOOL, or api/all, api/ga, api/beta or api/alpha."),
    refused("emulating another version", &["emulated-version VERSION=1.34"]),
];
