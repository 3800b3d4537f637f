//! What Argo CD's objects deploy.

use std::collections::BTreeMap;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use wherry_object::{Value, value};

use crate::helm::{CHART_FILE, Chart, Release};
use crate::kustomize::Build;
use crate::source::{Recipe, Source, is_kind, text_of};
use crate::tree::{Tree, folder_of};
use crate::{Deployer, kustomization, plain};

const GROUP: &str = "argoproj.io";
const OWN_SERVER: &str = "https://kubernetes.default.svc";

type Parameters = BTreeMap<String, String>;

/// Each error goes on from the object's name.
pub(crate) fn follow(tree: &Tree, file: &Path, object: &Value) -> Vec<Result<Source, String>> {
    if is_kind(object, GROUP, "Application") {
        return sources_of(tree, file, object);
    }
    let mut sources = Vec::new();
    for generator in object["spec"]["generators"].items().iter().filter(|_| is_kind(object, GROUP, "ApplicationSet")) {
        let Some(all) = parameters_of(tree, file, generator) else {
            sources.push(Err("which has another generator than a list or directories".into()));
            continue;
        };
        for parameters in all {
            let mut application = filled(&object["spec"]["template"], &parameters);
            application.set("kind", "Application");
            match application["spec"].to_string().contains("{{") {
                true => sources.push(Err("whose template needs more than its parameters".into())),
                false => sources.extend(sources_of(tree, file, &application)),
            }
        }
    }
    sources
}

fn sources_of(tree: &Tree, file: &Path, application: &Value) -> Vec<Result<Source, String>> {
    let spec = &application["spec"];
    let destination = &spec["destination"];
    let has_option = |option: &str| spec["syncPolicy"]["syncOptions"].items().iter().any(|it| it.text() == option);
    let deployer = Deployer::ArgoCd {
        is_server_side: has_option("ServerSideApply=true"),
        validates: !has_option("Validate=false"),
    };
    let cluster = text_of(&destination["server"]).or(text_of(&destination["name"]).filter(|it| it != "in-cluster"));
    let cluster = Some(cluster.unwrap_or_else(|| OWN_SERVER.into()));
    let namespace = text_of(&destination["namespace"]);
    let sources = spec["sources"].as_list().unwrap_or(std::slice::from_ref(&spec["source"]));
    // One with neither only lends its files to another.
    let deploying = sources.iter().filter(|it| !it["path"].is_null() || !it["chart"].is_null());
    let source = |recipe| Source {
        recipe,
        deployer,
        owner: application.clone(),
        namespace: namespace.clone(),
        cluster: cluster.clone(),
    };
    deploying.map(|it| recipe(tree, file, application, it).map(source)).collect()
}

fn recipe(tree: &Tree, file: &Path, application: &Value, source: &Value) -> Result<Recipe, String> {
    let url = source["repoURL"].text();
    if let Some(name) = text_of(&source["chart"]) {
        let repository = if url.contains("://") { url.into() } else { format!("oci://{url}") };
        let chart = Chart::Remote { repository, name, version: source["targetRevision"].text().into() };
        return release(tree, file, application, &source["helm"], chart);
    }
    if !source["plugin"].is_null() {
        return Err("which a plugin renders".into());
    }
    let path = source["path"].text();
    // Every repository has a top, so only the name of the clone can tell whether it is this one's.
    let is_top = path.trim_matches(['.', '/']).is_empty();
    let name = url.trim_end_matches('/').trim_end_matches(".git").rsplit('/').next().unwrap_or_default();
    let folder = tree.resolve(file, path).filter(|it| it.is_dir() && (!is_top || it.ends_with(name)));
    let folder = folder.ok_or_else(|| format!("whose path {path:?} is not in this repository"))?;
    if folder.join(CHART_FILE).is_file() {
        return release(tree, file, application, &source["helm"], Chart::Local(folder));
    }
    if kustomization::file_in(&folder).is_some() {
        return Ok(Recipe::Kustomization(Build { folder, overlay: overlay(&source["kustomize"]), resources: None }));
    }
    let directory = &source["directory"];
    let [included, excluded] = ["include", "exclude"].map(|field| glob(directory[field].text(), false));
    let is_wanted = |file: &Path| {
        let relative = file.strip_prefix(&folder).unwrap_or(file);
        plain::has_manifest_name(file)
            && (directory["recurse"].as_bool() == Some(true) || folder_of(file) == folder)
            && included.as_ref().is_none_or(|it| it.is_match(relative))
            && excluded.as_ref().is_none_or(|it| !it.is_match(relative))
    };
    let files = Vec::from_iter(tree.files_below(&folder).into_iter().flatten().filter(|it| is_wanted(it)));
    if files.is_empty() {
        return Err(format!("whose path {path:?} has no YAML or JSON"));
    }
    Ok(Recipe::Files { folder, files })
}

fn glob(pattern: &str, is_by_segments: bool) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(is_by_segments).build();
    glob.ok().filter(|_| !pattern.is_empty()).map(|it| it.compile_matcher())
}

