//! Copies the descriptions out of the source of `k8s-openapi`, which would take minutes to compile.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// By definition and field. A type's own description has an empty field.
type Descriptions = BTreeMap<(String, String), String>;

const SOURCE_CRATE: &str = "k8s-openapi";
const SOURCE_FOLDER: &str = "src/v1_34";
/// Fewer would mean that the source's layout has changed.
const EXPECTED_AT_LEAST: usize = 3000;

fn main() -> Outcome<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut descriptions = Descriptions::new();
    read_folder(&locate_source()?.with_file_name(SOURCE_FOLDER), &mut descriptions)?;
    if descriptions.len() < EXPECTED_AT_LEAST {
        return Err(format!("found only {} descriptions in {SOURCE_CRATE}", descriptions.len()).into());
    }
    let file = fs::File::create(Path::new(&env::var("OUT_DIR")?).join("descriptions.deflate"))?;
    let mut packed = DeflateEncoder::new(file, Compression::default());
    for ((definition, field), text) in descriptions {
        packed.write_all(format!("{definition}\0{field}\0{text}\0").as_bytes())?;
    }
    packed.finish()?;
    Ok(())
}

/// The source crate's manifest. A build does not download a crate that it does not compile, so this may have to.
fn locate_source() -> Outcome<PathBuf> {
    let metadata = cargo_metadata(&["--offline"]).or_else(|_| cargo_metadata(&[]))?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let mut manifests = packages.filter(|it| it["name"] == SOURCE_CRATE).filter_map(|it| it["manifest_path"].as_str());
    Ok(manifests.next().ok_or(format!("{SOURCE_CRATE} is not among the dependencies"))?.into())
}

fn cargo_metadata(flags: &[&str]) -> Outcome<serde_json::Value> {
    let output =
        Command::new(env::var("CARGO")?).args(["metadata", "--format-version=1", "--locked"]).args(flags).output()?;
    if !output.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(
            format!("cannot find the source of {SOURCE_CRATE}; run `cargo fetch` before an offline build").into()
        );
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn read_folder(folder: &Path, descriptions: &mut Descriptions) -> Outcome<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_folder(&path, descriptions)?;
        } else {
            read_type(&fs::read_to_string(path)?, descriptions)?;
        }
    }
    Ok(())
}

/// A type's file ends with its JSON schema, in which each field and each description starts a line.
fn read_type(source: &str, descriptions: &mut Descriptions) -> Outcome<()> {
    let Some(heading) = source.lines().next().and_then(|line| line.strip_prefix("// Generated from definition "))
    else {
        return Ok(());
    };
    let Some((_, schema)) = source.split_once("fn json_schema(") else { return Ok(()) };
    let mut field = "";
    for line in schema.lines().map(str::trim) {
        let inline = line.strip_prefix("\"description\": ").filter(|rest| rest.starts_with('"'));
        let inserted = line.split_once("insert(\"description\".into(), ").map(|(_, rest)| rest);
        if let Some(rest) = inline.or(inserted) {
            let literal = &rest[..=rest.rfind('"').unwrap_or(0)];
            descriptions.entry((heading.into(), field.into())).or_insert(serde_json::from_str(literal)?);
        } else if let Some(name) = line.strip_suffix("\": {").or(line.strip_suffix("\": ({")) {
            field = name.trim_start_matches('"');
        }
    }
    Ok(())
}
