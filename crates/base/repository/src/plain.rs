//! Files in a folder, which may or may not be manifests.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use wherry_manifests::{Document, Fault, parse, read_text};
use wherry_object::Value;
use wherry_schema::builtin;

const TEMPLATE_MARKS: [&str; 4] = ["{{", "{%", "<%", "#@"];
/// Their objects configure a program, and never reach a cluster.
const LOCAL_GROUPS: [&str; 6] =
    [".config.k8s.io", "cli.kyverno.io", "chainsaw.kyverno.io", "kubeadm.k8s.io", "kind.x-k8s.io", "backstage.io"];

#[derive(Default)]
pub(crate) struct Content {
    pub documents: Vec<Document>,
    pub unreadable: Vec<Fault>,
    pub left_out: Option<String>,
}

pub(crate) fn has_manifest_name(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
}

pub(crate) fn fault(path: &Path, error: anyhow::Error) -> Fault {
    error.downcast().unwrap_or_else(|other| Fault { path: path.into(), line: 0, problem: format!("{other:#}") })
}

/// `shown` is a path that can be opened too.
pub(crate) fn read(shown: &Path) -> Content {
    match read_text(shown) {
        Ok(text) => of_text(shown, &text),
        // Other programs' files need not be in UTF-8.
        Err(_) if std::fs::read(shown).is_ok_and(|bytes| !names_a_kind(&String::from_utf8_lossy(&bytes))) => {
            Content::default()
        }
        Err(error) => Content { unreadable: vec![fault(shown, error)], ..Content::default() },
    }
}

pub(crate) fn of_text(shown: &Path, text: &str) -> Content {
    let mut content = Content::default();
    if !text.contains("apiVersion") && !text.contains("kind") {
        return content;
    }
    let is_template = || TEMPLATE_MARKS.iter().any(|mark| text.contains(mark));
    match parse(shown, text) {
        Ok(_) if text.starts_with("#@") || text.contains("\n#@ ") => content.left_out = Some(template(shown)),
        Ok(documents) => {
            for document in documents {
                match judge(&document.value) {
                    Sort::Manifest => content.documents.push(document),
                    Sort::Incomplete => content.unreadable.push(fault(shown, incomplete(&document))),
                    Sort::Encrypted => {
                        content.left_out = Some(format!("{}, which SOPS has encrypted whole", shown.display()));
                    }
                    Sort::Other => {}
                }
            }
        }
        Err(_) if !names_a_kind(text) => {}
        Err(_) if is_template() => content.left_out = Some(template(shown)),
        Err(error) => content.unreadable.push(fault(shown, error)),
    }
    content
}

fn template(shown: &Path) -> String {
    format!("{}, which is a template", shown.display())
}

pub(crate) fn incomplete(document: &Document) -> anyhow::Error {
    document.error("", "this is no Kubernetes object: it needs an apiVersion and a kind")
}

/// Whether a text that cannot be parsed has both keys at its top.
fn names_a_kind(text: &str) -> bool {
    let has_key = |key: &str| {
        let in_json = format!("\"{key}\"");
        text.lines().any(|line| line.starts_with(key)) || text.starts_with('{') && text.contains(&in_json)
    };
    has_key("apiVersion") && has_key("kind")
}

enum Sort {
    Manifest,
    /// It was meant as one.
    Incomplete,
    Encrypted,
    Other,
}

fn judge(value: &Value) -> Sort {
    let kinds = builtin::any().kinds;
    let has_builtin_kind = || kinds.iter().any(|it| it.name == value.kind());
    let group = value.api_version().split_once('/').map_or("", |(group, _)| group);
    let has_builtin_group = || kinds.iter().any(|it| it.api_version == value.api_version());
    let has_name = !value.metadata()["name"].is_null() || !value.metadata()["generateName"].is_null();
    if value.kind().starts_with("ENC[") {
        Sort::Encrypted
    } else if value.kind().is_empty() || value.api_version().is_empty() {
        if has_name && (has_builtin_kind() || has_builtin_group()) { Sort::Incomplete } else { Sort::Other }
    } else if LOCAL_GROUPS.iter().any(|local| group.ends_with(local))
        || value.metadata()["annotations"]["config.kubernetes.io/local-config"] == "true"
    {
        Sort::Other
    } else if builtin::by_kind(value.api_version(), value.kind()).is_some()
        || has_name && (group.contains('.') || has_builtin_group() || has_builtin_kind())
    {
        Sort::Manifest
    } else {
        Sort::Other
    }
}

/// The files of each folder go together, but for one that has an object of an earlier file: that is a variant of it.
/// Each set comes with its folder, or with its one file.
pub(crate) fn sets(files: Vec<(PathBuf, Vec<Document>)>) -> BTreeMap<PathBuf, Vec<(PathBuf, Vec<Document>)>> {
    let mut sets = BTreeMap::<PathBuf, Vec<_>>::new();
    let mut seen = HashSet::new();
    for (file, documents) in files {
        let folder = crate::tree::folder_of(&file).to_owned();
        let identity = |Document { value, .. }: &Document| {
            (folder.clone(), format!("{} {}/{}", value.kind(), value.namespace(), value.name()))
        };
        let identities = Vec::from_iter(documents.iter().filter(|it| !it.value.name().is_empty()).map(identity));
        let is_variant = identities.iter().any(|it| seen.contains(it));
        if !is_variant {
            seen.extend(identities);
        }
        sets.entry(if is_variant { file.clone() } else { folder }).or_default().push((file, documents));
    }
    sets
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers of manifests, of faults, and of what is left out.
    fn counts(text: &str) -> (usize, usize, usize) {
        let content = of_text(Path::new("a.yaml"), text);
        (content.documents.len(), content.unreadable.len(), content.left_out.iter().count())
    }

    #[test]
    fn other_programs_files_are_passed_over() {
        for text in [
            "colour: green",
            "kind: pipeline\nname: a",
            "apiVersion: v1\nkind: Config\nclusters: []",
            "apiVersion: skaffold/v4\nkind: Config\nmetadata: {name: a}",
            "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmetadata: {name: a}",
            "- name: a\n  kind: {{ b }}: c",
        ] {
            assert_eq!(counts(text), (0, 0, 0), "{text}");
        }
    }

    #[test]
    fn what_was_meant_as_a_manifest_is_never_passed_over() {
        assert_eq!(counts("apiVersion: v1\nkind: Pod"), (1, 0, 0));
        assert_eq!(counts("apiVersion: app/v1\nkind: Deployment\nmetadata: {name: a}"), (1, 0, 0));
        assert_eq!(counts("apiVersion: v1\nkind: Pdo\nmetadata: {name: a}"), (1, 0, 0));
        assert_eq!(counts("apiversion: v1\nkind: Pod\nmetadata: {name: a}"), (0, 1, 0));
        assert_eq!(counts("apiVersion: v1\nkind: Pod\nmetadata: a: b"), (0, 1, 0));
        assert_eq!(counts("apiVersion: v1\nkind: Pod\n{{ if a }}\nmetadata: {}"), (0, 0, 1));
        assert_eq!(counts("apiVersion: ENC[AES256_GCM,data:a]\nkind: ENC[AES256_GCM,data:b]"), (0, 0, 1));
    }
}
