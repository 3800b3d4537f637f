//! Something to render, and what comes of that.

use std::path::PathBuf;

use wherry_manifests::read_text;
use wherry_object::Value;

use crate::helm::{Chart, Release};
use crate::kustomize::Build;
use crate::origin::Renderer;
use crate::tool::Failure;
use crate::tree::Tree;
use crate::{Deployer, Options};

#[derive(Clone)]
pub(crate) enum Recipe {
    Files { folder: PathBuf, files: Vec<PathBuf> },
    Kustomization(Build),
    Release(Release),
}

#[derive(Clone)]
pub(crate) struct Source {
    pub recipe: Recipe,
    pub deployer: Deployer,
    /// The object that deploys it, or null.
    pub owner: Value,
    pub namespace: Option<String>,
    pub cluster: Option<String>,
}

#[derive(Default)]
pub(crate) struct Rendering {
    /// Each with the path that it goes by.
    pub texts: Vec<(PathBuf, String)>,
    pub renderer: Renderer,
    /// The files and folders that went into it.
    pub used: Vec<PathBuf>,
    pub left_out: Vec<String>,
    pub failure: Option<Failure>,
}

impl Source {
    /// For what no object deploys.
    pub fn of(recipe: Recipe, deployer: Deployer) -> Source {
        Source { recipe, deployer, owner: Value::Null, namespace: None, cluster: None }
    }

    /// None for a chart from elsewhere.
    pub fn folder(&self) -> Option<&PathBuf> {
        match &self.recipe {
            Recipe::Files { folder, .. }
            | Recipe::Kustomization(Build { folder, .. })
            | Recipe::Release(Release { chart: Chart::Local(folder), .. }) => Some(folder),
            Recipe::Release(_) => None,
        }
    }

    pub fn name(&self, tree: &Tree) -> String {
        match self.folder().map(|folder| tree.shown(folder)) {
            Some(folder) if self.owner.is_null() => folder.display().to_string(),
            Some(folder) => format!("{} for {}", folder.display(), title(&self.owner)),
            None => title(&self.owner),
        }
    }

    pub fn render(&self, tree: &Tree, options: &Options) -> Rendering {
        let mut rendering = Rendering::default();
        let outcome = match &self.recipe {
            Recipe::Kustomization(build) => build.render(tree, options, &mut rendering),
            Recipe::Release(release) => release.render(tree, options, &mut rendering),
            Recipe::Files { files, .. } => {
                rendering.used.clone_from(files);
                files.iter().map(|file| tree.shown(file)).try_for_each(|file| {
                    let text = read_text(&file).map_err(|error| Failure::Broken(format!("{error:#}")))?;
                    rendering.texts.push((file, text));
                    Ok(())
                })
            }
        };
        Rendering { failure: outcome.err(), ..rendering }
    }
}

pub(crate) fn title(object: &Value) -> String {
    let separator = if object.namespace().is_empty() { "" } else { "/" };
    format!("{} {}{separator}{}", object.kind(), object.namespace(), object.name())
}

pub(crate) fn text_of(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// Whether the object is of this kind, in any version of this group.
pub(crate) fn is_kind(object: &Value, group: &str, kind: &str) -> bool {
    object.kind() == kind && object.api_version().split('/').next() == Some(group)
}
