use wherry_object::time::Timestamp;
use wherry_object::{Value, value};
use wherry_registry::table::{self, Column, Description, Row};

use super::Encoder;
use crate::negotiate::RowObject;

static SCALE_COLUMNS: [Column; 4] = [
    Column::NAME,
    Column::new("Desired", "integer", Description::Field("io.k8s.api.autoscaling.v1.ScaleSpec", "replicas")),
    Column::new("Available", "integer", Description::Field("io.k8s.api.autoscaling.v1.ScaleStatus", "replicas")),
    Column::AGE,
];

impl Encoder {
    /// Of subresources with a kind of their own, only `scale` can be read.
    fn is_scale(&self) -> bool {
        self.other_kind.is_some()
    }

    pub(super) fn column_definitions(&self) -> Value {
        let columns =
            if self.is_scale() { &SCALE_COLUMNS } else { self.resource.printer().map_or(&[][..], |it| it.columns()) };
        let definition = |column: &Column| {
            let description = match &column.description {
                Description::Text(text) => text.as_str(),
                Description::Field(definition, field) => {
                    wherry_openapi::describe_field(self.version, definition, field)
                }
            };
            value!({
                "name": &column.name,
                "type": &column.cell_type,
                "format": &column.format,
                "description": description,
                "priority": column.priority,
            })
        };
        columns.iter().map(definition).collect()
    }

    pub(super) fn row_of(&self, object: &Value, row_object: RowObject) -> Value {
        let now = Timestamp::now();
        let Row { cells, conditions } = if self.is_scale() {
            let replicas = |part: &str| object[part]["replicas"].as_int().unwrap_or(0);
            wherry_registry::row![object.name(), replicas("spec"), replicas("status"), table::age(object, now)]
        } else {
            self.resource.printer().map(|printer| printer.row(object, now)).unwrap_or_default()
        };
        let carried = match row_object {
            RowObject::None => Value::Null,
            RowObject::Metadata => self.metadata_of(object),
            RowObject::Object => object.clone(),
        };
        let mut row = value!({"cells": cells, "object": carried});
        if !conditions.is_empty() {
            row.set("conditions", conditions);
        }
        row
    }

    pub(super) fn table_of(&self, object: &Value, row_object: RowObject, with_columns: bool) -> Value {
        value!({
            "kind": "Table",
            "apiVersion": self.wanted.meta_version,
            "metadata": {"resourceVersion": object.resource_version()},
            "columnDefinitions": with_columns.then(|| self.column_definitions()),
            "rows": [self.row_of(object, row_object)],
        })
    }
}
