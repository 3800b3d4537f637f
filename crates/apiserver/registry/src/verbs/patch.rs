use std::fmt::Display;

use wherry_cluster::PatchType;
use wherry_object::{FieldErrors, GroupResource, Status, Value, json, yaml};
use wherry_patch::{json_patch, merge_patch, strategic_merge};

use crate::Call;
use crate::decode::{asks_to_forget_managers, describe_fields};
use crate::options::FieldValidation;

/// A patch, parsed once however often it has to be applied.
pub struct Patch {
    patch_type: PatchType,
    document: Value,
    duplicates: Vec<String>,
}

impl Patch {
    pub fn new(patch_type: PatchType, document: Value) -> Patch {
        Patch { patch_type, document, duplicates: Vec::new() }
    }

    pub fn parse(patch_type: PatchType, body: &[u8]) -> Result<Patch, Status> {
        let parsed = match patch_type {
            PatchType::Apply => yaml::parse(body).map_err(|error| format!("error decoding YAML: {error}")),
            PatchType::Strategic => json::parse_noting_duplicates(body).map_err(|error| error.message),
            _ => json::parse_noting_duplicates(body).map_err(|error| format!("error decoding patch: {error}")),
        };
        let parsed = parsed.map_err(Status::bad_request)?;
        Ok(Patch { patch_type, document: parsed.value, duplicates: parsed.duplicates })
    }

    pub fn patch_type(&self) -> PatchType {
        self.patch_type
    }
}

impl Call<'_> {
    /// The live object with the patch applied, pruned, defaulted and with its fields tracked.
    pub(super) fn patched(&self, patch: &Patch, live: &Value) -> Result<Value, Status> {
        let (kind, document) = (self.kind(), &patch.document);
        let mut remarks: Vec<String> = describe_fields("duplicate", &patch.duplicates).collect();
        let mut object = match patch.patch_type {
            PatchType::Apply => return self.applied(patch, live),
            PatchType::Merge => merge_patch(live, document)?,
            PatchType::Strategic => strategic_merge(&kind.schema, live, document)?,
            PatchType::Json => {
                remarks.extend(wherry_patch::json_patch_unknown_fields(document));
                remarks.iter_mut().for_each(|remark| remark.insert_str(0, "json patch "));
                json_patch(live, document)?
            }
        };
        let written = object.clone();
        self.note_empty_lists(&written);
        let refuse = |cause: &dyn Display| {
            let (mut errs, shown) =
                (FieldErrors::new(), if patch.patch_type == PatchType::Strategic { document } else { &written });
            errs.invalid(("patch", shown.to_string()), cause);
            Status::invalid(&GroupResource::default(), "", &errs)
        };
        if ![&kind.name, ""].contains(&object.kind()) || ![&kind.api_version, ""].contains(&object.api_version()) {
            return Err(refuse(&format_args!("must remain a {} in version {}", kind.name, kind.api_version)));
        }
        let unknown = kind.adopt(&mut object).map_err(|error| refuse(&error))?;
        kind.label(&mut object);
        if asks_to_forget_managers(&written) {
            object.metadata_mut().insert("managedFields", Value::empty_list());
        }
        remarks.extend(describe_fields("unknown", &unknown));
        self.report(remarks).map_err(|error| refuse(&error))?;
        self.track_fields(live, &mut object);
        Ok(object)
    }

    fn applied(&self, patch: &Patch, live: &Value) -> Result<Value, Status> {
        let (manager, force) = (&self.options.manager, self.options.force);
        let mut object = self.with_field_manager(|fields| fields.apply(live, &patch.document, manager, force))?;
        if !patch.duplicates.is_empty() {
            let message = yaml::strict_message(&patch.duplicates);
            if self.options.field_validation == FieldValidation::Strict {
                return Err(Status::bad_request(format_args!("error strict decoding YAML: {message}")));
            }
            self.report(vec![message]).map_err(Status::bad_request)?;
        }
        let kind = self.kind();
        self.note_empty_lists(&object);
        kind.form.decode_applied(&kind.schema, &mut object).map_err(|error| {
            let (namespace, name) = (self.namespace, self.name);
            Status::unclassified(format_args!(
                "failed to convert new object ({namespace}/{name}; {}/{}, Kind={}) to proper version: unable to convert unstructured object: {error}",
                kind.group(), kind.version(), kind.name
            ))
        })?;
        kind.form.apply_defaults(&mut object);
        Ok(object)
    }
}
