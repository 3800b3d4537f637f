//! The code map in `docs/architecture.md` lists each crate once, after all that it depends on.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn mapped_crates() -> Vec<String> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate |")).take_while(|line| !line.is_empty());
    let first_cells = rows.skip(2).map(|row| row.split('|').nth(1).unwrap());
    first_cells.flat_map(|cell| cell.split(',')).map(|name| name.trim_matches([' ', '`']).into()).collect()
}

#[test]
fn each_crate_is_listed_once() {
    let folders = fs::read_dir(root().join("crates")).unwrap();
    let mut present = Vec::from_iter(folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    let mut mapped = mapped_crates();
    present.sort();
    mapped.sort();
    assert_eq!(mapped, present);
}

#[test]
fn dependencies_point_one_way() {
    let mapped = mapped_crates();
    for (position, name) in mapped.iter().enumerate() {
        let manifest = fs::read_to_string(root().join("crates").join(name).join("Cargo.toml")).unwrap();
        for needed in manifest.lines().filter_map(|line| line.strip_prefix("wherry-")?.split(['.', ' ']).next()) {
            assert!(mapped[..position].iter().any(|it| it == needed), "{name} needs {needed}, which is not before it");
        }
    }
}
