//! Turns the generated facts into static tables, so that start-up builds nothing.

mod facts;
mod statics;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use statics::{Statics, list};
use wherry_release::Version;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=generated/types.txt");
    let mut statics = Statics::default();
    let any = table(&mut statics, None);
    let each = list(Version::ALL.into_iter().map(|version| table(&mut statics, Some(version))));
    let code = format!(
        "{}pub(super) static ANY: super::Types = {any};\npub(super) static EACH: [super::Types; {}] = [{each}];\n",
        statics.code,
        Version::ALL.len()
    );
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("tables.rs"), code)?)
}

fn table(statics: &mut Statics, version: Option<Version>) -> String {
    let types = facts::types(version.map(Version::minor));
    let names = statics.define_all(&types, version);
    let mut kinds = BTreeMap::new();
    for (definition, name) in types.iter().zip(&names) {
        let (line, kind) = (&definition.line, facts::module_and_name(definition.line.name).1);
        let api_version = line.fact("apiVersion");
        if !api_version.is_empty() {
            let fields = format!("api_version: {api_version:?}, name: {kind:?}, schema: &{name}");
            let row = format!("super::BuiltinKind {{ {fields}, deprecation: {:?} }}", deprecation(line, kind));
            kinds.insert((api_version, kind), row);
        }
    }
    let all = list(names.iter().map(|name| format!("&{name}")));
    format!("super::Types {{ all: &[{all}], kinds: &[{}] }}", list(kinds.into_values()))
}

fn deprecation(line: &facts::Line, kind: &str) -> Option<String> {
    let [api_version, deprecated, removed] = ["apiVersion", "deprecated", "removed"].map(|key| line.fact(key));
    let advice = match Vec::from_iter(line.fact("replacement").split(','))[..] {
        [group, version, kind] => format!("; use {group}/{version} {kind}"),
        _ => String::new(),
    };
    (!deprecated.is_empty()).then(|| {
        format!("{api_version} {kind} is deprecated in v1.{deprecated}+, unavailable in v1.{removed}+{advice}")
    })
}
