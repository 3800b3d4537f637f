//! Writes a static for each schema. Releases share one wherever it and all below it are the same.

use std::collections::BTreeMap;

use wherry_release::{Gate, Version};

use crate::facts::{Line, Type, static_name};

#[derive(Default)]
pub struct Statics {
    pub code: String,
    /// The name of the static that has each content.
    by_content: BTreeMap<String, String>,
}

impl Statics {
    /// Returns the name of each type's static. The table of all releases must come first, to get the plain names.
    pub fn define_all(&mut self, types: &[Type], version: Option<Version>) -> Vec<String> {
        let suffix = version.map(|version| format!("_{}", version.minor())).unwrap_or_default();
        let mut table = Table { statics: self, types, suffix, defined: BTreeMap::new() };
        types.iter().map(|definition| table.named(definition.line.name)).collect()
    }

    fn define(&mut self, name: String, rust_type: &str, content: String) -> String {
        let (code, key) = (&mut self.code, format!("{rust_type} {content}"));
        let known = self.by_content.entry(key).or_insert_with(|| {
            *code += &format!("pub static {name}: {rust_type} = {content};\n");
            name
        });
        known.clone()
    }
}

struct Table<'a> {
    statics: &'a mut Statics,
    types: &'a [Type],
    suffix: String,
    defined: BTreeMap<&'static str, String>,
}

impl<'a> Table<'a> {
    fn find(&self, name: &str) -> &'a Type {
        &self.types[self.types.partition_point(|it| it.line.name < name)]
    }

    fn named(&mut self, name: &'static str) -> String {
        if let Some(defined) = self.defined.get(name) {
            return defined.clone();
        }
        // The one type that contains itself is the same in every release, which a test confirms.
        self.defined.insert(name, static_name(name));
        let definition = self.find(name);
        let shape = match definition.line.fact("shape") {
            "" => self.object_shape(definition),
            special => special.into(),
        };
        let content = schema(name, &definition.line, &shape);
        let defined = self.statics.define(static_name(name) + &self.suffix, "Schema", content);
        self.defined.insert(name, defined.clone());
        defined
    }

    fn object_shape(&mut self, definition: &Type) -> String {
        let owner = definition.line.name;
        let fields = list(
            definition
                .fields
                .iter()
                .map(|(position, line)| field(*position, line, &self.used(line.fact("shape"), line))),
        );
        let fields = self.statics.define(
            format!("{}_FIELDS{}", static_name(owner), self.suffix),
            &format!("[Field; {}]", definition.fields.len()),
            format!("/* {owner} */ [{fields}]"),
        );
        let numbers = |line: &Line| line.fact("wire").split('.').filter_map(|number| number.parse().ok()).collect();
        let mut paths: Vec<(Vec<u32>, usize)> =
            definition.fields.iter().map(|(_, line)| numbers(line)).zip(0..).collect();
        paths.retain(|(path, _)| !path.is_empty());
        paths.sort();
        let wire = message(&paths, 0);
        format!("Object(ObjectSchema {{ fields: Cow::Borrowed(&{fields}), additional: None, wire: {wire} }})")
    }

    /// The static for a field's shape, or for that of its members.
    fn used(&mut self, shape: &'static str, field: &Line) -> String {
        let member = &Line::default();
        let content = match shape.split_at_checked(2) {
            Some(("{}", values)) => schema("", field, &format!("Map(Link::Static(&{}))", self.used(values, member))),
            Some((brackets @ ("[]" | "()"), items)) => {
                let (items, list_type) = (self.used(items, member), list_type(field));
                let fields = format!("items: Link::Static(&{items}), list_type: ListType::{list_type}");
                schema("", field, &format!("List(ListSchema {{ {fields}, wrapped: {} }})", brackets == "()"))
            }
            _ if !shape.contains('.') => schema("", field, shape),
            _ if field.fact("mapType").is_empty() => return self.named(shape),
            // The field overrides how its type is owned, so it needs a schema of its own.
            _ => schema(shape, field, &self.object_shape(self.find(shape))),
        };
        self.statics.define(format!("UNNAMED_{}", self.statics.by_content.len()), "Schema", content)
    }
}

fn schema(name: &str, line: &Line, shape: &str) -> String {
    format!("Schema {{ name: {name:?}, atomic: {}, shape: Shape::{shape} }}", line.fact("mapType") == "atomic")
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn split(fact: &str) -> Vec<&str> {
    if fact.is_empty() { Vec::new() } else { fact.split(',').collect() }
}

fn message(paths: &[(Vec<u32>, usize)], depth: usize) -> String {
    let entries = paths.chunk_by(|a, b| a.0[depth] == b.0[depth]).map(|run| match &run[0] {
        (path, index) if path.len() == depth + 1 => format!("Wire::Field({}, {index})", path[depth]),
        (path, _) => format!("Wire::Inline({}, {})", path[depth], message(run, depth + 1)),
    });
    format!("&[{}]", list(entries))
}

fn field(position: usize, line: &Line, schema: &str) -> String {
    let default = match line.fact("default") {
        "" => "Value::Null".into(),
        "{}" => "Value::empty_map()".into(),
        flag @ ("true" | "false") => format!("Value::Bool({flag})"),
        text if text.starts_with('"') => format!("Value::literal({text})"),
        number => format!("Value::Int({number})"),
    };
    let gate = Gate::named(line.fact("gate"));
    let mut extensions = Vec::new();
    if !line.fact("listKeys").is_empty() {
        extensions.push(format!("\"x-kubernetes-list-map-keys\":{:?}", split(line.fact("listKeys"))));
    }
    for (fact, key) in [
        ("listType", "list-type"),
        ("mapType", "map-type"),
        ("patchMergeKey", "patch-merge-key"),
        ("patchStrategy", "patch-strategy"),
    ] {
        if !line.fact(fact).is_empty() {
            extensions.push(format!("\"x-kubernetes-{key}\":{:?}", line.fact(fact)));
        }
    }
    format!(
        "Field {{ name: Str::new_static({:?}), schema: Link::Static(&{}), position: {position}, omit: Omit::{}, \
         default: {default}, required: {}, allowed: &{:?}, patch_strategy: {:?}, patch_merge_key: {:?}, \
         extensions: {:?}, gate: {} }}",
        line.name,
        schema,
        line.fact("omit"),
        line.fact("required") == "true",
        split(line.fact("allowed")),
        line.fact("patchStrategy"),
        line.fact("patchMergeKey"),
        extensions.join(","),
        gate.map_or("None".into(), |gate| format!("Some(Gate::{gate})")),
    )
}

/// A list without a list type is owned as its patch strategy suggests.
fn list_type(line: &Line) -> String {
    let merges = split(line.fact("patchStrategy")).contains(&"merge");
    let mut keys = match (line.fact("listType"), line.fact("patchMergeKey")) {
        ("map", _) => split(line.fact("listKeys")),
        ("set", _) => return "Set".into(),
        ("", "") if merges => return "Set".into(),
        ("", key) if merges => vec![key],
        _ => return "Atomic".into(),
    };
    keys.sort_unstable();
    let names = list(keys.iter().map(|key| format!("Str::new_static({key:?})")));
    format!("Map(Cow::Borrowed({{ static KEYS: [Str; {}] = [{names}]; &KEYS }}))", keys.len())
}
