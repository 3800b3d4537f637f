//! Sorts the files below the named folders into charts, kustomizations and what stands alone.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use wherry_manifests::{Fault, each_in_parallel, read_text};
use wherry_object::Value;

use crate::helm::{self, CHART_FILE, Chart, Release};
use crate::kustomization::{self, Closure};
use crate::kustomize::Build;
use crate::plain::{self, Content};
use crate::source::{Recipe, Source};
use crate::tree::{Tree, folder_of};
use crate::{Deployer, Options};

const RELEASE_NAME: &str = "release";

pub(crate) struct Inventory {
    /// The charts, and the kustomizations that no other one includes.
    pub sources: Vec<Source>,
    /// The files that are part of neither.
    pub loose: Vec<(PathBuf, Content)>,
    /// Each folder that Flux or Argo CD is pointed to, with the file that does so.
    pub targets: Vec<(PathBuf, PathBuf)>,
    pub unreadable: Vec<Fault>,
}

impl Inventory {
    pub fn take(tree: &Tree, options: &Options) -> Result<Inventory> {
        let mut files = BTreeSet::new();
        let mut unreadable = Vec::new();
        for folder in tree.folders() {
            for entry in tree.files_below(folder) {
                match entry {
                    Ok(file) => _ = files.insert(file),
                    Err(error) => unreadable.push(plain::fault(&tree.shown(folder), error.into())),
                }
            }
        }
        let folders_with = |names: &[&str]| {
            let marked = files.iter().filter(|file| names.iter().any(|name| file.ends_with(name)));
            BTreeSet::from_iter(marked.map(|file| folder_of(file).to_owned()))
        };
        let charts = folders_with(&[CHART_FILE]);
        // A kustomization beside a chart is a post-renderer's, and one inside it is the chart's data.
        let is_in_chart = |path: &Path| path.ancestors().any(|it| charts.contains(it));
        let mut kustomizations = folders_with(&kustomization::FILE_NAMES);
        kustomizations.retain(|folder| !is_in_chart(folder));

        let mut closure = Closure::default();
        for folder in &kustomizations {
            closure.add_folder(folder, options);
        }
        let tops = kustomizations.iter().filter(|it| !closure.included.contains(*it));
        let tops = tops.filter(|it| closure.kustomizations.get(*it).is_none_or(|it| it.kind() != "Component"));
        let build = |folder: &PathBuf| Build { folder: folder.clone(), overlay: Value::Null, resources: None };
        let mut sources =
            Vec::from_iter(tops.map(|it| Source::of(Recipe::Kustomization(build(it)), Deployer::Kubectl)));
        let outer_charts =
            charts.iter().filter(|it| !it.parent().is_some_and(is_in_chart) && !closure.charts.contains(*it));
        sources.extend(outer_charts.filter_map(|it| undeployed(it, options)));

        let candidates = files.iter().filter(|it| plain::has_manifest_name(it) && !is_in_chart(it));
        let (included, loose): (Vec<_>, Vec<_>) = candidates.partition(|it| closure.files.contains(*it));
        let mut loose = each_in_parallel(&loose, |file| ((*file).clone(), plain::read(&tree.shown(file))))?;
        for (file, content) in loose.iter_mut().filter(|(file, _)| is_unused_part(file, &kustomizations)) {
            if !content.documents.is_empty() || !content.unreadable.is_empty() {
                let left_out = format!("{}, which no kustomization includes", tree.shown(file).display());
                *content = Content { left_out: Some(left_out), ..Content::default() };
            }
        }

        let mut targets = HashSet::new();
        let deploying = each_in_parallel(&included, |file| ((*file).clone(), deploying_objects(file)))?;
        for (file, content) in deploying.iter().chain(&loose) {
            for spec in content.documents.iter().map(|it| &it.value).filter(|it| may_deploy(it.api_version())) {
                targets.extend(paths_in(&spec["spec"]).filter_map(|it| Some((tree.resolve(file, it)?, file.clone()))));
            }
        }
        Ok(Inventory { sources, loose, targets: targets.into_iter().collect(), unreadable })
    }
}

/// None for a library.
fn undeployed(folder: &Path, options: &Options) -> Option<Source> {
    let release = Release {
        values_files: options.values_files.clone(),
        has_all_values: !options.values_files.is_empty(),
        ..Release::of(Chart::Local(folder.into()), RELEASE_NAME, options.namespace.clone())
    };
    (helm::description(folder)["type"] != "library").then(|| Source::of(Recipe::Release(release), Deployer::Helm))
}

/// Such a file is switched off, and may be a patch that is no whole object.
fn is_unused_part(file: &Path, kustomizations: &BTreeSet<PathBuf>) -> bool {
    let Some(owner) = file.ancestors().find(|it| kustomizations.contains(*it)) else { return false };
    owner == folder_of(file) || file.strip_prefix(owner).is_ok_and(|it| it.to_string_lossy().contains("patch"))
}

fn may_deploy(text: &str) -> bool {
    text.contains("toolkit.fluxcd.io/") || text.contains("argoproj.io/")
}

fn deploying_objects(file: &Path) -> Content {
    read_text(file).ok().filter(|text| may_deploy(text)).map(|text| plain::of_text(file, &text)).unwrap_or_default()
}

fn paths_in(spec: &Value) -> impl Iterator<Item = &str> {
    let sources = spec["sources"].items().iter().chain([spec, &spec["source"]]);
    sources.filter_map(|it| it["path"].as_str()).filter(|path| !path.trim_matches(['.', '/']).is_empty())
}
