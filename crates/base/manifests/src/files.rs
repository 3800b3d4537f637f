//! From paths to documents.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::section::Section;
use crate::{Document, in_parallel};

/// The documents of one file, or of standard input for `-`. Empty ones are left out.
pub fn read_file(path: &Path) -> Result<Vec<Document>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes).map(drop),
        Some(url) if url.contains("://") => {
            bail!("{url}: URLs and git repositories are not read; fetch it and give its path")
        }
        _ => std::fs::read(path).map(|contents| bytes = contents),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let text = decode(bytes)
        .with_context(|| format!("{} is neither UTF-8 nor UTF-16 with a byte-order mark", path.display()))?;
    let sections = Section::split(path, text.trim_start_matches('\u{feff}'));
    let parsed = in_parallel(&sections, |share| share.iter().map(Document::all_in).collect())?;
    Ok(parsed.into_iter().flatten().collect())
}

fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    String::from_utf16(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit))).ok()
}

/// The documents of files, and of the YAML and JSON files below folders. Each is an object with a kind.
pub fn read_objects(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Document>> {
    let is_manifest = |path: &Path| path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json");
    let mut documents = Vec::new();
    for path in paths {
        let path = path.as_ref();
        let files = if path.is_dir() { find_files(path, false, &is_manifest)? } else { vec![path.into()] };
        for file in files {
            documents.extend(read_file(&file)?);
        }
    }
    match documents.iter().find(|it| it.value.kind().is_empty() || it.value.api_version().is_empty()) {
        Some(faulty) => Err(faulty.error("", "this is no Kubernetes object: it needs an apiVersion and a kind")),
        None => Ok(documents),
    }
}

/// Sorted. Links to folders are not followed.
pub fn find_files(folder: &Path, enters_hidden: bool, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.sort_by_key(|entry| entry.file_name());
    let mut found = Vec::new();
    for entry in entries.iter().filter(|entry| enters_hidden || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            found.extend(find_files(&path, enters_hidden, is_wanted)?);
        } else if is_wanted(&path) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The one document of a file.
pub fn read_single(path: &Path) -> Result<Document> {
    match read_file(path)?.as_slice() {
        [document] => Ok(document.clone()),
        [] => bail!("{} is empty", path.display()),
        [_, second, ..] => Err(second.error("", "the file must hold one document, and this is a second")),
    }
}
