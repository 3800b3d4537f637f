//! What the profile is told from outside, and the file of `--openshift-config`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wherry_admission::Configurations;
use wherry_admission::configuration::tree_in;
use wherry_config::{Document, FileError, Problem, Tree};
use wherry_object::{FieldErrors, Value};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub release: wherry_release::Release,
    /// Where clients reach this server.
    pub server_url: String,
    pub service_ranges: Vec<String>,
    /// Unless given, the Scheduler object decides.
    pub default_node_selector: Option<String>,
    pub internal_registry: Option<String>,
}

impl Settings {
    pub(crate) fn internal_registry(&self) -> &str {
        self.internal_registry.as_deref().unwrap_or("image-registry.openshift-image-registry.svc:5000")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct KubeApiServerConfig {
    admission: Admission,
    project_config: ProjectConfig,
    image_policy_config: ImagePolicyConfig,
    #[serde(flatten)]
    others: BTreeMap<String, Tree>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Admission {
    plugin_config: BTreeMap<String, PluginConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PluginConfig {
    location: PathBuf,
    configuration: Option<Tree>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ProjectConfig {
    default_node_selector: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ImagePolicyConfig {
    internal_registry_hostname: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Tree>,
}

impl Document for KubeApiServerConfig {
    const KIND: &'static str = "KubeAPIServerConfig";
    const API_VERSIONS: &'static [&'static str] = &["kubecontrolplane.config.openshift.io/v1"];

    fn validate(&self, errs: &mut FieldErrors) {
        let selector = self.project_config.default_node_selector.as_deref().unwrap_or_default();
        errs.invalid_each(
            ("projectConfig.defaultNodeSelector", selector),
            wherry_admission::parse_labels(selector).err(),
        );
    }
}

/// Takes the plugins' settings from the file. Returns the names of the fields that have no effect.
pub fn read_openshift_config(
    path: &Path,
    settings: &mut Settings,
    plugins: &mut Configurations,
) -> Result<Vec<String>, FileError> {
    let read: KubeApiServerConfig = wherry_config::load(path)?;
    for (name, PluginConfig { location, configuration }) in read.admission.plugin_config {
        let given = match configuration {
            Some(Tree(embedded)) => (path.into(), embedded),
            None if location.as_os_str().is_empty() => {
                let problem =
                    Problem::at(format_args!("admission.pluginConfig.{name}"), "needs a configuration or a location");
                return Err(FileError { path: path.into(), problem });
            }
            None => (path.with_file_name(&location), tree_in(&path.with_file_name(&location))?),
        };
        plugins.entry(name).or_insert(given);
    }
    settings.default_node_selector = read.project_config.default_node_selector;
    settings.internal_registry = read.image_policy_config.internal_registry_hostname.filter(|name| !name.is_empty());
    let nested =
        read.image_policy_config.others.into_iter().map(|(name, tree)| (format!("imagePolicyConfig.{name}"), tree));
    let others = read.others.into_iter().filter(|(name, _)| name != "apiServerArguments");
    Ok(others.chain(nested).filter(|(_, tree)| !Value::is_zero(&tree.0)).map(|(name, _)| name).collect())
}
