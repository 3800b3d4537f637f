//! Renders a chart.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wherry_manifests::read_single;
use wherry_object::Value;

use crate::Options;
use crate::origin::Renderer;
use crate::source::Rendering;
use crate::tool::{self, Failure};
use crate::tree::{Tree, normal};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
/// Of dependencies within dependencies.
const MOST_LEVELS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) enum Chart {
    Local(PathBuf),
    /// The repository's URL may start with `oci://`, and then the name may be empty.
    Remote {
        repository: String,
        name: String,
        version: String,
    },
}

#[derive(Clone)]
pub(crate) struct Release {
    pub chart: Chart,
    pub name: String,
    pub namespace: Option<String>,
    pub values_files: Vec<PathBuf>,
    /// Later ones win, and all win over the files.
    pub values: Vec<Value>,
    /// Each a flag such as `--set=a=b`.
    pub settings: Vec<String>,
    /// Otherwise it may well need others.
    pub has_all_values: bool,
}

impl Release {
    pub fn of(chart: Chart, name: &str, namespace: Option<String>) -> Release {
        Release {
            chart,
            name: name.into(),
            namespace,
            values_files: Vec::new(),
            values: Vec::new(),
            settings: Vec::new(),
            has_all_values: true,
        }
    }

    pub fn render(&self, tree: &Tree, options: &Options, rendering: &mut Rendering) -> Result<(), Failure> {
        let temporary = tempfile::tempdir()?;
        let mut command = Command::new("helm");
        command.args(["template", "--include-crds", "--skip-tests"]);
        rendering.used.extend(self.values_files.iter().cloned());
        let (shown, chart) = match &self.chart {
            Chart::Local(folder) => {
                rendering.used.push(folder.clone());
                (tree.shown(folder), with_dependencies(folder, temporary.path(), tree, options)?.into_os_string())
            }
            Chart::Remote { .. } if !options.allows_remote => {
                return Err(Failure::LeftOut("whose chart --allow-remote fetches".into()));
            }
            Chart::Remote { repository, name, version } => {
                let is_in_registry = repository.starts_with("oci://");
                command.args((!version.is_empty()).then(|| format!("--version={version}")));
                command.args((!is_in_registry).then(|| format!("--repo={repository}")));
                let whole = format!("{}/{name}", repository.trim_end_matches('/'));
                (name.into(), if is_in_registry { whole.trim_end_matches('/') } else { name }.into())
            }
        };
        confirm_installed()?;
        command.args(self.namespace.iter().map(|it| format!("--namespace={it}")));
        command.args(options.kubernetes_version.iter().map(|it| format!("--kube-version={it}")));
        command.args(options.api_versions.iter().map(|it| format!("--api-versions={it}")));
        for file in &self.values_files {
            command.arg("--values").arg(file);
        }
        for (number, values) in self.values.iter().filter(|it| !it.is_zero()).enumerate() {
            let file = temporary.path().join(format!("values-{number}.json"));
            fs::write(&file, values.to_string())?;
            command.arg("--values").arg(file);
        }
        command.args(&self.settings).arg("--").arg(&self.name).arg(chart);
        match tool::run(&mut command, options.allows_remote) {
            Ok(text) => rendering.texts.push((shown, text)),
            Err(Failure::Broken(cause)) if !self.has_all_values && is_about_values(&cause) => {
                let cause = Vec::from_iter(cause.split_whitespace()).join(" ");
                return Err(Failure::LeftOut(format!("which needs values: {cause}")));
            }
            Err(failure) => return Err(failure),
        }
        if let Chart::Local(folder) = &self.chart {
            rendering.renderer = Renderer::Helm { folder: folder.clone() };
        }
        Ok(())
    }
}

fn confirm_installed() -> Result<(), Failure> {
    if tool::is_installed("helm") { Ok(()) } else { Err(Failure::Broken("it needs helm on the PATH".into())) }
}

/// Helm tells only in words whether a template is malformed, or has met values that it cannot use.
fn is_about_values(cause: &str) -> bool {
    ["execution error", "executing \"", "schema(s)", "requires kubeVersion"].iter().any(|it| cause.contains(it))
}

pub(crate) fn description(folder: &Path) -> Value {
    read_single(&folder.join(CHART_FILE)).map(|it| it.value).unwrap_or_default()
}

/// Those that are not in its `charts` folder.
fn missing_dependencies(folder: &Path) -> Vec<Value> {
    let entries = fs::read_dir(folder.join("charts")).into_iter().flatten().flatten();
    let present = Vec::from_iter(entries.map(|it| (it.file_name(), description(&it.path())["name"].clone())));
    let is_present = |name: &str| {
        let is_archive = |file: &str| file.starts_with(&format!("{name}-")) && file.ends_with(".tgz");
        present.iter().any(|(file, own)| *own == name || is_archive(&file.to_string_lossy()))
    };
    let requirements = read_single(&folder.join("requirements.yaml")).map(|it| it.value).unwrap_or_default();
    let lists = [description(folder), requirements];
    let all = lists.iter().flat_map(|it| it["dependencies"].items());
    all.filter(|it| !is_present(it["name"].text())).cloned().collect()
}

/// The chart, or a copy of it that has its dependencies.
fn with_dependencies(folder: &Path, room: &Path, tree: &Tree, options: &Options) -> Result<PathBuf, Failure> {
    if missing_dependencies(folder).is_empty() {
        return Ok(folder.into());
    }
    let copy = room.join("chart");
    assemble(folder, &copy, tree.root_of(folder), options, MOST_LEVELS)?;
    Ok(copy)
}

fn assemble(folder: &Path, copy: &Path, root: &Path, options: &Options, levels: usize) -> Result<(), Failure> {
    let levels = levels.checked_sub(1).ok_or_else(|| Failure::Broken("its dependencies form a cycle".into()))?;
    tool::copy_folder(folder, copy)?;
    fs::create_dir_all(copy.join("charts"))?;
    for (number, dependency) in missing_dependencies(folder).iter().enumerate() {
        let name = dependency["name"].text();
        let repository = dependency["repository"].text();
        match repository.strip_prefix("file://").map(|path| normal(&folder.join(path))) {
            Some(local) if local.starts_with(root) && local.join(CHART_FILE).is_file() => {
                assemble(&local, &copy.join(format!("charts/local-{number}")), root, options, levels)?;
            }
            Some(_) => return Err(Failure::LeftOut(format!("whose dependency {name} is not in the repository"))),
            None if options.allows_remote => {
                confirm_installed()?;
                let mut command = Command::new("helm");
                command.args(["pull", "--destination"]).arg(copy.join("charts"));
                command.arg(format!("--version={}", dependency["version"].text()));
                match repository.starts_with("oci://") {
                    true => command.arg("--").arg(format!("{}/{name}", repository.trim_end_matches('/'))),
                    false => command.arg(format!("--repo={repository}")).args(["--", name]),
                };
                tool::run(&mut command, true)?;
            }
            None => return Err(Failure::LeftOut("whose dependencies --allow-remote fetches".into())),
        }
    }
    Ok(())
}
