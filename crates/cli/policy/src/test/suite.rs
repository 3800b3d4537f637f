//! One test file: reads it and what it names, and runs it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use wherry_manifests::{Document, read_objects, read_single};
use wherry_object::{Map, Value};
use wherry_policy_engine::{Configuration, Gvk};
use wherry_terminal::one_line;

use super::expectation::Expectation;
use super::{Row, Selector, checks};
use crate::belongs_to_authz;
use crate::cluster::{CallMocks, Cluster};
use crate::inputs::{self, Values};
use crate::policies::{Policies, Schemas};
use crate::registries::Registries;
use crate::run::{Input, Runner};

const PATH_LISTS: [&str; 7] =
    ["policies", "resources", "jsonPayloads", "targetResources", "paramResources", "exceptions", "clusterResources"];
const PATHS: [&str; 4] = ["jsonPayload", "variables", "userinfo", "context"];

const ENTRY_LISTS: [&str; 4] = ["results", "checks", "apiCallResponses", "globalContextEntries"];

pub struct Suite {
    document: Document,
    expectations: Vec<Expectation>,
}

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

impl Suite {
    pub fn read(mut document: Document, selector: &Selector) -> Result<Suite> {
        let source = &document.value;
        if source.kind() != "Test" || source.api_version().is_empty() || source.get("name").is_some() {
            return Err(document.error(
                "",
                "a test needs `apiVersion: cli.kyverno.io/v1alpha1`, `kind: Test`, and its name under `metadata`",
            ));
        }
        if let Some(field) = ["envoyPayloads", "httpPayloads"].into_iter().find(|field| source.get(field).is_some()) {
            return Err(document.error(field, belongs_to_authz(field)));
        }
        let others = ["apiVersion", "kind", "metadata", "values"];
        document.value = inputs::checked(&document, &[&PATH_LISTS[..], &PATHS, &ENTRY_LISTS, &others].concat())?;
        let given = |field: &&str| !document.value[*field].is_null();
        if let Some(field) =
            PATH_LISTS.into_iter().chain(ENTRY_LISTS).filter(given).find(|it| document.value[*it].as_list().is_none())
        {
            return Err(document.error(field, format_args!("{field} must be a list")));
        }
        if let Some(field) = PATHS.into_iter().filter(given).find(|field| document.value[*field].as_str().is_none()) {
            return Err(document.error(field, format_args!("{field} must be the path of a file")));
        }
        let expectations = document.items("results").into_iter().map(Expectation::read).collect::<Result<Vec<_>>>()?;
        Ok(Suite { expectations: expectations.into_iter().filter_map(|it| it.narrow(selector)).collect(), document })
    }

    pub fn has_work(&self) -> bool {
        !self.expectations.is_empty() || !self.document.value["checks"].is_zero()
    }

    fn folder(&self) -> &Path {
        self.document.path().parent().unwrap_or(Path::new(""))
    }

    fn paths(&self, field: &str) -> Vec<PathBuf> {
        let given = &self.document.value[field];
        let names = given.as_list().unwrap_or(std::slice::from_ref(given)).iter().filter(|name| !name.is_zero());
        let mut seen = HashSet::new();
        names.map(|name| self.folder().join(name.text())).filter(|path| seen.insert(path.clone())).collect()
    }

