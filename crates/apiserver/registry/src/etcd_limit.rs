//! Refuses what etcd would, so that a test finds out before a cluster does.

use wherry_object::{Status, Value, json};
use wherry_schema::{Schema, protobuf};

use crate::{Call, Resource};

/// The default of etcd's `--max-request-bytes`.
const USUAL_BYTES: usize = 1536 << 10;
/// What kube-apiserver's client sends at most, whatever etcd would take.
const CLIENT_BYTES: usize = 2 << 20;
/// A transaction's own fields, and its keys without the object's name.
const REQUEST_OVERHEAD: usize = 128;

impl Call<'_> {
    pub(crate) fn confirm_etcd_takes(&self, schema: &Schema, object: &Value, json_bytes: usize) -> Result<(), Status> {
        let Some(limit) = self.registry.etcd_request_bytes else { return Ok(()) };
        if json_bytes < limit.min(CLIENT_BYTES) / 2 {
            return Ok(());
        }
        confirm_fits(
            self.resource.storage()?.definition.is_none().then_some(schema),
            object,
            self.options.is_apply,
            limit,
        )
    }
}

impl Resource {
    /// Whether an etcd with its default limit would take this object, which a server-side apply or another write made.
    pub fn confirm_usual_etcd_takes(&self, object: &Value, is_apply: bool) -> Result<(), Status> {
        confirm_fits((!self.kind.is_custom()).then_some(&*self.kind.schema), object, is_apply, USUAL_BYTES)
    }
}

/// Without a schema, the object is stored as JSON.
fn confirm_fits(schema: Option<&Schema>, object: &Value, is_apply: bool, limit: usize) -> Result<(), Status> {
    let mut object = object.clone();
    // kube-apiserver tries again without them.
    if !is_apply {
        object.metadata_mut().remove("managedFields");
    }
    let encoded = schema.map_or_else(|| json::to_vec(&object), |schema| protobuf::encode(schema, &object));
    match encoded.len() + REQUEST_OVERHEAD + 2 * object.name().len() {
        bytes if bytes > CLIENT_BYTES => Err(Status::unclassified(format_args!(
            "rpc error: code = ResourceExhausted desc = trying to send message larger than max ({bytes} vs. {CLIENT_BYTES})"
        ))),
        bytes if bytes > limit => Err(Status::unclassified("etcdserver: request is too large")),
        _ => Ok(()),
    }
}
