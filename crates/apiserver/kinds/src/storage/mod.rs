mod attachment;
mod capacity;
mod classes;
mod csi_driver;
mod csi_node;

use crate::prelude::*;

/// Those of the kinds that CSI components write.
const CSI_TRAITS: Traits = Traits { returns_deleted: true, unconditional_update: false, ..Traits::DEFAULT };

/// The most that the keys and values of one map of parameters may take together.
const MAX_MAP_BYTES: usize = 256 * 1024;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        Resource::stored(store, "csidrivers", csi_driver::CsiDrivers(context.settings.release)),
        Resource::stored(store, "csinodes", csi_node::CsiNodes(context.settings.release)),
        Resource::stored(store, "csistoragecapacities", capacity::Capacities).namespaced(),
        Resource::stored(store, "storageclasses", classes::StorageClasses(context.settings.release))
            .short_names(&["sc"]),
        Resource::stored(store, "volumeattachments", attachment::Attachments(context.settings.release)),
        Resource::stored(store, "volumeattributesclasses", classes::AttributesClasses).short_names(&["vac"]),
    ]
}

fn validate_map_size<'a>(errs: &mut FieldErrors, map: wherry_views::MapOf<'a, Text<'a>>) {
    if map.iter().map(|(key, value)| key.len() + value.get().len()).sum::<usize>() > MAX_MAP_BYTES {
        errs.too_long(map, MAX_MAP_BYTES);
    }
}
