//! Refuses what etcd would, so that a test finds out before a cluster does.

use wherry_object::{Status, Value, json};
use wherry_schema::{Schema, protobuf};

use crate::Call;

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
        let mut object = object.clone();
        // kube-apiserver tries again without them.
        if !self.options.is_apply {
            object.metadata_mut().remove("managedFields");
        }
        let encoded = match self.resource.storage()?.definition {
            Some(_) => json::to_vec(&object),
            None => protobuf::encode(schema, &object),
        };
        match encoded.len() + REQUEST_OVERHEAD + 2 * object.name().len() {
            bytes if bytes > CLIENT_BYTES => Err(Status::unclassified(format_args!(
                "rpc error: code = ResourceExhausted desc = trying to send message larger than max ({bytes} vs. {CLIENT_BYTES})"
            ))),
            bytes if bytes > limit => Err(Status::unclassified("etcdserver: request is too large")),
            _ => Ok(()),
        }
    }
}
