//! Which admission plugins run, and how they are configured.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("enable-admission-plugins NAMES", admission.enable += list::<String>,
        "Admission plugins to run besides the default ones."),
    honoured!("disable-admission-plugins NAMES", admission.disable += list::<String>,
        "Default admission plugins to leave out."),
    honoured!("admission-control NAMES", admission.only += list::<String>,
        "The older way to choose: these admission plugins run, and no others."),
    honoured!("admission-control-config-file FILE", admission.config_file = path,
        "An AdmissionConfiguration, with the plugins' own settings."),
    honoured!("default-not-ready-toleration-seconds SECONDS=300", admission.not_ready_toleration_seconds = parsed,
        "How long a pod that does not say stays on a node that is not ready."),
    honoured!("default-unreachable-toleration-seconds SECONDS=300", admission.unreachable_toleration_seconds = parsed,
        "How long a pod that does not say stays on a node that cannot be reached."),
];
