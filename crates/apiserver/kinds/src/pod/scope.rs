use wherry_views::core_v1::PodSpec;

use super::allowances::Allowances;
use super::volumes::Volumes;
use crate::checks::Seen;

/// What the parts of a spec are checked against.
pub(super) struct Scope<'a> {
    pub spec: PodSpec<'a>,
    pub allow: Allowances,
    pub volumes: Volumes<'a>,
    pub claims: Seen<&'a str>,
}
