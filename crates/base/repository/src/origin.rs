//! The way back from a rendered object to the file that a person would edit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wherry_manifests::{Document, Place, read_file, read_text, value_at};
use wherry_object::Value;

use crate::tree::{Tree, normal};
use crate::{helm, kustomization};

const ORIGIN_ANNOTATION: &str = "config.kubernetes.io/origin";

#[derive(Default)]
pub(crate) enum Renderer {
    #[default]
    None,
    /// Origins start at the `wrapper`, and lead to files below `top`, which stands for the root.
    Kustomize {
        wrapper: PathBuf,
        top: PathBuf,
        folder: PathBuf,
    },
    Helm {
        folder: PathBuf,
    },
}

#[derive(Clone)]
pub struct Manifest {
    /// As it is applied.
    pub document: Document,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    /// It stands in its file as it is.
    Written,
    Base(Box<Document>),
    Template(Arc<Template>),
}

struct Template {
    path: PathBuf,
    text: String,
}

pub struct Location<'a> {
    pub place: Place<'a>,
    /// The document that shows the field as it is applied.
    pub shown: &'a Document,
    /// Whether that is the output of a renderer, which has lines of its own.
    pub is_rendered: bool,
}

impl Manifest {
    pub fn written(document: Document) -> Manifest {
        Manifest { document, origin: Origin::Written }
    }

    /// For those who need no field's place. An object that names no namespace gets its unit's.
    pub fn into_document(self, namespace: Option<&str>) -> Document {
        let mut document = match self.origin {
            Origin::Base(mut base) => {
                base.value = self.document.value;
                *base
            }
            _ => self.document,
        };
        if let Some(namespace) = namespace.filter(|_| document.value.namespace().is_empty()) {
            document.value.metadata_mut().insert("namespace", namespace);
        }
        document
    }

    pub fn is_rendered(&self) -> bool {
        !matches!(self.origin, Origin::Written)
    }

    /// The template of the chart that it comes from.
    pub fn template(&self) -> Option<String> {
        match &self.origin {
            Origin::Template(template) if !template.text.is_empty() => Some(template.path.display().to_string()),
            _ => self.document.comment("Source: ").map(String::from),
        }
    }

    /// An empty field is the object.
    pub fn locate(&self, field: &str) -> Location<'_> {
        let rendered = &self.document;
        match &self.origin {
            Origin::Written => Location { place: place_in(rendered, field), shown: rendered, is_rendered: false },
            Origin::Base(base) => {
                let is_as_written =
                    field.is_empty() || value_at(&base.value, field) == value_at(&rendered.value, field);
                let shown = if is_as_written { base } else { rendered };
                Location { place: place_in(base, field), shown, is_rendered: !is_as_written }
            }
            Origin::Template(template) => {
                Location { place: template.place_of(rendered, field), shown: rendered, is_rendered: true }
            }
        }
    }
}

fn place_in<'a>(document: &'a Document, field: &str) -> Place<'a> {
    if field.is_empty() { document.place() } else { document.place_of(field) }
}

impl Template {
    /// The one line that reads as the rendered one does, or that has its key. Failing that, the same for the field
    /// around it.
    fn place_of(&self, rendered: &Document, field: &str) -> Place<'_> {
        let fields = field.match_indices(['.', '[']).map(|(at, _)| &field[..at]).chain([field]).rev();
        for field in fields.filter(|it| !it.is_empty()) {
            let Some((_, wanted)) = rendered.lines_around(rendered.place_of(field).line, 0).next() else { continue };
            let wanted = wanted.trim();
            let key = wanted.split_inclusive(':').next().unwrap_or(wanted);
            let found = self.only_line(|line| line == wanted).or_else(|| self.only_line(|line| line.starts_with(key)));
            if let Some((line, column)) = found {
                return Place { path: &self.path, line, column };
            }
        }
        Place { path: &self.path, line: 1, column: 1 }
    }

    fn only_line(&self, is_wanted: impl Fn(&str) -> bool) -> Option<(usize, usize)> {
        let mut found = self.text.lines().enumerate().filter(|(_, line)| is_wanted(line.trim()));
        let (index, line) = found.next().filter(|_| found.next().is_none())?;
        Some((index + 1, line.len() - line.trim_start().len() + 1))
    }
}

