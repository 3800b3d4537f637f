//! From paths to documents.

use std::error::Error;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::UTF_8;
use ignore::WalkBuilder;

use crate::section::Section;
use crate::{Document, in_parallel};

const STANDARD_INPUT: &str = "-";

/// The documents of one file, or of standard input for `-`. Empty ones are left out.
pub fn read_file(path: &Path) -> Result<Vec<Document>> {
    parse(path, &read_text(path)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    if let Some(url) = path.to_str()
        && url.contains("://")
    {
        bail!("{url}: URLs and git repositories are not read; fetch it and give its path");
    }
    let bytes = read_bytes(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is neither UTF-8 nor UTF-16 with a byte-order mark", path.display());
    Ok(text.into_owned())
}

/// The documents in a text that goes by the name `path`.
pub fn parse(path: &Path, text: &str) -> Result<Vec<Document>> {
    let sections = Section::split(path, text);
    let parsed = in_parallel(&sections, |share| share.iter().map(Document::all_in).collect())?;
    Ok(parsed.into_iter().flatten().collect())
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path.as_os_str() != STANDARD_INPUT {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The documents of files, and of the YAML and JSON files below folders. Each is an object with a kind.
pub fn read_objects(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Document>> {
    let is_manifest = |path: &Path| path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json");
    let mut documents = Vec::new();
    for path in paths {
        let path = path.as_ref();
        let is_folder = path.as_os_str() != STANDARD_INPUT && path.is_dir();
        let files = if is_folder { find_files(path, false, &is_manifest)? } else { vec![path.into()] };
        for file in files {
            documents.extend(read_file(&file)?);
        }
    }
    match documents.iter().find(|it| it.value.kind().is_empty() || it.value.api_version().is_empty()) {
        Some(faulty) => Err(faulty.error("", "this is no Kubernetes object: it needs an apiVersion and a kind")),
        None => Ok(documents),
    }
}

/// Sorted. Links to folders are not followed, and no ignore file counts.
pub fn find_files(folder: &Path, enters_hidden: bool, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .filter_entry(move |entry| enters_hidden || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut found = Vec::new();
    for entry in walk {
        let entry = entry.map_err(|error| unreadable(folder, &error))?;
        let is_folder = entry.depth() == 0 || entry.file_type().is_some_and(|it| it.is_dir());
        if !is_folder && is_wanted(entry.path()) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// The library's own text names the path twice.
fn unreadable(folder: &Path, error: &ignore::Error) -> anyhow::Error {
    let path = match error {
        ignore::Error::WithPath { path, .. } => path,
        _ => folder,
    };
    let cause = error.io_error().and_then(Error::source).unwrap_or(error);
    anyhow!("cannot read {}: {cause}", path.display())
}

/// The one document of a file.
pub fn read_single(path: &Path) -> Result<Document> {
    match read_file(path)?.as_slice() {
        [document] => Ok(document.clone()),
        [] => bail!("{} is empty", path.display()),
        [_, second, ..] => Err(second.error("", "the file must hold one document, and this is a second")),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn found(folder: &Path, enters_hidden: bool) -> Vec<String> {
        let files = find_files(folder, enters_hidden, &|path| path.extension().is_some_and(|it| it == "yaml")).unwrap();
        files.iter().map(|file| file.strip_prefix(folder).unwrap().display().to_string()).collect()
    }

    #[test]
    fn a_walk_is_sorted_and_heeds_no_ignore_file() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().join(".root");
        for file in ["b.yaml", "a/z.yaml", "a.yaml", ".git/c.yaml", ".d.yaml", "e.txt"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        fs::write(root.join(".gitignore"), "*.yaml").unwrap();
        fs::write(root.join(".ignore"), "*.yaml").unwrap();
        symlink("b.yaml", root.join("link.yaml")).unwrap();
        symlink("a", root.join("linked")).unwrap();
        symlink(&root, temporary.path().join("way.yaml")).unwrap();

        let visible = ["a/z.yaml", "a.yaml", "b.yaml", "link.yaml"];
        assert_eq!(found(&root, false), visible);
        assert_eq!(found(&temporary.path().join("way.yaml"), false), visible);
        assert_eq!(found(&root, true), [&[".d.yaml", ".git/c.yaml"][..], &visible].concat());
    }

    #[test]
    fn a_missing_folder_is_named_once() {
        let error = find_files(Path::new("absent"), true, &|_| true).unwrap_err();
        assert_eq!(error.to_string(), "cannot read absent: No such file or directory (os error 2)");
    }

    #[test]
    fn malformed_text_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [&b"a: \xe9"[..], b"\xff\xfea\0:", b"\xff\xfe\0\xd8a\0"] {
            fs::write(&file, bytes).unwrap();
            let error = read_file(file.path()).err().unwrap().to_string();
            assert!(error.ends_with("is neither UTF-8 nor UTF-16 with a byte-order mark"), "{error}");
        }
    }
}
