//! PersistentVolume and PersistentVolumeClaim, and the rules of the sources that pods can also name.

mod claim;
mod claim_spec;
mod persistent;
mod persistent_spec;
pub(crate) mod sources;

use wherry_object::gofmt;
use wherry_registry::Resource;
use wherry_views::meta_v1::ObjectMeta;
use wherry_views::{ListOf, Text};

pub(crate) use claim_spec::{default_claim, default_claim_spec, validate_claim_spec, warn_about_claim_spec};
pub(crate) use persistent_spec::{default_persistent_volume_spec, validate_persistent_volume_spec};

use crate::Context;

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "persistentvolumeclaims", claim::Claims).namespaced().short_names(&["pvc"]),
        Resource::stored(&context.store, "persistentvolumes", persistent::Volumes).short_names(&["pv"]),
    ]
}

/// The annotation that came before the field still wins.
fn storage_class<'a>(metadata: ObjectMeta<'a>, field: Text<'a>) -> &'a str {
    metadata.annotations().get(CLASS_ANNOTATION).unwrap_or(field).get()
}

/// The class that a claim names, if any.
pub fn storage_class_of(claim: &wherry_object::Value) -> Option<&str> {
    let claim = <wherry_views::core_v1::PersistentVolumeClaim as wherry_views::View>::of(claim);
    Some(storage_class(claim.metadata(), claim.spec().storage_class_name())).filter(|class| !class.is_empty())
}

fn access_modes_cell<'a>(modes: ListOf<'a, Text<'a>>) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    gofmt::join(all.into_iter().filter(|(mode, _)| modes.contains(mode)).map(|(_, short)| short), ",")
}
