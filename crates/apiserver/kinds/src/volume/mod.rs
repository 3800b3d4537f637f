//! PersistentVolume and PersistentVolumeClaim, and the rules of the sources that pods can also name.

mod claim;
mod claim_spec;
mod persistent;
mod persistent_spec;
pub(crate) mod sources;

use wherry_object::gofmt;
use wherry_registry::Resource;
use wherry_views::{ListOf, Text};

pub(crate) use claim_spec::{default_claim, default_claim_spec, validate_claim_spec, warn_about_claim_spec};
pub(crate) use persistent_spec::{default_persistent_volume_spec, validate_persistent_volume_spec};

use crate::Context;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "persistentvolumeclaims", claim::Claims).namespaced().short_names(&["pvc"]),
        Resource::stored(&context.store, "persistentvolumes", persistent::Volumes(context.settings.release))
            .short_names(&["pv"]),
    ]
}

fn access_modes_cell<'a>(modes: ListOf<'a, Text<'a>>) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    gofmt::join(all.into_iter().filter(|(mode, _)| modes.contains(mode)).map(|(_, short)| short), ",")
}
