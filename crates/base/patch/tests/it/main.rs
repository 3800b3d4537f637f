// Helpers outside test functions may panic too.
#![allow(clippy::unwrap_used, clippy::panic)]

mod boats;
mod limits;
mod ownership;
mod properties;
mod recorded;

use wherry_object::Value;
use wherry_patch::{FieldManager, OneVersion, ResetFields};
use wherry_schema::Schema;

static NO_RESET: ResetFields = ResetFields::none();

fn field_manager<'a>(schema: &'a Schema, api_version: &'a str) -> FieldManager<'a> {
    let now = "2030-01-01T00:00:00Z";
    FieldManager { schema, api_version, subresource: "", reset: &NO_RESET, versions: &OneVersion, now }
}

fn entries(object: &Value) -> &Value {
    &object.metadata()["managedFields"]
}

fn builtin(api_version: &str, kind: &str) -> &'static Schema {
    wherry_schema::builtin::by_kind(api_version, kind).unwrap()
}
