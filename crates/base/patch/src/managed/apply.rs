//! Server-side apply.

use wherry_object::{Status, Value};

use super::conflicts::{Conflict, refuse_conflicts};
use super::entries::{Entry, MANAGED_FIELDS, Operation, read_entries, store_entries, take_owner};
use super::{FieldManager, UNOWNED, last_applied};
use crate::fields::{Duplicates, FieldSet, applied_fields, are_equal, check_types, merge};

const BEFORE_FIRST_APPLY: &str = "before-first-apply";

impl FieldManager<'_> {
    /// Makes `applied` all that `manager` wants of `live`, which on a create is the kind's zero object.
    ///
    /// `applied` is the patch as it was sent. The result is yet to be normalised and defaulted.
    pub fn apply(&self, live: &Value, applied: &Value, manager: &str, force: bool) -> Result<Value, Status> {
        let mut entries = read_entries(&live.metadata()[MANAGED_FIELDS])
            .map_err(|cause| Status::unclassified(format_args!("failed to decode managed fields: {cause}")))?;
        self.check_patch(live, applied)?;
        check_types(self.schema, live, Duplicates::Allowed).map_err(|cause| untypable("live", live, &cause))?;
        if entries.is_empty() && !live.uid().is_empty() {
            let zero = self.zero_object(live);
            entries = self.record_update(&zero, live, BEFORE_FIRST_APPLY, entries)?;
        }
        self.reconcile(live, &mut entries)?;

        let mut entry =
            self.entry_for(manager, Operation::Apply, self.reset.filter(applied_fields(self.schema, applied)));
        let earlier = take_owner(&mut entries, &entry);
        let mut merged = merge(self.schema, live, applied);
        if let Some(earlier) = &earlier {
            merged = self.prune(merged, earlier, &entry, &entries)?;
        }

        let effects = self.effects(live, &merged, &mut entries)?;
        if !force {
            let contested = |owner: &Entry| owner.fields.intersection(&effects.on(owner).changed);
            let conflicts = entries.iter().map(|owner| Conflict { owner, fields: contested(owner) });
            self.refuse_unless_inherited(live, manager, conflicts.filter(|it| !it.fields.is_empty()).collect())?;
        }
        effects.disown(&mut entries);

        if are_equal(live, &merged) {
            entry.time = earlier.map(|earlier| earlier.time).unwrap_or_default();
        }
        entry.fields = entry.fields.difference(&UNOWNED);
        entries.extend((!entry.fields.is_empty()).then_some(entry));
        store_entries(&mut merged, entries);
        if manager == last_applied::KUBECTL {
            last_applied::refresh(&mut merged, applied);
        }
        Ok(merged)
    }

    fn check_patch(&self, live: &Value, applied: &Value) -> Result<(), Status> {
        let kind = if live.kind().is_empty() { self.schema.short_name() } else { live.kind() };
        if applied.api_version() != self.api_version || applied.kind() != kind {
            return Err(Status::bad_request(format_args!("invalid object type: {}", show_type(applied))));
        }
        if applied.metadata()[MANAGED_FIELDS].as_list().is_some() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        check_types(self.schema, applied, Duplicates::Refused).map_err(|cause| untypable("patch", applied, &cause))
    }

    fn zero_object(&self, live: &Value) -> Value {
        let mut zero = wherry_schema::zero_value(self.schema);
        zero.copy_from(live, "apiVersion");
        zero.copy_from(live, "kind");
        zero
    }

    /// kubectl may take over whatever its last client-side apply set and nobody has changed since.
    fn refuse_unless_inherited(
        &self,
        live: &Value,
        manager: &str,
        mut conflicts: Vec<Conflict<'_>>,
    ) -> Result<(), Status> {
        if manager == last_applied::KUBECTL && !conflicts.is_empty() {
            let inherited: FieldSet =
                last_applied::unchanged_fields(self.schema, self.api_version, live).unwrap_or_default();
            conflicts.retain_mut(|conflict| {
                conflict.fields = conflict.fields.difference(&inherited);
                !conflict.fields.is_empty()
            });
        }
        refuse_conflicts(conflicts)
    }
}

fn untypable(role: &str, object: &Value, cause: &str) -> Status {
    let (namespace, name, kind) = (object.namespace(), object.name(), show_type(object));
    Status::unclassified(format_args!("failed to create typed {role} object ({namespace}/{name}; {kind}): {cause}"))
}

/// `apps/v1, Kind=Deployment`, or `/v1, Kind=Pod`.
fn show_type(object: &Value) -> String {
    match object.api_version().matches('/').count() {
        0 => format!("/{}, Kind={}", object.api_version(), object.kind()),
        1 => format!("{}, Kind={}", object.api_version(), object.kind()),
        _ => "/, Kind=".into(),
    }
}
