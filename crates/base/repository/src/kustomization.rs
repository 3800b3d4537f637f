//! What a kustomization is made of. Building it is left to kustomize.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use wherry_manifests::{parse, read_file, read_single};
use wherry_object::Value;

use crate::Options;
use crate::tree::normal;

pub(crate) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Their items may be other kustomizations.
const INCLUDING: [&str; 3] = ["resources", "bases", "components"];
const CONFIGURING: [&str; 3] = ["generators", "transformers", "validators"];
const READING: [&str; 5] = ["crds", "configurations", "patches", "patchesJson6902", "patchesStrategicMerge"];

pub(crate) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// A kustomization and all that it refers to.
#[derive(Default)]
pub(crate) struct Closure {
    /// By folder, without what may not be fetched or run. Null if it cannot be read, which kustomize will explain.
    pub kustomizations: BTreeMap<PathBuf, Value>,
    /// The folders of those that another one includes.
    pub included: BTreeSet<PathBuf>,
    pub files: BTreeSet<PathBuf>,
    pub charts: BTreeSet<PathBuf>,
    /// What was taken out: the folder that had it, and what it is.
    pub removed: Vec<(PathBuf, String)>,
    /// The resources and components that are named and not there.
    pub missing: Vec<PathBuf>,
    pub inflates_charts: bool,
    /// Whether one reads a file that is not below its own folder.
    pub reads_upwards: bool,
    /// Such a configuration can read files that cannot be foreseen here.
    pub configures_plugins: bool,
}

impl Closure {
    pub fn add_folder(&mut self, folder: &Path, options: &Options) {
        let Some(file) = file_in(folder).filter(|_| !self.kustomizations.contains_key(folder)) else { return };
        let kustomization = read_single(&file).map(|it| it.value).unwrap_or_default();
        self.files.insert(file);
        self.add(folder, kustomization, options);
    }

    pub fn add(&mut self, folder: &Path, mut kustomization: Value, options: &Options) {
        // Entered first, so that a cycle ends.
        self.kustomizations.insert(folder.into(), Value::Null);
        for field in INCLUDING.into_iter().chain(CONFIGURING).chain(READING).chain(["helmCharts"]) {
            let home = normal(&folder.join(kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts")));
            let Some(items) = kustomization[field].as_list() else { continue };
            let mut kept = Vec::new();
            for item in items {
                let refusal = match field {
                    "helmCharts" => self.add_chart(&home, item, options),
                    _ => self.add_item(folder, field, item.as_str().unwrap_or(item["path"].text()), options),
                };
                match refusal {
                    Some(what) => self.removed.push((folder.into(), what)),
                    None => kept.push(item.clone()),
                }
            }
            kustomization.set(field, kept);
        }
        self.add_files_named_in(folder, &kustomization);
        self.kustomizations.insert(folder.into(), kustomization);
    }

    /// What it is, if it has to be taken out.
    fn add_item(&mut self, folder: &Path, field: &str, reference: &str, options: &Options) -> Option<String> {
        let path = normal(&folder.join(reference));
        if !path.exists() && is_remote(reference) {
            let shown = without_credentials(reference);
            return (!options.allows_remote).then(|| format!("{shown}, which --allow-remote fetches"));
        }
        if !path.exists() && INCLUDING.contains(&field) {
            self.missing.push(path);
        } else if path.is_dir() && !reference.is_empty() {
            self.configures_plugins |= CONFIGURING.contains(&field);
            // Those that include each other would all be passed over, and the cycle with them.
            if !self.kustomizations.get(&path).is_some_and(Value::is_null) {
                self.included.insert(path.clone());
            }
            self.add_folder(&path, options);
        } else if CONFIGURING.contains(&field) {
            self.configures_plugins = true;
            let configurations = if path.is_file() { read_file(&path) } else { parse(&path, reference) };
            let configurations = configurations.unwrap_or_default();
            for configuration in &configurations {
                self.add_files_named_in(folder, &configuration.value);
            }
            let plugin = configurations.iter().find(|it| it.value.api_version() != "builtin")?;
            self.files.extend(path.is_file().then_some(path));
            let kind = plugin.value.kind();
            return (!options.allows_plugins).then(|| format!("the plugin {kind}, which --allow-plugins runs"));
        }
        None
    }

    fn add_chart(&mut self, home: &Path, chart: &Value, options: &Options) -> Option<String> {
        let name = chart["name"].text();
        let pulled = home.join(format!("{name}-{}", chart["version"].text())).join(name);
        match [pulled, home.join(name)].into_iter().find(|it| it.join("Chart.yaml").is_file()) {
            Some(local) => _ = self.charts.insert(normal(&local)),
            None if !options.allows_remote => return Some(format!("the chart {name}, which --allow-remote fetches")),
            None => {}
        }
        self.inflates_charts = true;
        None
    }

    /// Any text that is the name of a file is taken for one, whatever its field.
    fn add_files_named_in(&mut self, folder: &Path, value: &Value) {
        for inner in value.items().iter().chain(value.entries().values()) {
            self.add_files_named_in(folder, inner);
        }
        let Some(text) = value.as_str().filter(|text| !text.contains('\n')) else { return };
        // A generator's file may follow its key.
        for name in [text].into_iter().chain(text.split_once('=').map(|(_, name)| name)) {
            let file = normal(&folder.join(name));
            if file.is_file() {
                self.reads_upwards |= !file.starts_with(folder);
                self.files.insert(file);
            }
        }
    }

    /// The folders and the files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.kustomizations.keys().chain(&self.charts).chain(&self.files)
    }
}

fn is_remote(reference: &str) -> bool {
    let is_host = |first: &str| first.contains(['.', '@']) && !first.starts_with('.');
    !reference.contains('\n')
        && (reference.contains("://") || reference.split_once('/').is_some_and(|it| is_host(it.0)))
}

/// A URL may hold a password, and its query a token.
fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.split('?').next().unwrap_or(rest);
    let host_at = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}{}{}", if scheme.is_empty() { "" } else { "://" }, &rest[host_at..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_remote_base_is_known_and_shown_without_credentials() {
        for remote in ["https://a.test/b.yaml", "a.test/b/c//d?ref=v1", "git@a.test:b/c", "ssh://git@a.test/b"] {
            assert!(is_remote(remote), "{remote}");
        }
        for local in ["../base", "./a.yaml", "a.yaml", "base/a.yaml"] {
            assert!(!is_remote(local), "{local}");
        }
        assert_eq!(without_credentials("https://a:hush@a.test/b@v1?token=hush"), "https://a.test/b@v1");
    }
}
