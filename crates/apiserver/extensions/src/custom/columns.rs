use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, format_str, gofmt};
use wherry_registry::table::{self, Column, Description, Row};
use wherry_views::ListOf;
use wherry_views::apiextensions_v1::CustomResourceColumnDefinition;

use super::json_path::JsonPath;

pub(super) struct Columns {
    /// The name first, then one for each path.
    pub definitions: Vec<Column>,
    paths: Vec<JsonPath>,
}

impl Columns {
    pub fn new<'a>(written: ListOf<'a, CustomResourceColumnDefinition<'a>>) -> Columns {
        let mut columns = Columns { definitions: vec![Column::NAME], paths: Vec::new() };
        if written.is_empty() {
            columns.definitions.push(Column { cell_type: "date".into(), ..Column::AGE });
            columns.paths.extend(JsonPath::parse(".metadata.creationTimestamp"));
        }
        for column in written.iter() {
            // Like upstream, the table ends before a path that cannot be read.
            let Some(path) = JsonPath::parse(column.json_path().get()) else { break };
            let usual =
                || format_str!("Custom resource definition column (in JSONPath format): {}", column.json_path());
            columns.paths.push(path);
            columns.definitions.push(Column {
                name: column.name().get().into(),
                cell_type: column.type_().get().into(),
                format: column.format().get().into(),
                description: Description::Text(column.description().opt().map_or_else(usual, Into::into)),
                priority: column.priority().get(),
            });
        }
        columns
    }

    pub fn row(&self, object: &Value, now: Timestamp) -> Row {
        let cell = |(column, path): (&Column, &JsonPath)| match (column.cell_type.as_str(), path.first(object)) {
            (_, None | Some(Value::Null)) => Value::Null,
            ("string", Some(Value::Float(number))) => gofmt::float(*number).into(),
            ("string", Some(value)) => value.as_str().map_or_else(|| value.to_string().into(), Value::from),
            ("integer", Some(Value::Float(number))) => Value::Int(*number as i64),
            ("integer" | "number", Some(value @ (Value::Int(_) | Value::Float(_))))
            | ("boolean", Some(value @ Value::Bool(_))) => value.clone(),
            ("date", Some(Value::String(text))) => match time::parse_rfc3339(text) {
                Err(_) if !text.is_empty() => "<invalid>".into(),
                moment => table::since(moment.ok(), now).into(),
            },
            _ => Value::Null,
        };
        let cells = self.definitions[1..].iter().zip(&self.paths).map(cell);
        Row { cells: [object.name().into()].into_iter().chain(cells).collect(), conditions: Vec::new() }
    }
}
