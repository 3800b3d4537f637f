//! What a recording cannot show: the clock and changed schemas.

use wherry_object::{Value, value};
use wherry_patch::{FieldManager, ignore_timestamp_only_changes, managed_fields_are_valid};
use wherry_schema::zero_value;

use crate::boats::boat;
use crate::{builtin, entries, field_manager};

const LATER: &str = "2031-01-01T00:00:00Z";

fn config_map(data: &str) -> Value {
    value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "uid": "1"}, "data": {"a": data}})
}

#[test]
fn an_apply_is_timed_only_if_it_changes_the_object() {
    let fields = field_manager(builtin("v1", "ConfigMap"), "v1");
    let live = fields.apply(&zero_value(fields.schema), &config_map("1"), "m", false).unwrap();
    let later = FieldManager { now: LATER, ..fields };
    assert_eq!(later.apply(&live, &config_map("1"), "m", false).unwrap(), live);
    assert_eq!(entries(&later.apply(&live, &config_map("2"), "m", false).unwrap())[0]["time"], LATER);
}

#[test]
fn a_change_of_times_alone_is_undone() {
    let fields = field_manager(builtin("v1", "ConfigMap"), "v1");
    let live = fields.apply(&zero_value(fields.schema), &config_map("1"), "m", false).unwrap();
    let mut new = FieldManager { now: LATER, ..fields }.apply(&live, &config_map("2"), "m", false).unwrap();
    ignore_timestamp_only_changes(&live, &mut new);
    assert_eq!(entries(&new)[0]["time"], LATER);
    new.copy_from(&live, "data");
    ignore_timestamp_only_changes(&live, &mut new);
    assert_eq!(new, live);
}

#[test]
fn the_owner_of_a_part_owns_what_has_become_atomic() {
    let granular = boat(false);
    let atomic = boat(true);
    let zero = value!({"apiVersion": "example.com/v1", "kind": "Boat"});
    let with_hull = |hull| value!({"apiVersion": "example.com/v1", "kind": "Boat", "spec": {"hull": hull}});
    let live =
        field_manager(&granular, "example.com/v1").apply(&zero, &with_hull(value!({"a": "1"})), "m", false).unwrap();
    let refusal = field_manager(&atomic, "example.com/v1").apply(&live, &with_hull(value!({"b": "1"})), "n", false);
    assert_eq!(refusal.unwrap_err().message, r#"Apply failed with 1 conflict: conflict with "m": .spec.hull"#);
}

#[test]
fn entries_are_checked() {
    let entry = |version, fields| value!({"operation": "Update", "apiVersion": version, "fieldsType": "FieldsV1", "fieldsV1": fields});
    let object =
        |fields: Value| value!({"metadata": {"managedFields": [entry("v1", value!({})), entry("v2", fields)]}});
    assert_eq!(managed_fields_are_valid(&object(value!({"f:a": {}}))), Ok(()));
    assert!(managed_fields_are_valid(&object(value!({"k:[": {}}))).unwrap_err().contains("entry 1"));
}
