//! Which folder of `crates/` may use which, and that `docs/architecture.md` lists each crate in its folder.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const BELOW_PROFILES: [&str; 5] = ["base", "cluster", "policy", "controllers", "apiserver"];

fn may_use(layer: &str, other: &str) -> bool {
    layer == other
        || match layer {
            "base" => false,
            "cluster" => other == "base",
            "policy" | "controllers" | "apiserver" => matches!(other, "base" | "cluster"),
            "profiles" => BELOW_PROFILES.contains(&other),
            "cli" => true,
            _ => false,
        }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

struct Crate {
    layer: String,
    folder: String,
    dependencies: Vec<String>,
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// By package name. The binary's crate stands apart, above all layers.
fn crates() -> BTreeMap<String, Crate> {
    let mut crates = BTreeMap::new();
    for layer in names_in(&root().join("crates")).into_iter().filter(|name| name != "wherry") {
        let layer_path = root().join("crates").join(&layer);
        for folder in names_in(&layer_path) {
            let manifest = fs::read_to_string(layer_path.join(&folder).join("Cargo.toml")).unwrap();
            let name = manifest.split('"').nth(1).unwrap().to_owned();
            let lines = manifest.split("\n[").filter(|table| table.contains("dependencies]")).flat_map(str::lines);
            let dependencies = lines.filter_map(|line| line.split(['.', ' ']).next()).map(String::from).collect();
            crates.insert(name, Crate { layer: layer.clone(), folder, dependencies });
        }
    }
    crates
}

#[test]
fn a_folder_uses_only_those_that_it_may() {
    let crates = crates();
    for (name, user) in &crates {
        for dependency in &user.dependencies {
            if let Some(used) = crates.get(dependency) {
                assert!(
                    may_use(&user.layer, &used.layer),
                    "{name} in {} uses {dependency} in {}",
                    user.layer,
                    used.layer
                );
            }
        }
    }
}

#[test]
fn only_the_store_knows_sqlite() {
    let users = crates().into_iter().filter(|(_, it)| it.dependencies.iter().any(|name| name == "rusqlite"));
    assert_eq!(Vec::from_iter(users.map(|(name, _)| name)), ["wherry-store"]);
}

#[test]
fn the_code_map_lists_each_crate_once() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate |")).take_while(|line| !line.is_empty());
    let first_cells = rows.skip(2).map(|row| row.split('|').nth(1).unwrap());
    let mut listed = Vec::from_iter(first_cells.flat_map(|cell| cell.split(',')).map(|it| it.trim_matches([' ', '`'])));
    let mut present = Vec::from_iter(crates().values().map(|it| format!("{}/{}", it.layer, it.folder)));
    present.push("wherry".into());
    listed.sort_unstable();
    present.sort();
    assert_eq!(listed, present);
}
