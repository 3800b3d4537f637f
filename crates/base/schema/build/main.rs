//! Turns the generated facts into static tables, so that start-up builds nothing.

mod facts;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use facts::{Line, Type, static_name};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=generated/types.txt");
    let types = facts::types();
    let mut unnamed = Unnamed::default();
    let mut code: String = types.iter().map(|it| named_type(it, &mut unnamed)).collect();
    for (definition, number) in &unnamed.0 {
        code += &format!("static UNNAMED_{number}: Schema = {definition};\n");
    }
    let all = list(types.iter().map(|it| format!("&{}", static_name(it.line.name))));
    code += &format!("pub(super) static ALL: [&Schema; {}] = [{all}];\n", types.len());
    let kinds: BTreeMap<_, _> = types
        .iter()
        .filter(|it| !it.line.fact("apiVersion").is_empty())
        .map(|it| ((it.line.fact("apiVersion"), facts::module_and_name(it.line.name).1), static_name(it.line.name)))
        .collect();
    let rows = list(kinds.iter().map(|(key, name)| format!("({key:?}, &{name})")));
    code += &format!("pub(super) static KINDS: [((&str, &str), &Schema); {}] = [{rows}];\n", kinds.len());
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("tables.rs"), code)?)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn split(fact: &str) -> Vec<&str> {
    if fact.is_empty() { Vec::new() } else { fact.split(',').collect() }
}

fn named_type(definition: &Type, unnamed: &mut Unnamed) -> String {
    let (name, constant) = (definition.line.name, static_name(definition.line.name));
    let atomic = definition.line.fact("mapType") == "atomic";
    let schema = |shape: &str| {
        format!(
            "pub static {constant}: Schema = Schema {{ name: {name:?}, atomic: {atomic}, shape: Shape::{shape} }};\n"
        )
    };
    if !definition.line.fact("shape").is_empty() {
        return schema(definition.line.fact("shape"));
    }
    let fields = list(definition.fields.iter().map(|(position, line)| field(*position, line, unnamed)));
    format!("pub static {constant}_FIELDS: [Field; {}] = [{fields}];\n", definition.fields.len())
        + &schema(&object_shape(definition))
}

fn object_shape(definition: &Type) -> String {
    let numbers = |line: &Line| line.fact("wire").split('.').filter_map(|number| number.parse().ok()).collect();
    let mut paths: Vec<(Vec<u32>, usize)> = definition.fields.iter().map(|(_, line)| numbers(line)).zip(0..).collect();
    paths.retain(|(path, _)| !path.is_empty());
    paths.sort();
    let (constant, wire) = (static_name(definition.line.name), message(&paths, 0));
    format!("Object(ObjectSchema {{ fields: Cow::Borrowed(&{constant}_FIELDS), additional: None, wire: {wire} }})")
}

fn message(paths: &[(Vec<u32>, usize)], depth: usize) -> String {
    let entries = paths.chunk_by(|a, b| a.0[depth] == b.0[depth]).map(|run| match &run[0] {
        (path, index) if path.len() == depth + 1 => format!("Wire::Field({}, {index})", path[depth]),
        (path, _) => format!("Wire::Inline({}, {})", path[depth], message(run, depth + 1)),
    });
    format!("&[{}]", list(entries))
}

fn field(position: usize, line: &Line, unnamed: &mut Unnamed) -> String {
    let default = match line.fact("default") {
        "" => "Value::Null".into(),
        "{}" => "Value::empty_map()".into(),
        flag @ ("true" | "false") => format!("Value::Bool({flag})"),
        text if text.starts_with('"') => format!("Value::literal({text})"),
        number => format!("Value::Int({number})"),
    };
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
         extensions: {:?} }}",
        line.name,
        unnamed.static_for(line.fact("shape"), Some(line)),
        line.fact("omit"),
        line.fact("required") == "true",
        split(line.fact("allowed")),
        line.fact("patchStrategy"),
        line.fact("patchMergeKey"),
        extensions.join(","),
    )
}

/// Scalars, lists and maps, each distinct one defined once.
#[derive(Default)]
struct Unnamed(BTreeMap<String, usize>);

impl Unnamed {
    fn static_for(&mut self, shape: &str, field: Option<&Line>) -> String {
        let fact = |key| field.map_or("", |line| line.fact(key));
        let mut name = "";
        let shape = match shape.split_at_checked(2) {
            Some(("{}", values)) => format!("Map(Link::Static(&{}))", self.static_for(values, None)),
            Some((brackets @ ("[]" | "()"), items)) => format!(
                "List(ListSchema {{ items: Link::Static(&{}), list_type: ListType::{}, wrapped: {} }})",
                self.static_for(items, None),
                field.map_or("Atomic".into(), list_type),
                brackets == "()",
            ),
            _ if !shape.contains('.') => shape.into(),
            _ if fact("mapType").is_empty() => return static_name(shape),
            // The field overrides how its type is owned, so it needs a schema of its own.
            _ => {
                name = shape;
                facts::types().iter().find(|it| it.line.name == shape).map(object_shape).unwrap_or_default()
            }
        };
        let definition =
            format!("Schema {{ name: {name:?}, atomic: {}, shape: Shape::{shape} }}", fact("mapType") == "atomic");
        let next = self.0.len();
        format!("UNNAMED_{}", self.0.entry(definition).or_insert(next))
    }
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