fn overlay(options: &Value) -> Value {
    let mut overlay = Value::empty_map();
    for field in ["namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "patches", "components"]
    {
        overlay.copy_from(options, field);
    }
    for replicas in options["replicas"].items() {
        let count = replicas["count"].as_int().or(replicas["count"].text().parse().ok());
        overlay.entry("replicas").make_list().push(value!({"name": &replicas["name"], "count": count}));
    }
    for image in options["images"].items().iter().map(Value::text) {
        let (old, new) = image.split_once('=').unwrap_or(("", image));
        let (rest, digest) = new.split_once('@').unwrap_or((new, ""));
        let (name, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, ""));
        let old = if old.is_empty() { name } else { old };
        let change = value!({"name": old, "newName": name, "newTag": tag, "digest": digest});
        overlay.entry("images").make_list().push(change);
    }
    overlay
}

fn release(tree: &Tree, file: &Path, application: &Value, options: &Value, chart: Chart) -> Result<Recipe, String> {
    let name = options["releaseName"].as_str().unwrap_or(application.name());
    let mut release = Release::of(chart, name, text_of(&application["spec"]["destination"]["namespace"]));
    for path in options["valueFiles"].items().iter().map(Value::text) {
        // `$name/` is the top of another source, which is mostly this repository.
        let from_top = path.strip_prefix('$').and_then(|it| it.split_once('/')).map(|(_, rest)| rest);
        let found = match (from_top.or(path.strip_prefix('/')), &release.chart) {
            (Some(path), _) => tree.resolve(file, path),
            (None, Chart::Local(folder)) => {
                folder.join(path).canonicalize().ok().filter(|it| it.starts_with(tree.root_of(folder)))
            }
            (None, Chart::Remote { .. }) => None,
        };
        match found {
            Some(found) => release.values_files.push(found),
            None if options["ignoreMissingValueFiles"].as_bool() == Some(true) => {}
            None => return Err(format!("whose values file {path:?} is not in this repository")),
        }
    }
    release.values.push(match options.get("valuesObject") {
        Some(values) => values.clone(),
        None => {
            let values = wherry_object::yaml::parse(options["values"].text().as_bytes());
            values.map_err(|error| format!("whose values cannot be read: {error}"))?.value
        }
    });
    for parameter in options["parameters"].items() {
        let flag = if parameter["forceString"].as_bool() == Some(true) { "set-string" } else { "set" };
        let value = parameter["value"].text();
        let value = if value.starts_with('{') { value.into() } else { value.replace(',', "\\,") };
        release.settings.push(format!("--{flag}={}={value}", parameter["name"].text()));
    }
    Ok(Recipe::Release(release))
}

/// None for a generator whose results cannot be known here.
fn parameters_of(tree: &Tree, file: &Path, generator: &Value) -> Option<Vec<Parameters>> {
    if let Some(elements) = generator["list"]["elements"].as_list() {
        let flat = |element| {
            let mut parameters = Parameters::new();
            flatten("", element, &mut parameters);
            parameters
        };
        return Some(elements.iter().map(flat).collect());
    }
    let rules = generator["git"]["directories"].as_list()?;
    let patterns = |is_excluding: bool| {
        let rules = rules.iter().filter(move |it| it["exclude"].as_bool().unwrap_or(false) == is_excluding);
        Vec::from_iter(rules.filter_map(|it| glob(it["path"].text().trim_start_matches("./"), true)))
    };
    let [included, excluded] = [false, true].map(patterns);
    let root = tree.root_of(file);
    let files = Vec::from_iter(tree.files_below(root).into_iter().flatten());
    let folders = files.iter().filter_map(|it| it.strip_prefix(root).ok()).flat_map(|it| it.ancestors().skip(1));
    let is_wanted =
        |it: &&Path| included.iter().any(|glob| glob.is_match(it)) && !excluded.iter().any(|glob| glob.is_match(it));
    let folders = std::collections::BTreeSet::from_iter(folders).into_iter().filter(is_wanted);
    Some(folders.filter_map(Path::to_str).map(parameters_of_folder).collect())
}

fn parameters_of_folder(path: &str) -> Parameters {
    let name = path.rsplit('/').next().unwrap_or(path);
    let normalized = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    let named =
        [("path", path), ("path.path", path), ("path.basename", name), ("path.basenameNormalized", &normalized)];
    let mut parameters = Parameters::from_iter(named.map(|(key, value)| (key.into(), value.into())));
    for (index, segment) in path.split('/').enumerate() {
        parameters.insert(format!("path[{index}]"), segment.into());
        parameters.insert(format!("index .path.segments {index}"), segment.into());
    }
    parameters
}

fn flatten(prefix: &str, element: &Value, parameters: &mut Parameters) {
    for (key, value) in element.entries() {
        match value {
            Value::Map(_) => flatten(&format!("{prefix}{key}."), value, parameters),
            _ => {
                _ = parameters.insert(format!("{prefix}{key}"), value.as_str().map_or(value.to_string(), String::from))
            }
        }
    }
}

/// Takes `{{name}}` and Go's `{{ .name }}`. Any other expression stays.
fn filled(template: &Value, parameters: &Parameters) -> Value {
    match template {
        Value::List(items) => items.iter().map(|it| filled(it, parameters)).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, it)| (key.clone(), filled(it, parameters))).collect()),
        Value::String(text) => {
            let mut parts = text.split("{{");
            let mut result = String::from(parts.next().unwrap_or_default());
            for part in parts {
                let lookup = |name: &str| parameters.get(name.trim().trim_start_matches('.'));
                match part.split_once("}}").and_then(|(name, rest)| Some((lookup(name)?, rest))) {
                    Some((value, rest)) => result.extend([value, rest]),
                    None => result.extend(["{{", part]),
                }
            }
            result.into()
        }
        other => other.clone(),
    }
}
