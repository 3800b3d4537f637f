//! Removes what an applier has stopped applying and nobody else owns.

use std::collections::BTreeMap;

use wherry_object::{Status, Value};
use wherry_schema::{Link, Schema};

use super::FieldManager;
use super::entries::Entry;
use crate::fields::{FieldSet, applied_fields, remove_fields, with_named_parents};

/// An object in some version.
struct View<'a> {
    object: Value,
    own_schema: &'a Schema,
    other_schema: Option<Link>,
}

impl View<'_> {
    fn schema(&self) -> &Schema {
        self.other_schema.as_deref().unwrap_or(self.own_schema)
    }

    fn fields(&self) -> FieldSet {
        with_named_parents(self.schema(), &applied_fields(self.schema(), &self.object))
    }

    fn without(&self, unwanted: &FieldSet) -> Value {
        remove_fields(self.schema(), &self.object, unwanted)
    }
}

impl<'a> FieldManager<'a> {
    pub(super) fn prune(
        &self,
        merged: Value,
        earlier: &Entry,
        current: &Entry,
        others: &[Entry],
    ) -> Result<Value, Status> {
        let version = earlier.api_version.as_str();
        if version == self.api_version && earlier.fields.difference(&current.fields).is_empty() {
            return Ok(merged);
        }
        let Some(whole) = self.view(&merged, version)? else { return Ok(merged) };
        let once_applied = with_named_parents(whole.schema(), &earlier.fields);

        // Remove all that was applied before, then restore what is still owned, as each version sees it.
        let mut pruned = whole.without(&once_applied);
        let mut owners: BTreeMap<(bool, &str), Vec<FieldSet>> = BTreeMap::new();
        for entry in others.iter().chain([current]) {
            owners.entry((entry.api_version != version, &entry.api_version)).or_default().push(entry.fields.clone());
        }
        for ((_, version), sets) in owners {
            if let Some((whole, rest)) = self.view(&merged, version)?.zip(self.view(&pruned, version)?) {
                let owned = with_named_parents(whole.schema(), &FieldSet::union_all(sets));
                pruned = whole.without(&whole.fields().difference(&rest.fields()).difference(&owned));
            }
        }

        // What went only because its parent did, such as a default in a restored item, stays.
        let unconvertible =
            || Status::unclassified(format_args!("failed to prune fields: cannot convert from {version}"));
        let rest = self.view(&pruned, version)?.ok_or_else(unconvertible)?;
        let pruned = whole.without(&whole.fields().difference(&rest.fields()).intersection(&once_applied));
        Ok(self.view(&pruned, self.api_version)?.ok_or_else(unconvertible)?.object)
    }

    fn view(&self, object: &Value, api_version: &str) -> Result<Option<View<'a>>, Status> {
        let (object, other_schema) = if api_version == self.api_version && object.api_version() == api_version {
            (object.clone(), None)
        } else {
            let Some((object, schema)) = self.versions.view(object, api_version)? else { return Ok(None) };
            (object, Some(schema))
        };
        Ok(Some(View { object, own_schema: self.schema, other_schema }))
    }
}
