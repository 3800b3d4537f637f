use wherry_object::Value;

/// For the kinds whose `/status` leaves the metadata alone too.
pub(crate) fn keep_metadata(object: &mut Value, old: &Value) {
    for key in ["labels", "annotations", "finalizers", "ownerReferences"] {
        object.entry("metadata").copy_from(old.metadata(), key);
    }
}
