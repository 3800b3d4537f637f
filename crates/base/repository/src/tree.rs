//! The folders that the user has named, and the repositories that they are in.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result};
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Options;

const IGNORE_FILES: [&str; 2] = [".sourceignore", ".wherryignore"];

/// All paths are absolute, but for those that [`Tree::shown`] gives.
pub(crate) struct Tree {
    current: PathBuf,
    named: Vec<Named>,
    excluded: Gitignore,
    skips_ignore_files: bool,
}

struct Named {
    as_written: PathBuf,
    folder: PathBuf,
    root: PathBuf,
}

fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(".git").exists())
}

/// Without `.` and `..`, whatever links there are.
pub(crate) fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            Component::CurDir => {}
            other => result.push(other),
        }
    }
    result
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl Tree {
    pub fn new(folders: &[PathBuf], options: &Options) -> Result<Tree> {
        let current = std::env::current_dir().context("cannot tell the current folder")?;
        let mut named = Vec::new();
        for as_written in folders {
            let folder = as_written.canonicalize().with_context(|| format!("cannot read {}", as_written.display()))?;
            let is_below_current = as_written.is_relative() && folder.starts_with(&current);
            let root = git_root(&folder).unwrap_or(if is_below_current { &current } else { &folder }).to_owned();
            named.push(Named { as_written: as_written.clone(), folder, root });
        }
        let mut excluded = GitignoreBuilder::new("");
        for pattern in &options.excluded {
            excluded.add_line(None, pattern.trim_start_matches("./")).context("--exclude")?;
        }
        Ok(Tree { current, named, excluded: excluded.build()?, skips_ignore_files: options.skips_ignore_files })
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(|it| it.folder.as_path())
    }

    /// Of the repository that `path` is in. For a path in none, it is that path.
    pub fn root_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.named.iter().map(|it| it.root.as_path()).find(|root| path.starts_with(root)).unwrap_or(path)
    }

    /// As the user would write it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        let as_named = self.named.iter().find_map(|it| Some(it.as_written.join(path.strip_prefix(&it.folder).ok()?)));
        let shown = as_named.unwrap_or_else(|| path.strip_prefix(&self.current).unwrap_or(path).into());
        let shown = PathBuf::from_iter(shown.components().filter(|it| *it != Component::CurDir));
        if shown.as_os_str().is_empty() { ".".into() } else { shown }
    }

    /// Undoes [`Tree::shown`].
    pub fn absolute(&self, shown: &Path) -> PathBuf {
        let as_named = self.named.iter().find_map(|it| Some(it.folder.join(shown.strip_prefix(&it.as_written).ok()?)));
        as_named.unwrap_or_else(|| normal(&self.current.join(shown)))
    }

    /// A pattern may start at a named folder, at the current one or at the root.
    pub fn is_excluded(&self, path: &Path) -> bool {
        let starts = self.named.iter().flat_map(|it| [&it.folder, &it.root]).chain([&self.current]);
        let mut relative = starts.filter_map(|start| path.strip_prefix(start).ok());
        !self.excluded.is_empty()
            && relative.any(|it| self.excluded.matched_path_or_any_parents(it, path.is_dir()).is_ignore())
    }

    /// Sorted, and without hidden and ignored ones. Links to folders are not followed.
    pub fn files_below(&self, folder: &Path) -> Vec<Result<PathBuf, ignore::Error>> {
        let mut walk = WalkBuilder::new(folder);
        let is_in_git = git_root(folder).is_some();
        walk.standard_filters(!self.skips_ignore_files).hidden(true).sort_by_file_name(Ord::cmp);
        if !self.skips_ignore_files {
            // What a person ignores on one machine must not change the verdict.
            walk.git_global(false).git_exclude(false).require_git(is_in_git).parents(is_in_git);
            for name in IGNORE_FILES {
                walk.add_custom_ignore_filename(name);
            }
        }
        let is_wanted = |path: &PathBuf| path.is_file() && !self.is_excluded(path);
        let entries = walk.build().map(|entry| entry.map(ignore::DirEntry::into_path));
        entries.filter(|entry| entry.as_ref().map_or(true, is_wanted)).collect()
    }

    /// The folder or file that a deploying object in `referrer` means by a path in a repository.
    pub fn resolve(&self, referrer: &Path, path: &str) -> Option<PathBuf> {
        let root = self.root_of(referrer);
        // What is published as an artifact may be a part of the repository.
        let starts = Vec::from_iter(referrer.ancestors().take_while(|it| it.starts_with(root)));
        let found = starts.iter().rev().find_map(|start| start.join(path.trim_start_matches('/')).canonicalize().ok());
        found.filter(|it| it.starts_with(root))
    }
}
