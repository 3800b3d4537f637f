//! The file of `--admission-control-config-file`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wherry_config::{Document, FileError, Problem, Tree};
use wherry_object::{FieldErrors, Value};

/// Each plugin's own configuration, by its name, with the file that holds it.
pub type Configurations = BTreeMap<String, (PathBuf, Value)>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AdmissionConfiguration {
    plugins: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    name: String,
    /// Relative to the file that names it.
    path: Option<PathBuf>,
    configuration: Option<Tree>,
}

impl Document for AdmissionConfiguration {
    const KIND: &'static str = "AdmissionConfiguration";
    const API_VERSIONS: &'static [&'static str] = &["apiserver.config.k8s.io/v1", "apiserver.k8s.io/v1alpha1"];

    fn validate(&self, errs: &mut FieldErrors) {
        for (index, _) in self.plugins.iter().enumerate().filter(|(_, plugin)| plugin.name.is_empty()) {
            errs.required(format!("plugins[{index}].name").as_str(), "");
        }
    }
}

pub fn load_configurations(path: &Path) -> Result<Configurations, FileError> {
    let document = tree_in(path)?;
    // The form from before there was a kind.
    if document.kind().is_empty() && document.get("podNodeSelectorPluginConfig").is_some() {
        return Ok([("PodNodeSelector".into(), (path.into(), document))].into());
    }
    let read: AdmissionConfiguration =
        wherry_config::from_value(&document).map_err(|problem| FileError { path: path.into(), problem })?;
    let mut found = Configurations::new();
    for Entry { name, path: own, configuration } in read.plugins {
        let given = match (configuration, own.filter(|own| !own.as_os_str().is_empty())) {
            (Some(Tree(embedded)), _) => (path.into(), embedded),
            (None, Some(own)) => {
                let own = path.with_file_name(own);
                (own.clone(), tree_in(&own)?)
            }
            (None, None) => continue,
        };
        found.entry(name).or_insert(given);
    }
    Ok(found)
}

pub fn tree_in(path: &Path) -> Result<Value, FileError> {
    let contents = std::fs::read(path).map_err(|error| Problem(error.to_string()));
    contents.and_then(|it| wherry_config::tree(&it)).map_err(|problem| FileError { path: path.into(), problem })
}

/// A plugin's configuration, or its defaults.
pub fn read<T: Document + Default>(configuration: Option<&Value>) -> Result<T, Problem> {
    configuration.map_or_else(|| Ok(T::default()), wherry_config::from_value)
}
