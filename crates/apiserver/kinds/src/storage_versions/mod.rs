//! What servers report of the versions that they store, and the requests to store a resource anew.

mod migrations;
mod reports;

use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "storageversions", reports::StorageVersions),
        Resource::stored(&context.store, "storageversionmigrations", migrations::Migrations),
    ]
}
