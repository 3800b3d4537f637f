//! Fingerprints what documents are made from, since clients cache a document for ever under its hash.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

const INPUTS: [&str; 4] = [
    "src",
    "../../base/schema/build",
    "../../base/schema/generated/types.txt",
    "../../base/schema/generated/descriptions.gz",
];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
        hash_files(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        return fs::read(path).map(|content| hasher.write(&content));
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_files(path, hasher))
}
