//! Every flag of the server, and what becomes of it. Each area has a file, named in [`AREAS`].

use super::values::*;
use crate::options::Options;

pub type Apply = fn(&mut Options, &str) -> Result<(), String>;

pub enum Standing {
    Honoured {
        help: &'static str,
        apply: Apply,
    },
    /// Accepted with a warning that gives this reason. Never for a flag that restricts access or protects data.
    WithoutEffect(&'static str),
    /// Stops the start. Names what is not built.
    Refused(&'static str),
}

/// Flags that share a standing. Each is written `name` for a switch or `name VALUE`, either followed by
/// `=default`. The default is what wherry does anyway, so to ask for it is neither warned about nor refused.
pub struct Row {
    pub flags: &'static [&'static str],
    pub standing: Standing,
}

/// An honoured flag whose last value counts (`=`), or whose values add up (`+=`).
macro_rules! honoured {
    ($flag:literal, $($field:ident).+ = $parse:expr, $help:literal) => {
        honoured!(@row $flag, $help, |options, text| $parse(text).map(|value| options.$($field).+ = value))
    };
    ($flag:literal, $($field:ident).+ += $parse:expr, $help:literal) => {
        honoured!(@row $flag, $help, |options, text| $parse(text).map(|values| options.$($field).+.extend(values)))
    };
    (@row $flag:literal, $help:literal, $apply:expr) => {
        Row { flags: &[$flag], standing: Standing::Honoured { help: $help, apply: $apply } }
    };
}

const fn without_effect(reason: &'static str, flags: &'static [&'static str]) -> Row {
    Row { flags, standing: Standing::WithoutEffect(reason) }
}

const fn refused(missing: &'static str, flags: &'static [&'static str]) -> Row {
    Row { flags, standing: Standing::Refused(missing) }
}

/// Where the defaults differ under the name `kube-apiserver`: they are that program's own.
pub const KUBE_APISERVER_DEFAULTS: [(&str, &str); 4] = [
    ("profile", "bare"),
    ("bind-address", "0.0.0.0"),
    ("cert-dir", "/var/run/kubernetes"),
    ("authorization-mode", "AlwaysAllow"),
];

// Below the macro, which they use.
mod access;
mod admission;
mod audit;
mod cluster;
mod features;
mod observability;
mod older;
mod policy;
mod serving;
mod storage;
mod webhook;

/// Those of `wherry policy serve`. Of two rows for one flag, the first counts.
pub static WEBHOOK_AREAS: &[(&str, &[Row])] = &[("Webhook", webhook::TABLE), ("Policies", policy::TABLE)];

/// The tables with their headings, in the order of `--help`.
pub static AREAS: &[(&str, &[Row])] = &[
    ("Cluster", cluster::TABLE),
    ("Storage", storage::TABLE),
    ("Serving", serving::TABLE),
    ("Access", access::TABLE),
    ("Admission", admission::TABLE),
    ("Policies", policy::TABLE),
    ("Features", features::TABLE),
    ("Observability", observability::TABLE),
    ("Audit", audit::TABLE),
    ("Older flags", older::TABLE),
];
