//! Renders what stands on its own, and then what that deploys, until nothing new turns up.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use wherry_manifests::{Document, Fault, each_in_parallel, parse, read_text};
use wherry_terminal::Progress;

use crate::inventory::Inventory;
use crate::origin::Renderer;
use crate::source::{Recipe, Rendering, Source, title};
use crate::tool::Failure;
use crate::tree::{Tree, folder_of};
use crate::{Deployer, Manifest, Options, Reading, Unit, argo_cd, flux, helm, kustomization, plain, variables};

/// Of objects that deploy objects that deploy. A chart can make new ones without end.
const MOST_LEVELS: usize = 16;
const MOST_SOURCES: usize = 100_000;

/// Files that are named go into one unit, in their order and as they are. `-` is the standard input.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Reading> {
    let mut folders = Vec::new();
    let mut files = Vec::new();
    for path in paths {
        let stands_for_folder =
            kustomization::FILE_NAMES.iter().chain([&helm::CHART_FILE]).any(|it| path.ends_with(it));
        match path {
            _ if stands_for_folder && path.is_file() => folders.push(Path::new(".").join(folder_of(path))),
            _ if path.as_os_str() != "-" && path.is_dir() => folders.push(path.clone()),
            _ => files.push(path),
        }
    }
    let tree = Tree::new(&folders, options)?;
    files.retain(|file| !tree.is_excluded(&tree.absolute(file)));
    let mut reader = Reader {
        tree: &tree,
        options,
        reading: Reading::default(),
        found: Vec::new(),
        known: flux::Known::default(),
        followed: HashSet::new(),
        used: HashSet::new(),
        progress: Progress::default(),
    };
    reader.read_named(&files);
    reader.read_folders()?;
    Ok(reader.finish())
}

struct Reader<'a> {
    tree: &'a Tree,
    options: &'a Options,
    reading: Reading,
    found: Vec<Found>,
    known: flux::Known,
    followed: HashSet<String>,
    /// The files and folders that something deploys, and that need no check on their own.
    used: HashSet<PathBuf>,
    progress: Progress,
}

/// A unit, before it is known whether something else deploys it.
struct Found {
    source: Source,
    name: String,
    /// Each with the file that it comes from.
    manifests: Vec<(PathBuf, Manifest)>,
    unreadable: Vec<Fault>,
    left_out: Vec<String>,
}

