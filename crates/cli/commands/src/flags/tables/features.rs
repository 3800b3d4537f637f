//! Which features and API versions are on.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("emulated-version VERSION", features.version = crate::options::emulated_version,
        "The Kubernetes release to serve: 1.34 to 1.37. Default: $WHERRY_KUBERNETES_VERSION, the stored state's, or 1.36."),
    honoured!("feature-gates GATES", features += list::<crate::options::GateSetting>,
        "Name=true or Name=false, for any gate of the release. docs/flags.md says what becomes of each."),
    honoured!("runtime-config APIS", apis += list::<crate::options::ApiSetting>,
        "Built-in APIs to switch: GROUP/VERSION[/RESOURCE]=BOOL, or api/all, api/ga, api/beta or api/alpha."),
    without_effect("only the APIs of the chosen release are served", &[
        "emulation-forward-compatible", "runtime-config-emulation-forward-compatible",
    ]),
    refused("compatibility with more than the release before", &["min-compatibility-version VERSION"]),
];
