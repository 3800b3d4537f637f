//! The data of GlobalContextEntries: a test's `globalContextEntries`, or entries among the resources.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use wherry_jmespath::{Budget, Expression, Surroundings};
use wherry_manifests::{Document, read_file};
use wherry_object::{Map, Str, Value};
use wherry_policy_engine::{Case, Configuration, LookupError, NoLookups, Request, Session};

use crate::inputs;

const MOCK_FIELDS: [&str; 7] =
    ["name", "data", "resources", "resourceFiles", "fieldPath", "projections[].name", "projections[].path"];

#[derive(Default)]
pub struct GlobalContext(Vec<Entry>);

struct Entry {
    name: Str,
    place: String,
    data: Value,
    projections: Map,
    is_used: AtomicBool,
}

/// Searches `data` with the expression in a field of `holder`.
fn search(holder: &Document, field: &str, data: &Value) -> Result<Value> {
    let (request, configuration) = (Request::default(), Configuration::default());
    let session = Session::new(Arc::new(NoLookups));
    let host = &Case::new(&request, &configuration, &session);
    let surroundings = Surroundings { host, budget: &Budget::default(), bindings: &[] };
    let found = Expression::compile(holder.value[field].text())
        .and_then(|expression| expression.search(data, surroundings).map(|found| found.into_owned()));
    found.map_err(|cause| holder.error(field, format_args!("{field} cannot be evaluated: {cause}")))
}

/// `field` is the one that holds a projection's expression.
fn project(holder: &Document, field: &str, data: &Value) -> Result<Map> {
    let projected = |projection: &Document| match projection.value["name"].text() {
        "" => Err(projection.error("", "a projection needs a name")),
        _ if projection.value[field].is_zero() => {
            Err(projection.error("", format_args!("a projection needs a {field}")))
        }
        name => Ok((Str::from(name), search(projection, field, data)?)),
    };
    holder.items("projections").iter().map(projected).collect()
}

fn data_of_mock(mock: &Document) -> Result<Value> {
    let given = ["data", "resources", "resourceFiles"].into_iter().filter(|field| !mock.value[*field].is_null());
    let [field] = Vec::from_iter(given)[..] else {
        return Err(mock.error("", "exactly one of data, resources and resourceFiles is required"));
    };
    let objects = match field {
        "data" => vec![mock.part(field, mock.value[field].clone())],
        _ if mock.value[field].as_list().is_none() => {
            return Err(mock.error(field, format_args!("{field} must be a list")));
        }
        "resources" => mock.items(field),
        _ => {
            let folder = mock.path().parent().unwrap_or(Path::new(""));
            let read = |name: &Document| match name.value.text().trim() {
                "" => Err(name.error("", "the path of a file is needed here")),
                name => read_file(&folder.join(name)),
            };
            mock.items(field).iter().map(read).collect::<Result<Vec<_>>>()?.concat()
        }
    };
    if let Some(faulty) = objects.iter().find(|it| it.value.as_map().is_none()) {
        return Err(faulty.error("", "an object is needed here"));
    }
    Ok(if field == "data" { mock.value[field].clone() } else { objects.into_iter().map(|it| it.value).collect() })
}

impl GlobalContext {
    /// With projections, a mock's data is the map of them.
    pub fn add_mock(&mut self, entry: &Document) -> Result<()> {
        let mut mock = entry.clone();
        mock.value = inputs::checked(entry, &MOCK_FIELDS)?;
        let mut data = data_of_mock(&mock)?;
        if !mock.value["fieldPath"].is_zero() {
            data = search(&mock, "fieldPath", &data)?;
        }
        if !mock.value["projections"].is_zero() {
            data = project(&mock, "path", &data)?.into();
        }
        self.add(&mock, mock.value["name"].text().trim(), data.entries().clone(), data)
    }

    /// `data` is what its `spec` leads to.
    pub fn add_entry(&mut self, entry: &Document, data: Value) -> Result<()> {
        let projections = project(&entry.part("spec", entry.value["spec"].clone()), "jmesPath", &data)?;
        self.add(entry, entry.value.name(), projections, data)
    }

    fn add(&mut self, source: &Document, name: &str, projections: Map, data: Value) -> Result<()> {
        if name.is_empty() {
            return Err(source.error("", "a global context entry needs a name"));
        }
        if let Some(first) = self.0.iter().find(|entry| entry.name == name) {
            return Err(source.error("", format_args!("the entry {name} is already given at {}", first.place)));
        }
        let place = source.place().to_string();
        self.0.push(Entry { name: name.into(), place, data, projections, is_used: AtomicBool::new(false) });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all_data(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().map(|entry| &entry.data)
    }

    pub fn get(&self, name: &str, projection: &str) -> Result<Value, LookupError> {
        let entry = self.0.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| LookupError::NotFound(format!("no global context entry is named {name}")))?;
        entry.is_used.store(true, Ordering::Relaxed);
        let found = if projection.is_empty() { Some(&entry.data) } else { entry.projections.get(projection) };
        found.cloned().ok_or_else(|| LookupError::Failed(format!("projection {projection:?} not found in {name}")))
    }

    /// The entries that nothing has read.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let unused = self.0.iter().filter(|entry| !entry.is_used.load(Ordering::Relaxed));
        unused.map(|entry| format!("{}: no policy has read the global context entry {}", entry.place, entry.name))
    }
}