impl Reader<'_> {
    fn with_variables(&self, text: String, source: Option<&Source>) -> String {
        let substitutes = source.filter(|it| !it.owner["spec"]["postBuild"].is_zero());
        if substitutes.is_none() && self.options.variables.is_empty() || !text.contains("${") {
            return text;
        }
        let value_of = |name: &str| {
            substitutes.and_then(|it| self.known.variable(it, name)).or(self.options.variables.get(name).cloned())
        };
        variables::substitute(&text, &value_of)
    }

    fn read_named(&mut self, files: &[&PathBuf]) {
        let mut manifests = Vec::new();
        for file in files {
            match read_text(file).and_then(|text| parse(file, &self.with_variables(text, None))) {
                Ok(documents) => {
                    manifests.extend(whole(documents, &mut self.reading.unreadable).map(Manifest::written))
                }
                Err(error) => self.reading.unreadable.push(plain::fault(file, error)),
            }
        }
        self.reading.units.push(Unit {
            name: files.first().map(|file| file.display().to_string()).unwrap_or_default(),
            deployer: Deployer::Kubectl,
            namespace: None,
            cluster: None,
            is_undeployed: false,
            manifests,
        });
    }

    fn read_folders(&mut self) -> Result<()> {
        self.progress.show("looking for manifests");
        let Inventory { sources, loose, targets, unreadable } = Inventory::take(self.tree, self.options)?;
        self.reading.unreadable.extend(unreadable);
        let mut files = Vec::new();
        let mut remarks = Vec::new();
        for (file, mut content) in loose {
            if content.documents.iter().any(|it| it.mentions("${")) && !self.options.variables.is_empty() {
                let shown = self.tree.shown(&file);
                content = plain::of_text(&shown, &self.with_variables(read_text(&shown)?, None));
            }
            remarks.push((file.clone(), content.unreadable, content.left_out));
            files.extend((!content.documents.is_empty()).then_some((file, content.documents)));
        }

        // What manages the folder that it is in goes first, and what something may deploy goes last.
        let turn_of = |path: &Path| match targets.iter().filter(|(target, _)| path.starts_with(target)) {
            around if around.clone().any(|(_, file)| folder_of(file) == path) => 0,
            around if around.clone().next().is_none() => 1,
            _ => 2,
        };
        let mut starts = [const { (Vec::new(), Vec::new()) }; 3];
        for source in sources {
            starts[source.folder().map_or(1, |it| turn_of(it))].0.push(source);
        }
        for (path, files) in plain::sets(files) {
            starts[turn_of(&path)].1.push((path, files));
        }
        for (mut sources, sets) in starts {
            let first = self.found.len();
            sources.retain(|source| source.folder().is_none_or(|it| !self.used.contains(it)));
            self.render(sources)?;
            for (path, files) in sets {
                self.add_loose(path, files);
            }
            self.follow_from(first)?;
        }
        for (_, unreadable, left_out) in remarks.into_iter().filter(|(file, ..)| !self.used.contains(file)) {
            self.reading.unreadable.extend(unreadable);
            self.reading.left_out.extend(left_out);
        }
        Ok(())
    }

    fn add_loose(&mut self, folder: PathBuf, files: Vec<(PathBuf, Vec<Document>)>) {
        let source = Source::of(Recipe::Files { folder, files: Vec::new() }, Deployer::Kubectl);
        let mut manifests = Vec::new();
        for (file, documents) in files.into_iter().filter(|(file, _)| !self.used.contains(file)) {
            manifests.extend(documents.into_iter().map(|it| (file.clone(), Manifest::written(it))));
        }
        let name = source.name(self.tree);
        for (_, manifest) in &manifests {
            self.known.add(Some(&name), &manifest.document.value);
        }
        self.found.push(Found { source, name, manifests, unreadable: Vec::new(), left_out: Vec::new() });
    }

    fn render(&mut self, sources: Vec<Source>) -> Result<()> {
        let done = AtomicUsize::new(self.found.len());
        let rendered = each_in_parallel(&sources, |source| {
            self.progress.show(format_args!("{} folders rendered", done.fetch_add(1, Ordering::Relaxed)));
            let rendering = source.render(self.tree, self.options);
            let found = self.take_in(source, &rendering, false);
            (rendering, found)
        })?;
        // A Kustomization's variables may be in a ConfigMap that it, or one beside it, deploys.
        for (rendering, found) in &rendered {
            let cluster = found.source.cluster.as_ref().unwrap_or(&found.name);
            for (_, manifest) in &found.manifests {
                self.known.add(Some(cluster), &manifest.document.value);
            }
            if !found.source.owner.is_null() {
                self.used.extend(rendering.used.iter().cloned());
            }
        }
        for (rendering, found) in rendered {
            let has_variables = rendering.texts.iter().any(|(_, text)| text.contains("${"));
            self.found.push(if has_variables { self.take_in(&found.source, &rendering, true) } else { found });
        }
        Ok(())
    }

    fn take_in(&self, source: &Source, rendering: &Rendering, substitutes: bool) -> Found {
        let name = source.name(self.tree);
        let mut left_out = rendering.left_out.clone();
        let mut unreadable = Vec::new();
        let mut documents = Vec::new();
        let broken = |problem: String| {
            let path = source.folder().map_or_else(|| PathBuf::from(&name), |folder| self.tree.shown(folder));
            Fault { path, line: 0, problem: format!("{name}: {problem}") }
        };
        match &rendering.failure {
            Some(Failure::LeftOut(reason)) => left_out.push(format!("{name}, {reason}")),
            Some(Failure::Broken(cause)) => unreadable.push(broken(cause.clone())),
            None => {}
        }
        for (path, text) in &rendering.texts {
            let text = if substitutes { &self.with_variables(text.clone(), Some(source)) } else { text };
            if matches!(source.recipe, Recipe::Files { .. }) {
                let content = plain::of_text(path, text);
                documents.extend(content.documents);
                unreadable.extend(content.unreadable);
                left_out.extend(content.left_out);
                continue;
            }
            // The lines of a renderer's output mean nothing to its user.
            let mut faults = Vec::new();
            match parse(path, text) {
                // Helm tells of a pull from a registry in its output.
                Ok(all) => {
                    documents.extend(whole(all.into_iter().filter(|it| it.value["Pulled"].is_null()), &mut faults))
                }
                Err(error) => faults.push(plain::fault(path, error)),
            }
            unreadable.extend(faults.into_iter().map(|it| broken(format!("in what it renders, {}", it.problem))));
        }
        let is_traceable = source.folder().is_some() || !matches!(rendering.renderer, Renderer::None);
        let manifests = match is_traceable {
            true => rendering.renderer.trace(self.tree, documents),
            false => documents.into_iter().map(|it| (PathBuf::new(), Manifest::written(it))).collect(),
        };
        Found { source: source.clone(), name, manifests, unreadable, left_out }
    }

    /// Renders what the units from `first` on deploy, and what those do.
    fn follow_from(&mut self, mut first: usize) -> Result<()> {
        for _ in 0..MOST_LEVELS {
            let mut sources = Vec::new();
            for at in std::mem::replace(&mut first, self.found.len())..self.found.len() {
                sources.extend(self.deployed_by(at));
            }
            if sources.is_empty() {
                return Ok(());
            }
            if self.followed.len() > MOST_SOURCES {
                break;
            }
            self.render(sources)?;
        }
        let limits = format!("{MOST_LEVELS} levels or {MOST_SOURCES} sources");
        self.reading.left_out.push(format!("what Flux and Argo CD would deploy beyond {limits}"));
        Ok(())
    }

    fn deployed_by(&mut self, at: usize) -> Vec<Source> {
        let Found { source, name, manifests, left_out, .. } = &mut self.found[at];
        let cluster = source.cluster.as_ref().unwrap_or(name);
        let mut sources = Vec::new();
        for (file, manifest) in manifests {
            let object = &manifest.document.value;
            let by_flux = flux::follow(self.tree, file, object, cluster, &self.known);
            for outcome in by_flux.into_iter().chain(argo_cd::follow(self.tree, file, object)) {
                match outcome {
                    Ok(next) if next.folder().is_some_and(|it| self.tree.is_excluded(it)) => {}
                    Ok(next) => {
                        let key = format!("{:?} {} {}", next.cluster, next.name(self.tree), next.owner["spec"]);
                        sources.extend(self.followed.insert(key).then_some(next));
                    }
                    Err(reason) => left_out.push(format!("what {} deploys, {reason}", title(object))),
                }
            }
        }
        if let Some(by_flux) = sources.iter().find(|it| it.deployer == Deployer::Flux) {
            source.cluster = source.cluster.take().or(by_flux.cluster.clone());
        }
        sources
    }

    fn finish(mut self) -> Reading {
        for Found { source, name, mut manifests, unreadable, left_out } in self.found {
            let is_start = source.owner.is_null();
            match &source.recipe {
                _ if !is_start => {}
                Recipe::Files { .. } => manifests.retain(|(file, _)| !self.used.contains(file)),
                _ if source.folder().is_some_and(|it| self.used.contains(it)) => continue,
                _ => {}
            }
            self.reading.unreadable.extend(unreadable);
            self.reading.left_out.extend(left_out);
            self.reading.units.push(Unit {
                name,
                deployer: source.deployer,
                namespace: source.namespace,
                cluster: source.cluster,
                is_undeployed: is_start && source.deployer == Deployer::Helm,
                manifests: manifests.into_iter().map(|(_, manifest)| manifest).collect(),
            });
        }
        let Reading { units, unreadable, left_out } = &mut self.reading;
        units.retain(|unit| !unit.manifests.is_empty());
        let mut seen = HashSet::new();
        left_out.retain(|it| seen.insert(it.clone()));
        unreadable.retain(|it| seen.insert(it.to_string()));
        self.reading
    }
}

/// Those that have a kind and an API version.
fn whole(documents: impl IntoIterator<Item = Document>, faults: &mut Vec<Fault>) -> impl Iterator<Item = Document> {
    documents.into_iter().filter(|document| {
        let is_whole = !document.value.kind().is_empty() && !document.value.api_version().is_empty();
        faults.extend((!is_whole).then(|| plain::fault(document.path(), plain::incomplete(document))));
        is_whole
    })
}