    pub fn run(&self, schemas: &mut Schemas, registries: &Registries, out: &mut dyn Write) -> Result<Vec<Row>> {
        writeln!(
            out,
            "Loading test {} ( {} ) ...",
            one_line(self.document.value.name()),
            one_line(&self.document.path().to_string_lossy())
        )?;
        let (documents, exceptions) = (read_objects(self.paths("policies"))?, read_objects(self.paths("exceptions"))?);
        let policies = Policies::load(&documents, &exceptions, schemas)?;
        let mut notes = policies.notes.clone();
        if ["values", "variables"].iter().all(|field| !self.document.value[*field].is_null()) {
            notes.push(format!("{}: variables has no effect beside values", self.document.place_of("variables")));
        }
        let mut cluster = self.cluster(registries)?;
        let targets = cluster.kinds.read_resources(self.paths("targetResources"))?;
        let mut resources = cluster.kinds.read_resources(self.paths("resources"))?;
        let mut seen = HashSet::new();
        resources.retain(|it| {
            let (kind, namespace, name) = (Gvk::of(&it.value), it.value.namespace(), it.value.name());
            let is_first = seen.insert((kind.group, kind.kind, namespace.to_owned(), name.to_owned()));
            notes.extend(
                (!is_first).then(|| {
                    format!("{}: found duplicated resource {} {name} {namespace}", it.place(), it.value.kind())
                }),
            );
            is_first
        });
        let payloads = [self.paths("jsonPayloads"), self.paths("jsonPayload")].concat();
        let payloads = payloads.iter().map(|path| read_single(path)).collect::<Result<Vec<_>>>()?;
        writeln!(
            out,
            "  Applying {} to {} with {} ...",
            count(policies.all.len(), "policy", "policies"),
            count(resources.len(), "resource", "resources"),
            count(policies.exception_count(), "exception", "exceptions")
        )?;
        self.add_objects(&mut cluster, &resources, &targets)?;
        let runner = self.runner(&policies, cluster)?;
        // One run for each operation that an expectation names, and one for those that name none.
        let mut runs = HashMap::new();
        let has_checks = !self.document.value["checks"].is_zero();
        for operation in self.expectations.iter().map(|it| it.operation).chain(has_checks.then_some(None)) {
            if let Entry::Vacant(run) = runs.entry(operation) {
                let judged = run.insert(runner.judge_all(&resources, Input::Resource(operation))?);
                judged.extend(runner.judge_all(&targets, Input::Existing)?);
                judged.extend(runner.judge_all(&payloads, Input::Payload)?);
            }
        }
        notes.extend(runner.cluster.notes_on_calls().into_iter().chain(runner.cluster.global_context.notes()));

        writeln!(out, "  Checking results ...")?;
        let mut rows = Vec::new();
        for expectation in &self.expectations {
            rows.extend(expectation.check(&runner, &runs[&expectation.operation], &mut notes)?);
        }
        for check in self.document.items("checks") {
            rows.extend(checks::run(&check, &runs[&None])?);
        }
        notes.iter().try_for_each(|note| writeln!(out, "  warning: {}", one_line(note)))?;
        Ok(rows)
    }

    /// With all that has to be known before resources are read.
    fn cluster(&self, registries: &Registries) -> Result<Cluster> {
        let mut cluster = Cluster::new(registries.clone());
        for path in self.paths("clusterResources") {
            cluster.add_cluster_resources(&path, self.folder())?;
        }
        cluster.calls = CallMocks::read(&self.document.items("apiCallResponses"))?;
        for entry in self.document.items("globalContextEntries") {
            cluster.global_context.add_mock(&entry)?;
        }
        Ok(cluster)
    }

    fn add_objects(&self, cluster: &mut Cluster, resources: &[Document], targets: &[Document]) -> Result<()> {
        let mut paths = self.paths("paramResources");
        for path in self.expectations.iter().flat_map(|it| it.files("cloneSourceResource")) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        let others = cluster.kinds.read_resources(paths)?;
        cluster.objects.splice(..0, targets.iter().chain(&others).map(|it| it.value.clone()));
        cluster.resources.extend(resources.iter().map(|it| it.value.clone()));
        self.paths("context").iter().try_for_each(|path| cluster.add_context(path))
    }

    fn runner<'a>(&self, policies: &'a Policies, cluster: Cluster) -> Result<Runner<'a>> {
        let values = match (&self.document.value["values"], self.paths("variables").first()) {
            (Value::Null, None) => Value::Null,
            (Value::Null, Some(path)) => Values::read(path)?,
            (inline, _) => Values::read_inline(&self.document.part("values", inline.clone()))?,
        };
        let user = self.paths("userinfo").first().map(|path| inputs::read_user(path)).transpose()?.into();
        let configuration = Configuration::default();
        Ok(Runner { policies, cluster: cluster.into(), values: Values::new(values, Map::new()), user, configuration })
    }
}
