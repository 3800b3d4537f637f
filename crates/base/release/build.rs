//! Turns `gates.txt` into the enum `Gate` and its table.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=gates.txt");
    let lines = include_str!("gates.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut variants = String::new();
    let mut rows = Vec::new();
    for line in lines {
        let words = Vec::from_iter(line.split_whitespace());
        let [name, a, b, c, d, support, ref needs @ ..] = words[..] else { return Err(line.into()) };
        let specs = [a, b, c, d].map(|column| spec(column, support)).join(", ");
        let needs = String::from_iter(needs.iter().map(|needed| format!("Gate::{needed}, ")));
        variants += &format!("{name}, ");
        rows.push(format!("Row {{ gate: Gate::{name}, name: {name:?}, specs: [{specs}], needs: &[{needs}] }}"));
    }
    let count = rows.len();
    let code = format!(
        "/// A feature gate of any release.\n\
         #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
         pub enum Gate {{ {variants} }}\n\
         pub(crate) const COUNT: usize = {count};\n\
         static ROWS: [Row; COUNT] = [{}];\n",
        rows.join(",\n")
    );
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("gates.rs"), code)?)
}

fn spec(column: &str, support: &str) -> String {
    let stage = match column.as_bytes()[0] {
        b'.' => return "None".into(),
        b'a' => "Alpha",
        b'b' => "Beta",
        b'g' => "Stable",
        _ => "Deprecated",
    };
    let support = match support {
        _ if column.ends_with('L') => "Locked",
        _ if column.ends_with('!') => "Fixed",
        "built" => "Built",
        "elsewhere" => "Elsewhere",
        _ => "Fixed",
    };
    format!("Some(Spec {{ stage: Stage::{stage}, default: {}, support: Support::{support} }})", column.contains('+'))
}
