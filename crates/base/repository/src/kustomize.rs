//! Builds a kustomization, from a wrapper that asks where each object comes from.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use wherry_object::{Value, value};

use crate::Options;
use crate::kustomization::{self, Closure};
use crate::origin::Renderer;
use crate::source::Rendering;
use crate::tool::{self, Failure};
use crate::tree::{Tree, folder_of};

#[derive(Clone)]
pub(crate) struct Build {
    pub folder: PathBuf,
    /// Fields of a kustomization that go on top of it. Its `components` start at the folder.
    pub overlay: Value,
    /// For a folder that has no kustomization.
    pub resources: Option<Vec<PathBuf>>,
}

/// From a folder, by way of the root.
fn way(from: &Path, to: &Path) -> String {
    let ups = from.components().filter(|it| matches!(it, Component::Normal(_))).map(|_| Path::new(".."));
    PathBuf::from_iter(ups).join(to.strip_prefix("/").unwrap_or(to)).display().to_string()
}

impl Build {
    pub fn closure(&self, options: &Options) -> Closure {
        let mut closure = Closure::default();
        match &self.resources {
            Some(resources) => {
                let relative = resources.iter().filter_map(|it| it.strip_prefix(&self.folder).ok()?.to_str());
                closure.add(&self.folder, value!({"resources": Value::from_iter(relative)}), options);
            }
            None => closure.add_folder(&self.folder, options),
        }
        for component in self.components() {
            closure.add_folder(&component, options);
        }
        closure
    }

    fn components(&self) -> impl Iterator<Item = PathBuf> {
        let all = self.overlay["components"].items().iter().map(|it| crate::tree::normal(&self.folder.join(it.text())));
        all.filter(|it| it.is_dir())
    }

    pub fn render(&self, tree: &Tree, options: &Options, rendering: &mut Rendering) -> Result<(), Failure> {
        let closure = self.closure(options);
        rendering.used.extend(closure.paths().cloned());
        for (folder, what) in &closure.removed {
            rendering.left_out.push(format!("in {}, {what}", tree.shown(folder).display()));
        }
        if let Some(missing) = closure.missing.first() {
            return Err(Failure::Broken(format!("it needs {}, which does not exist", tree.shown(missing).display())));
        }
        let mut command = command(&closure, tree.root_of(&self.folder), options)?;
        let temporary = tempfile::tempdir()?;
        let wrapper = temporary.path().canonicalize()?.join("wrapper");
        // kustomize would pull charts into the repository.
        let is_copied = !closure.removed.is_empty() || self.resources.is_some() || closure.inflates_charts;
        let top = if is_copied { wrapper.with_file_name("copy") } else { PathBuf::from("/") };
        let placed = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        if is_copied {
            copy(&closure, &placed)?;
        }

        let mut wrapping = self.overlay.clone();
        wrapping.set("resources", value!([way(&wrapper, &placed(&self.folder))]));
        wrapping.set("components", Value::from_iter(self.components().map(|it| way(&wrapper, &placed(&it)))));
        wrapping.set("buildMetadata", value!(["originAnnotations"]));
        fs::create_dir(&wrapper)?;
        fs::write(wrapper.join("kustomization.yaml"), wrapping.to_string())?;
        match tool::run(command.arg(&wrapper), options.allows_remote) {
            Ok(text) => {
                rendering.texts.push((tree.shown(&self.folder), text));
                rendering.renderer = Renderer::Kustomize { wrapper, top, folder: self.folder.clone() };
                Ok(())
            }
            Err(Failure::Broken(_)) if !closure.removed.is_empty() => {
                Err(Failure::LeftOut("which cannot be built without what was left out of it".into()))
            }
            Err(Failure::Broken(cause)) => {
                // The causes are chained from the wrapper inwards.
                let innermost = cause.rsplit("recursed accumulation of path ").next().unwrap_or_default();
                let innermost = innermost.split_once("': ").filter(|_| innermost != cause).map_or(&*cause, |it| it.1);
                let innermost =
                    if is_copied { innermost.replace(&*top.to_string_lossy(), "") } else { innermost.into() };
                Err(Failure::Broken(format!("cannot be built: {innermost}")))
            }
            Err(left_out) => Err(left_out),
        }
    }
}

fn command(closure: &Closure, root: &Path, options: &Options) -> Result<Command, Failure> {
    let (program, verb) = [("kustomize", "build"), ("kubectl", "kustomize")]
        .into_iter()
        .find(|(program, _)| tool::is_installed(program))
        .ok_or_else(|| Failure::Broken("it needs kustomize or kubectl on the PATH".into()))?;
    let mut command = Command::new(program);
    command.arg(verb);
    if closure.inflates_charts {
        if !tool::is_installed("helm") {
            return Err(Failure::Broken("it needs helm on the PATH".into()));
        }
        command.arg("--enable-helm");
    }
    if options.allows_plugins {
        command.arg("--enable-alpha-plugins").args((program == "kustomize").then_some("--enable-exec"));
    }
    // Flux lets a kustomization read any file of its repository. None outside may get into a report.
    let is_inside = |path: &PathBuf| path.canonicalize().is_ok_and(|it| it.starts_with(root));
    if closure.reads_upwards
        && (options.allows_plugins || !closure.configures_plugins && closure.files.iter().all(is_inside))
    {
        command.arg("--load-restrictor=LoadRestrictionsNone");
    }
    Ok(command)
}

/// With each kustomization as the closure has it.
fn copy(closure: &Closure, placed: &dyn Fn(&Path) -> PathBuf) -> Result<(), Failure> {
    for file in &closure.files {
        // A copy would get a link past kustomize's own check on where a file is.
        let target = file.canonicalize()?;
        let is_near = closure.kustomizations.keys().any(|folder| target.starts_with(folder));
        if is_near || target == *file || target.starts_with(folder_of(file)) {
            tool::copy_file(file, &placed(file))?;
        }
    }
    for chart in &closure.charts {
        tool::copy_folder(chart, &placed(chart))?;
    }
    for (folder, kustomization) in closure.kustomizations.iter().filter(|(_, it)| !it.is_null()) {
        let file = placed(&kustomization::file_in(folder).unwrap_or_else(|| folder.join("kustomization.yaml")));
        fs::create_dir_all(folder_of(&file))?;
        fs::write(file, kustomization.to_string())?;
    }
    Ok(())
}
