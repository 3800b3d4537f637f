//! Declares a view and a mutable view of each built-in type.

#[path = "../schema/build/facts.rs"]
mod facts;
#[path = "build/names.rs"]
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;

use facts::{Type, module_and_name, static_name};
use names::method_name;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../schema/generated/types.txt");
    let types = facts::types(None);
    let names: BTreeSet<&str> = types.iter().flat_map(|it| &it.fields).map(|(_, field)| field.name).collect();
    let names = Vec::from_iter(names);
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    for definition in types.iter().filter(|it| it.line.fact("shape").is_empty()) {
        let (module, name) = module_and_name(definition.line.name);
        let schema = format!("wherry_schema::builtin::tables::{}", static_name(definition.line.name));
        let code = modules.entry(module).or_default();
        *code += &format!("views! {{ {name} {name}Mut: {schema}, {schema}_FIELDS, crate::Node::field;\n");
        for (index, (_, field)) in definition.fields.iter().enumerate() {
            let step = names.binary_search(&field.name).unwrap_or_default();
            let (view, slot) = view_and_slot(field.fact("shape"), &types);
            *code += &format!("  {} {step} {index}: {view}, {slot};\n", method_name(field.name));
        }
        *code += "}\n";
    }
    let keys: String = names.iter().map(|name| format!("wherry_object::Str::new_static({name:?}), ")).collect();
    let mut code = format!("static FIELD_NAMES: [wherry_object::Str; {}] = [{keys}];\n", names.len());
    for (module, views) in modules {
        code += &format!("pub mod {module} {{\n{views}}}\n");
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("views.rs"), code)?)
}

/// The type that reads a field of this shape, and the content of the slot that writes it.
fn view_and_slot(shape: &str, types: &[Type]) -> (String, String) {
    let plain = |view: &str| (format!("crate::{view}<'a>"), "crate::Plain".to_owned());
    match shape.split_at_checked(2) {
        Some((brackets @ ("[]" | "()" | "{}"), member)) => {
            let (view, slot) = view_and_slot(member, types);
            let (reader, writer) = if brackets == "{}" { ("MapOf", "Entries") } else { ("ListOf", "Items") };
            (format!("crate::{reader}<'a, {view}>"), format!("crate::{writer}<{slot}>"))
        }
        _ => match types.iter().find(|it| it.line.name == shape).map_or(shape, |it| it.line.fact("shape")) {
            "" => {
                let (module, name) = module_and_name(shape);
                (format!("crate::{module}::{name}<'a>"), format!("crate::{module}::{name}Mut<'s>"))
            }
            "String" => plain("Text"),
            "Int32" | "Int64" => plain("Int"),
            "Bool" => plain("Flag"),
            "Bytes" => plain("Blob"),
            "Time" | "MicroTime" => plain("Time"),
            "Quantity" => plain("Amount"),
            "IntOrString" => plain("IntOrText"),
            _ => plain("Json"),
        },
    }
}
