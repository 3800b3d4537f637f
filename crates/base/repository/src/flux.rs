//! What Flux's objects deploy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wherry_object::{Value, value};

use crate::helm::{CHART_FILE, Chart, Release};
use crate::kustomize::Build;
use crate::source::{Recipe, Source, is_kind, text_of};
use crate::tree::{Tree, folder_of};
use crate::{Deployer, kustomization, plain};

/// The source that `flux bootstrap` makes for the repository itself.
const OWN_SOURCE: &str = "flux-system";

/// The ConfigMaps and sources that have been rendered, by cluster, kind and name.
#[derive(Default)]
pub(crate) struct Known(HashMap<(Option<String>, String, String), Vec<Value>>);

impl Known {
    pub fn add(&mut self, cluster: Option<&str>, object: &Value) {
        if object.kind() == "ConfigMap" || object.api_version().starts_with("source.toolkit.fluxcd.io/") {
            let key = (cluster.map(String::from), object.kind().into(), object.name().into());
            self.0.entry(key).or_default().push(object.clone());
        }
    }

    /// A Secret is never known, so that none of its values gets into a report.
    fn find(&self, cluster: Option<&str>, reference: &Value, owner: &Value) -> Option<&Value> {
        let namespace = reference["namespace"].as_str().unwrap_or(owner.namespace());
        let all = self.0.get(&(cluster.map(String::from), reference.kind().into(), reference["name"].text().into()))?;
        all.iter().find(|it| [namespace, ""].contains(&it.namespace()) || namespace.is_empty())
    }

    /// For what a Kustomization deploys.
    pub fn variable(&self, source: &Source, name: &str) -> Option<String> {
        let post_build = &source.owner["spec"]["postBuild"];
        let maps = post_build["substituteFrom"].items().iter().rev();
        let maps = maps.filter_map(|it| self.find(source.cluster.as_deref(), it, &source.owner)).map(|it| &it["data"]);
        let value = [&post_build["substitute"]].into_iter().chain(maps).find_map(|map| map[name].as_str());
        value.filter(|it| !it.starts_with("ENC[")).map(|it| it.replace('\n', ""))
    }
}

/// None if the object deploys nothing. The error goes on from its name.
pub(crate) fn follow(
    tree: &Tree,
    file: &Path,
    object: &Value,
    cluster: &str,
    known: &Known,
) -> Option<Result<Source, String>> {
    let spec = &object["spec"];
    let target_namespace = text_of(&spec["targetNamespace"]);
    let (recipe, deployer, namespace) = if is_kind(object, "kustomize.toolkit.fluxcd.io", "Kustomization") {
        (kustomization(tree, file, spec), Deployer::Flux, target_namespace)
    } else if is_kind(object, "helm.toolkit.fluxcd.io", "HelmRelease") {
        let namespace = target_namespace.or(text_of(&object.metadata()["namespace"]));
        (release(tree, file, object, cluster, known, namespace.clone()), Deployer::Helm, namespace)
    } else {
        return None;
    };
    let cluster = match spec["kubeConfig"].is_null() {
        true => cluster.into(),
        false => format!("{cluster} {}", spec["kubeConfig"]),
    };
    Some(recipe.map(|recipe| Source { recipe, deployer, owner: object.clone(), namespace, cluster: Some(cluster) }))
}

