//! Declares a view and a mutable view of each built-in type.

#[path = "../schema/build/facts.rs"]
mod facts;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;

use facts::{Type, module_and_name, static_name};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../schema/generated/types.txt");
    let types = facts::types();
    let names: BTreeSet<&str> = types.iter().flat_map(|it| &it.fields).map(|(_, field)| field.name).collect();
    let names = Vec::from_iter(names);
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    for definition in types.iter().filter(|it| it.line.fact("shape").is_empty()) {
        let (module, name) = module_and_name(definition.line.name);
        let constant = static_name(definition.line.name);
        let code = modules.entry(module).or_default();
        *code += &format!("views! {{ {name} {name}Mut {constant} {constant}_FIELDS\n");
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

/// `hostIPC` becomes `host_ipc`, `podIPs` `pod_ips`, and `type` `type_`.
fn method_name(field: &str) -> String {
    let letters: Vec<char> = field.trim_start_matches('$').replace('-', "_").chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        let is_plural = letters.get(at + 1) == Some(&'s') && !is_lower(at + 2);
        if letter.is_ascii_uppercase()
            && at > 0
            && (!letters[at - 1].is_ascii_uppercase() || is_lower(at + 1) && !is_plural)
        {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    if matches!(&*name, "type" | "enum" | "ref" | "continue" | "match") { name + "_" } else { name }
}
