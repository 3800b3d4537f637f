//! The columns and cells that `kubectl get` prints.

use wherry_object::time::{self, Timestamp};
use wherry_object::{Str, Value};

pub trait Printer: Send + Sync {
    fn columns(&self) -> &[Column];

    fn row(&self, object: &Value, now: Timestamp) -> Row;
}

#[derive(Clone)]
pub struct Column {
    pub name: Str,
    /// An OpenAPI type, or `date`.
    pub cell_type: Str,
    pub format: Str,
    pub description: Description,
    /// Above 0, the column shows only in wide output.
    pub priority: i64,
}

#[derive(Clone)]
pub enum Description {
    Text(Str),
    /// That of a field in OpenAPI, by the definition's name and the field's.
    Field(&'static str, &'static str),
}

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

pub const DEFAULT_COLUMNS: &[Column] =
    &[Column::NAME, Column::new("Created At", "date", Description::Field(OBJECT_META, "creationTimestamp"))];

impl Column {
    pub const NAME: Column = Column::with("Name", "string", "name", Description::Field(OBJECT_META, "name"), 0);
    pub const AGE: Column = Column::new("Age", "string", Description::Field(OBJECT_META, "creationTimestamp"));

    pub const fn new(name: &'static str, cell_type: &'static str, description: Description) -> Column {
        Column::with(name, cell_type, "", description, 0)
    }

    pub const fn wide(name: &'static str, cell_type: &'static str, description: Description) -> Column {
        Column::with(name, cell_type, "", description, 1)
    }

    pub const fn with(
        name: &'static str,
        cell_type: &'static str,
        format: &'static str,
        description: Description,
        priority: i64,
    ) -> Column {
        let name = Str::new_static(name);
        let cell_type = Str::new_static(cell_type);
        let format = Str::new_static(format);
        Column { name, cell_type, format, description, priority }
    }
}

impl Description {
    pub const fn text(text: &'static str) -> Description {
        Description::Text(Str::new_static(text))
    }
}

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Value>,
    /// `TableRowCondition` objects, such as a finished pod's.
    pub conditions: Vec<Value>,
}

impl Row {
    pub fn of_default_columns(object: &Value) -> Row {
        crate::row![object.name(), &object.metadata()["creationTimestamp"]]
    }
}

/// A [`Row`] with these cells.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => {
        $crate::table::Row { cells: vec![$(wherry_object::Value::from($cell)),*], conditions: Vec::new() }
    };
}

/// The cell under [`Column::AGE`].
pub fn age(object: &Value, now: Timestamp) -> Str {
    since(time::parse_rfc3339(object.metadata()["creationTimestamp"].text()).ok(), now)
}

pub fn since(moment: Option<Timestamp>, now: Timestamp) -> Str {
    moment.map_or(Str::new_static("<unknown>"), |moment| time::human_duration(now.duration_since(moment)))
}
