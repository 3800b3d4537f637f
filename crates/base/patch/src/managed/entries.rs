//! The entries of `metadata.managedFields`.

use wherry_object::gofmt::Quoted;
use wherry_object::{Map, Str, Value};

use crate::fields::{FieldSet, read_field_set};

pub(super) const MANAGED_FIELDS: &str = "managedFields";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Apply,
    Update,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub manager: Str,
    pub operation: Operation,
    pub api_version: Str,
    pub subresource: Str,
    /// Empty if unknown. Normalised times sort as text.
    pub time: Str,
    pub fields: FieldSet,
}

impl Entry {
    /// What makes two entries the same owner, in the order of conflict reports. An applier is one owner in all versions.
    pub fn owner(&self) -> (&str, Operation, &str, bool, &str) {
        let version = if self.operation == Operation::Apply { "" } else { &self.api_version };
        (&self.manager, self.operation, version, self.subresource.is_empty(), &self.subresource)
    }

    fn read(index: usize, entry: &Value) -> Result<Entry, String> {
        let operation = match entry["operation"].text() {
            "Apply" => Operation::Apply,
            "Update" => Operation::Update,
            _ => return Err("operation must be `Apply` or `Update`".into()),
        };
        if entry.api_version().is_empty() {
            return Err("apiVersion must not be empty".into());
        }
        match entry["fieldsType"].text() {
            "FieldsV1" => {}
            "" => return Err(format!("missing fieldsType in managed fields entry {index}")),
            other => return Err(format!("invalid fieldsType {} in managed fields entry {index}", Quoted(other))),
        }
        let fields = read_field_set(&entry["fieldsV1"])
            .map_err(|cause| format!("error decoding set in managed fields entry {index}: {cause}"))?;
        let text = |key| if let Value::String(text) = &entry[key] { text.clone() } else { Str::default() };
        Ok(Entry {
            manager: text("manager"),
            operation,
            api_version: text("apiVersion"),
            subresource: text("subresource"),
            time: text("time"),
            fields,
        })
    }

    fn into_value(self) -> Value {
        let members = [
            ("apiVersion", self.api_version.into()),
            ("fieldsType", Value::literal("FieldsV1")),
            ("fieldsV1", self.fields.into_fields_v1()),
            ("manager", self.manager.into()),
            ("operation", Value::literal(if self.operation == Operation::Apply { "Apply" } else { "Update" })),
            ("subresource", self.subresource.into()),
            ("time", self.time.into()),
        ];
        let mut entry = Map::with_capacity(members.len());
        for (key, value) in members.into_iter().filter(|(_, value)| *value != "") {
            entry.insert(Str::new_static(key), value);
        }
        entry.into()
    }
}

/// Sorted by owner. Of two entries for one owner, the later counts.
pub(super) fn read_entries(managed_fields: &Value) -> Result<Vec<Entry>, String> {
    let listed = managed_fields.items().iter().enumerate();
    let mut entries = listed.map(|(index, entry)| Entry::read(index, entry)).collect::<Result<Vec<_>, _>>()?;
    entries.reverse();
    entries.sort_by(|a, b| a.owner().cmp(&b.owner()));
    entries.dedup_by(|a, b| a.owner() == b.owner());
    Ok(entries)
}

/// Null if there are none.
pub(super) fn entries_to_value(mut entries: Vec<Entry>) -> Value {
    fn rank(entry: &Entry) -> (Operation, &str, &str, &str, &str) {
        (entry.operation, &entry.time, &entry.manager, &entry.api_version, &entry.subresource)
    }
    entries.sort_by(|a, b| rank(a).cmp(&rank(b)));
    if entries.is_empty() { Value::Null } else { entries.into_iter().map(Entry::into_value).collect() }
}

pub(super) fn store_entries(object: &mut Value, entries: Vec<Entry>) {
    if !entries.is_empty() {
        object.metadata_mut().insert(Str::new_static(MANAGED_FIELDS), entries_to_value(entries));
    } else if object.metadata().get(MANAGED_FIELDS).is_some() {
        object.metadata_mut().remove(MANAGED_FIELDS);
    }
}

/// Removes and returns the entry of the same owner as `like`.
pub(super) fn take_owner(entries: &mut Vec<Entry>, like: &Entry) -> Option<Entry> {
    entries.iter().position(|entry| entry.owner() == like.owner()).map(|at| entries.remove(at))
}

/// Checks an object's `metadata.managedFields`, or that list by itself.
pub fn managed_fields_are_valid(object_or_list: &Value) -> Result<(), String> {
    let is_list = object_or_list.as_list().is_some();
    read_entries(if is_list { object_or_list } else { &object_or_list.metadata()[MANAGED_FIELDS] }).map(drop)
}

/// Undoes a write that changes only the times of its entries, so that it needs no new revision.
pub fn ignore_timestamp_only_changes(old: &Value, new: &mut Value) {
    let (old_entries, new_entries) = (old.metadata()[MANAGED_FIELDS].items(), new.metadata()[MANAGED_FIELDS].items());
    let mut pairs = old_entries.iter().zip(new_entries);
    if old_entries.len() == new_entries.len()
        && pairs.clone().any(|(old, new)| old["time"] != new["time"])
        && pairs.all(|(old, new)| are_equal_except(old, new, "time"))
        && are_equal_except(old.metadata(), new.metadata(), MANAGED_FIELDS)
        && are_equal_except(old, new, "metadata")
    {
        new.entry("metadata").copy_from(old.metadata(), MANAGED_FIELDS);
    }
}

fn are_equal_except(left: &Value, right: &Value, ignored: &str) -> bool {
    let is_compared = |(key, _): &(&Str, &Value)| *key != ignored;
    left.entries().iter().filter(is_compared).eq(right.entries().iter().filter(is_compared))
}
