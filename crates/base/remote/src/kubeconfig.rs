//! Finds, reads and merges kubeconfig files.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube_client::Config;
use kube_client::config::{Cluster, ExecInteractiveMode, Kubeconfig, KubeconfigError};
use wherry_config::Problem;
use wherry_object::Value;

use crate::LoadError;

const FILE_FIELDS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];
const BASE64_FIELDS: [&str; 3] = ["certificate-authority-data", "client-certificate-data", "client-key-data"];

/// One context, with its certificates in PEM.
pub(crate) struct Settings {
    /// Its `proxy_url` is the kubeconfig's own, never the environment's.
    pub config: Config,
    pub certificate_authority: Vec<u8>,
    pub client_certificate: Vec<u8>,
}

impl Settings {
    pub fn load(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Settings, LoadError> {
        if let Some(file) = kubeconfig {
            return Settings::from_files(&[file.into()], context);
        }
        let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
        if !listed.is_empty() {
            let files: Vec<PathBuf> = std::env::split_paths(&listed).filter(|file| file.exists()).collect();
            return if files.is_empty() { Err(LoadError::NoFile) } else { Settings::from_files(&files, context) };
        }
        let usual = std::env::home_dir().unwrap_or_default().join(".kube/config");
        let is_in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        if is_in_pod && context.is_none() && !usual.exists() {
            return Settings::in_cluster();
        }
        Settings::from_files(&[usual], context)
    }

    fn in_cluster() -> Result<Settings, LoadError> {
        let config = Config::incluster().map_err(|error| LoadError::InCluster(error.to_string()))?;
        let bundle = config.root_cert_file.as_ref().map(std::fs::read).transpose();
        let certificate_authority =
            bundle.map_err(|error| LoadError::InCluster(error.to_string()))?.unwrap_or_default();
        Ok(Settings { config, certificate_authority, client_certificate: Vec::new() })
    }

    /// Of two files that have the same entry, the first counts.
    fn from_files(files: &[PathBuf], context: Option<&str>) -> Result<Settings, LoadError> {
        let mut merged = Kubeconfig { current_context: context.map(String::from), ..Kubeconfig::default() };
        for path in files {
            let unreadable = |problem| LoadError::Unreadable { path: path.clone(), problem };
            let next = read(path).map_err(unreadable)?;
            merged = merged.merge(next).map_err(|error| unreadable(Problem(error.to_string())))?;
        }
        let cluster = current_cluster(&merged).cloned().unwrap_or_default();
        let certificate_authority = contents(
            "certificate-authority",
            cluster.certificate_authority_data.as_deref(),
            cluster.certificate_authority.as_deref(),
        )?;
        let mut config = Config::try_from(merged).map_err(explain)?;
        if !matches!(config.cluster_url.scheme_str(), Some("http" | "https")) {
            return Err(explain(KubeconfigError::MissingClusterUrl));
        }
        let proxy_url = cluster.proxy_url.map(|url| url.parse()).transpose();
        config.proxy_url = proxy_url.map_err(|error| Problem::at("proxy-url", error))?;

        let user = &mut config.auth_info;
        if let Some(exec) = &mut user.exec
            && exec.interactive_mode != Some(ExecInteractiveMode::Always)
            && !std::io::stdin().is_terminal()
        {
            exec.interactive_mode = Some(ExecInteractiveMode::Never);
        }
        let client_certificate = contents(
            "client-certificate",
            user.client_certificate_data.as_deref(),
            user.client_certificate.as_deref(),
        )?;
        Ok(Settings { config, certificate_authority, client_certificate })
    }
}

fn current_cluster(kubeconfig: &Kubeconfig) -> Option<&Cluster> {
    let name = kubeconfig.current_context.as_ref()?;
    let context = kubeconfig.contexts.iter().find(|it| it.name == *name)?.context.as_ref()?;
    kubeconfig.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()
}

fn explain(error: KubeconfigError) -> LoadError {
    match error {
        KubeconfigError::CurrentContextNotSet => LoadError::NoCurrentContext,
        KubeconfigError::LoadContext(name) => LoadError::NoSuchContext(name),
        KubeconfigError::LoadClusterOfContext(_)
        | KubeconfigError::MissingClusterUrl
        | KubeconfigError::ParseClusterUrl(_) => {
            Problem::at("server", "the current context's cluster needs an http or https URL").into()
        }
        other => Problem(other.to_string()).into(),
    }
}

/// What a field such as `client-key` holds, either in its `-data` form or in a file.
pub(crate) fn contents(field: &str, data: Option<&str>, file: Option<&str>) -> Result<Vec<u8>, Problem> {
    match (data, file) {
        (Some(data), _) => {
            BASE64_STANDARD.decode(data).map_err(|_| Problem::at(format!("{field}-data"), "is not base64"))
        }
        (None, Some(file)) => std::fs::read(file).map_err(|error| Problem::at(field, error)),
        (None, None) => Ok(Vec::new()),
    }
}

/// kube-client's own reader quotes the lines around a mistake, which may hold a key.
fn read(path: &Path) -> Result<Kubeconfig, Problem> {
    let bytes = std::fs::read(path).map_err(|error| Problem(error.to_string()))?;
    let mut tree = wherry_config::tree(&bytes)?;
    if tree.is_null() {
        return Ok(Kubeconfig::default());
    }
    remove_empty_strings(&mut tree);
    for (list, kind) in [("clusters", "cluster"), ("users", "user"), ("contexts", "context")] {
        for entry in tree.entry(list).make_list().make_mut() {
            default_to_empty(entry, "name");
            let fields = entry.entry(kind);
            normalize(fields, path);
            if kind == "context" {
                default_to_empty(fields, "cluster");
            }
        }
    }
    wherry_config::fields(&tree)
}

/// Brings the forms that kubectl takes to the one that kube-client does.
fn normalize(fields: &mut Value, kubeconfig: &Path) {
    let folder = kubeconfig.parent().unwrap_or(kubeconfig);
    let resolve = |file: &str| folder.join(file).to_string_lossy().into_owned();
    remove_empty_strings(fields);
    for field in FILE_FIELDS {
        if let Some(file) = fields[field].as_str().map(resolve) {
            fields.set(field, file);
        }
    }
    if let Some(host) = fields["server"].as_str().filter(|server| !server.contains("://")) {
        let has_tls = fields.entries().keys().any(|key| key.starts_with("certificate-authority"))
            || fields["insecure-skip-tls-verify"].as_bool() == Some(true);
        let url = format!("{}://{host}", if has_tls { "https" } else { "http" });
        fields.set("server", url);
    }
    // A bare name is looked up in PATH.
    let command = fields["exec"]["command"].text();
    if command.contains('/') {
        let command = resolve(command);
        fields.entry("exec").set("command", command);
    }
    for field in BASE64_FIELDS {
        if let Some(unwrapped) = fields[field].as_str().map(|data| data.replace(['\r', '\n'], "")) {
            fields.set(field, unwrapped);
        }
    }
}

/// Go does not tell an empty string from an absent one.
fn remove_empty_strings(fields: &mut Value) {
    if let Value::Map(map) = fields {
        *map =
            map.iter().filter(|(_, it)| it.as_str() != Some("")).map(|(key, it)| (key.clone(), it.clone())).collect();
    }
}

fn default_to_empty(fields: &mut Value, field: &'static str) {
    if fields[field].is_null() {
        fields.set(field, "");
    }
}