fn kustomization(tree: &Tree, file: &Path, spec: &Value) -> Result<Recipe, String> {
    let path = spec["path"].text();
    // Every repository has a top, so to find it here says nothing.
    let is_top = path.trim_matches(['.', '/']).is_empty();
    let folder =
        tree.resolve(file, path).filter(|it| it.is_dir() && (!is_top || spec["sourceRef"]["name"] == OWN_SOURCE));
    let folder = folder.ok_or_else(|| format!("whose path {path:?} is not in this repository"))?;

    let mut overlay = Value::empty_map();
    for field in ["namePrefix", "nameSuffix", "patches", "images", "components"] {
        overlay.copy_from(spec, field);
    }
    if let Some(namespace) = text_of(&spec["targetNamespace"]) {
        overlay.set("namespace", namespace);
    }
    let common = &spec["commonMetadata"];
    if !common["labels"].is_zero() {
        overlay.set("labels", value!([{"pairs": &common["labels"]}]));
    }
    if !common["annotations"].is_zero() {
        overlay.set("commonAnnotations", &common["annotations"]);
    }
    let resources = kustomization::file_in(&folder).is_none().then(|| resources_below(tree, &folder));
    Ok(match resources {
        Some(files) if files.is_empty() || overlay.is_zero() && files.iter().all(|it| it.is_file()) => {
            Recipe::Files { folder, files }
        }
        resources => Recipe::Kustomization(Build { folder, overlay, resources }),
    })
}

/// For a folder without a kustomization, Flux takes each one below it, and the manifests that are in none.
fn resources_below(tree: &Tree, folder: &Path) -> Vec<PathBuf> {
    let mut resources = Vec::new();
    for file in tree.files_below(folder).into_iter().flatten() {
        let between = folder_of(&file).ancestors().take_while(|it| *it != folder);
        let is_manifest = || {
            let content = plain::read(&file);
            !content.documents.is_empty() || !content.unreadable.is_empty()
        };
        match between.filter(|it| kustomization::file_in(it).is_some()).last() {
            Some(outermost) => resources.push(outermost.to_owned()),
            None if file.extension().is_some_and(|it| it == "yaml" || it == "yml") && is_manifest() => {
                resources.push(file);
            }
            None => {}
        }
    }
    resources.dedup();
    resources
}

fn release(
    tree: &Tree,
    file: &Path,
    object: &Value,
    cluster: &str,
    known: &Known,
    namespace: Option<String>,
) -> Result<Recipe, String> {
    let spec = &object["spec"];
    let wanted = &spec["chart"]["spec"];
    let name = wanted["chart"].text();
    let reference = if wanted.is_null() { &spec["chartRef"] } else { &wanted["sourceRef"] };
    let chart = if matches!(reference.kind(), "GitRepository" | "Bucket") {
        let folder = tree.resolve(file, name).filter(|it| it.join(CHART_FILE).is_file());
        Chart::Local(folder.ok_or_else(|| format!("whose chart {name:?} is not in this repository"))?)
    } else {
        let source = known.find(Some(cluster), reference, object).map(|it| &it["spec"]);
        let source = source.filter(|it| !it["url"].is_zero()).ok_or("whose chart comes from elsewhere")?;
        let version =
            [&wanted["version"], &source["ref"]["tag"], &source["ref"]["semver"]].into_iter().find_map(text_of);
        Chart::Remote {
            repository: source["url"].text().into(),
            name: name.into(),
            version: version.unwrap_or_default(),
        }
    };
    let prefix = text_of(&spec["targetNamespace"]).map(|it| it + "-").unwrap_or_default();
    let release_name = text_of(&spec["releaseName"]).unwrap_or_else(|| format!("{:.53}", prefix + object.name()));
    let mut release = Release::of(chart, release_name.trim_end_matches('-'), namespace);
    if matches!(release.chart, Chart::Local(_)) {
        release
            .values_files
            .extend(wanted["valuesFiles"].items().iter().filter_map(|it| tree.resolve(file, it.text())));
    }
    for reference in spec["valuesFrom"].items() {
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        match known.find(Some(cluster), reference, object).and_then(|it| it["data"][key].as_str()) {
            Some(text) if reference["targetPath"].is_zero() => {
                let values = wherry_object::yaml::parse(text.as_bytes());
                release.values.push(values.map_err(|error| format!("whose values cannot be read: {error}"))?.value);
            }
            Some(text) => release.settings.push(format!("--set={}={text}", reference["targetPath"].text())),
            None => release.has_all_values = false,
        }
    }
    release.values.push(spec["values"].clone());
    if !spec["postRenderers"].is_zero() {
        return Err("which has post-renderers".into());
    }
    Ok(Recipe::Release(release))
}
