//! For the kinds that OpenShift serves from code rather than from a CRD: their own names, checks and columns.

use std::sync::Arc;

use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, Str, Value};
use wherry_registry::table::{Column, Description, Printer, Row};
use wherry_registry::{Call, NameRule, ResetFields, Resource, Rules, Traits, Writes};

pub(crate) struct Native {
    pub traits: Traits,
    pub columns: &'static [Column],
    pub row: fn(&Value, Timestamp) -> Row,
    /// Gets the old object too, or null.
    pub validate: fn(&mut FieldErrors, &Value, &Value),
}

pub(crate) const fn column(name: &'static str, description: &'static str) -> Column {
    Column::new(name, "string", Description::text(description))
}

impl Native {
    pub const fn traits(name: NameRule) -> Traits {
        Traits { name, standard_finalizers: false, ..Traits::DEFAULT }
    }

    pub fn serve(&'static self, resource: Resource) -> Resource {
        resource
            .with_storage(|stored| stored.rules = Arc::new(Layered { own: self, schema: Arc::clone(&stored.rules) }))
    }
}

struct Layered {
    own: &'static Native,
    schema: Arc<dyn Rules>,
}

impl Writes for Layered {
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.schema.prepare(call, object, old);
    }

    fn validate(&self, call: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        self.schema.validate(call, errs, object, old);
        (self.own.validate)(errs, object, old.unwrap_or(Value::null()));
    }

    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.schema.conclude(call, object, old);
    }

    fn reset_fields(&self, release: wherry_release::Version) -> &ResetFields {
        self.schema.reset_fields(release)
    }
}

impl Printer for Layered {
    fn columns(&self) -> &[Column] {
        self.own.columns
    }

    fn row(&self, object: &Value, now: Timestamp) -> Row {
        (self.own.row)(object, now)
    }
}

impl Rules for Layered {
    fn traits(&self) -> &Traits {
        &self.own.traits
    }

    fn selectable_field(&self, label: &str) -> Result<Str, String> {
        self.schema.selectable_field(label)
    }
}
