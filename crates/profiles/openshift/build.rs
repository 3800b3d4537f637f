//! Declares a view and a mutable view of each object type in the outlines.

#[path = "../../base/views/build/names.rs"]
mod names;
#[allow(dead_code, reason = "only the schemas with titles are needed")]
#[path = "../../base/structural/src/outline.rs"]
mod outline;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use names::method_name;
use outline::Outline;
use wherry_object::Value;

const OUTLINE: Outline = Outline(&[include_str!("outlines/platform.txt"), include_str!("outlines/config.txt")]);

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=outlines");
    let mut views = Views::default();
    let lines = OUTLINE.0.iter().flat_map(|text| text.lines());
    let definitions = lines.filter(|line| line.starts_with(char::is_uppercase));
    for (name, _) in definitions.filter_map(|line| line.split_once(" =")) {
        let schema = OUTLINE.expand_with_titles(name).map_err(|error| format!("{name}: {error}"))?;
        views.view_and_slot(&schema, name);
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("views.rs"), views.into_code())?)
}

#[derive(Default)]
struct Views {
    field_names: Vec<String>,
    declarations: BTreeMap<String, String>,
}

impl Views {
    /// The type that reads a value, and the content of the slot that writes it. An object without a name of its own
    /// is named after its `place`, such as `RouteSpecTls`.
    fn view_and_slot(&mut self, schema: &Value, place: &str) -> (String, String) {
        let plain = |view: &str| (format!("{view}<'a>"), "Plain".to_owned());
        let object = |name: &str| (format!("{name}<'a>"), format!("{name}Mut<'s>"));
        let name = schema["title"].as_str().unwrap_or(place);
        match schema["type"].text() {
            _ if name == "Selector" => object("wherry_views::meta_v1::LabelSelector"),
            _ if schema.get("x-kubernetes-int-or-string").is_some() => plain("IntOrText"),
            "string" if schema["format"] == "date-time" => plain("Time"),
            "string" if schema["format"] == "byte" => plain("Blob"),
            "string" => plain("Text"),
            "integer" => plain("Int"),
            "boolean" => plain("Flag"),
            "array" => {
                let (view, slot) = self.view_and_slot(&schema["items"], &format!("{name}Item"));
                (format!("ListOf<'a, {view}>"), format!("Items<{slot}>"))
            }
            "object" if schema.get("additionalProperties").is_some() => {
                let (view, slot) = self.view_and_slot(&schema["additionalProperties"], &format!("{name}Item"));
                (format!("MapOf<'a, {view}>"), format!("Entries<{slot}>"))
            }
            "object" if schema.get("properties").is_some() => {
                self.declare(name, schema);
                object(name)
            }
            _ => plain("Json"),
        }
    }

    fn declare(&mut self, name: &str, schema: &Value) {
        let mut methods = String::new();
        let mut fields = Vec::new();
        for (index, (field, property)) in schema["properties"].entries().iter().enumerate() {
            let (initial, rest) = field.split_at(1);
            let (view, slot) = self.view_and_slot(property, &format!("{name}{}{rest}", initial.to_uppercase()));
            methods += &format!("  {} {} {index}: {view}, {slot};\n", method_name(field), self.step_of(field));
            let is_required = schema["required"].items().iter().any(|required| *required == field.as_str());
            let omit = if is_required && property.get("nullable").is_some() { "NilAsNull" } else { "Nil" };
            fields.push(format!("outlined::field({:?}, Omit::{omit})", field.as_str()));
        }
        let table = format!("{}_FIELDS", method_name(name).to_uppercase());
        let code = format!(
            "static {table}: [Field; {}] = [{}];\nviews! {{ {name} {name}Mut: outlined::ANY, {table}, field;\n{methods}}}\n",
            fields.len(),
            fields.join(", "),
        );
        let earlier = self.declarations.insert(name.into(), code.clone());
        assert!(earlier.is_none_or(|earlier| earlier == code), "two types would be named {name}");
    }

    fn step_of(&mut self, field: &str) -> usize {
        self.field_names.iter().position(|known| known == field).unwrap_or_else(|| {
            self.field_names.push(field.into());
            self.field_names.len() - 1
        })
    }

    fn into_code(self) -> String {
        let names: String = self.field_names.iter().map(|name| format!("Str::new_static({name:?}), ")).collect();
        let table = format!("static FIELD_NAMES: [Str; {}] = [{names}];\n", self.field_names.len());
        table + &String::from_iter(self.declarations.into_values())
    }
}