impl Renderer {
    /// Each with the file that it comes from. An excluded file's objects are left out.
    pub fn trace(&self, tree: &Tree, documents: Vec<Document>) -> Vec<(PathBuf, Manifest)> {
        let mut bases = HashMap::<PathBuf, Vec<Document>>::new();
        let mut templates = HashMap::<PathBuf, Arc<Template>>::new();
        let mut template = |file: &Path, has_lines: bool| {
            let read = || {
                let text = if has_lines { read_text(file).unwrap_or_default() } else { String::new() };
                Arc::new(Template { path: tree.shown(file), text })
            };
            Origin::Template(templates.entry(file.into()).or_insert_with(read).clone())
        };
        let mut traced: Vec<(PathBuf, Manifest)> = Vec::new();
        for mut document in documents {
            let (file, origin) = match self {
                Renderer::None => (tree.absolute(document.path()), Origin::Written),
                Renderer::Kustomize { wrapper, top, folder } => {
                    let own = || kustomization::file_in(folder).unwrap_or_else(|| folder.clone());
                    let path = take_origin(&mut document.value).map(|path| normal(&wrapper.join(path)));
                    let file = path.and_then(|it| Some(Path::new("/").join(it.strip_prefix(top).ok()?)));
                    let file = file.filter(|it| it.is_file()).unwrap_or_else(own);
                    let candidates =
                        bases.entry(file.clone()).or_insert_with(|| read_file(&tree.shown(&file)).unwrap_or_default());
                    let base = base_among(candidates, &document.value).map(|it| Origin::Base(Box::new(it.clone())));
                    let origin = base.unwrap_or_else(|| template(&file, false));
                    (file, origin)
                }
                Renderer::Helm { folder } => {
                    // The path starts with the chart's name. In a file of definitions, only the first has it.
                    let named = document.comment("Source: ").and_then(|it| it.split_once('/'));
                    let named = named.map(|(_, path)| normal(&folder.join(path)));
                    let file = named.or_else(|| traced.last().map(|(file, _)| file.clone()));
                    let file = file.filter(|it| it.starts_with(folder) && it.is_file());
                    let file = file.unwrap_or_else(|| folder.join(helm::CHART_FILE));
                    let origin = template(&file, !file.ends_with(helm::CHART_FILE));
                    (file, origin)
                }
            };
            traced.push((file, Manifest { document, origin }));
        }
        traced.retain(|(file, _)| !tree.is_excluded(file));
        traced
    }
}

/// The file that has the object, or the kustomization that generates it. None if it was fetched.
fn take_origin(object: &mut Value) -> Option<String> {
    let annotations = object.get_mut("metadata")?.get_mut("annotations")?;
    let text = annotations.remove(ORIGIN_ANNOTATION)?;
    if annotations.is_zero() {
        object.metadata_mut().remove("annotations");
    }
    let origin = wherry_object::yaml::parse(text.text().as_bytes()).ok()?.value;
    origin["path"].as_str().or(origin["configuredIn"].as_str()).filter(|_| origin["repo"].is_null()).map(String::from)
}

/// An overlay may have added to the name.
fn base_among<'a>(candidates: &'a [Document], object: &Value) -> Option<&'a Document> {
    let likeness = |Document { value, .. }: &&Document| {
        (object.name().contains(value.name()).then_some(value.name().len()), value.namespace() == object.namespace())
    };
    candidates.iter().rev().filter(|it| it.value.kind() == object.kind()).max_by_key(likeness)
}
