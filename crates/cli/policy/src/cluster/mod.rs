//! Answers look-ups from the objects in files, and from mocks. No call leaves the process but to a registry.

mod calls;
mod global;

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
pub use calls::CallMocks;
use global::GlobalContext;
use wherry_manifests::{Document, Secrets};
use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value, value};
use wherry_policy_engine::{ApiPath, Gvk, Gvr, HttpCall, LookupError, Lookups, Method, Query, wildcard};
use wherry_policy_pipeline::Parameters;

use crate::inputs;
use crate::kinds::Kinds;
use crate::registries::Registries;

/// The places in [`Cluster::all`] of the objects at each address.
type Index = HashMap<[Str; 4], Vec<usize>>;

pub struct Cluster {
    pub kinds: Kinds,
    /// Of two with one name the first counts.
    pub objects: Vec<Value>,
    /// The objects that are being judged. They come after `objects`, and CEL finds them only in a whole cluster.
    pub resources: Vec<Value>,
    /// Those among the objects that are being judged, by name.
    pub namespaces: HashMap<String, Value>,
    pub calls: CallMocks,
    pub global_context: GlobalContext,
    /// Whether the `apiCall` entries of classic policies are answered from the objects.
    pub serves_paths: bool,
    /// Whether a ClusterResource file describes it. Only then are `configMap` entries loaded.
    is_whole: bool,
    /// Made by the first look-up, after which no object is added.
    index: OnceLock<Index>,
    images: Vec<Value>,
    registries: Registries,
}

impl Cluster {
    pub fn new(registries: Registries) -> Cluster {
        Cluster {
            kinds: Kinds::default(),
            objects: Vec::new(),
            resources: Vec::new(),
            namespaces: HashMap::new(),
            calls: CallMocks::default(),
            global_context: GlobalContext::default(),
            serves_paths: false,
            is_whole: false,
            index: OnceLock::new(),
            images: Vec::new(),
            registries,
        }
    }

    /// Adds a Context file, which is for CEL policies.
    pub fn add_context(&mut self, path: &Path) -> Result<()> {
        let spec = &inputs::read(path, "Context", &["spec.resources", "spec.images"])?.value["spec"];
        self.objects.splice(..0, spec["resources"].items().iter().cloned());
        self.images.extend_from_slice(spec["images"].items());
        Ok(())
    }

    /// Adds a ClusterResource file. The paths in it start at `folder`.
    pub fn add_cluster_resources(&mut self, path: &Path, folder: &Path) -> Result<()> {
        let spec = &inputs::read(path, "ClusterResource", &["spec.crds", "spec.resources"])?.value["spec"];
        for name in spec["crds"].items() {
            self.objects.extend(self.kinds.read_definitions(&folder.join(name.text()))?);
        }
        self.add_whole(spec["resources"].items().to_vec());
        Ok(())
    }

    /// Adds all the objects that a cluster has, as far as policies ask for them.
    pub fn add_whole(&mut self, objects: Vec<Value>) {
        self.objects.extend(objects);
        self.serves_paths = true;
        self.is_whole = true;
    }

    /// Fills a GlobalContextEntry from the objects that are here by now.
    pub fn add_global_context_entry(&mut self, entry: &Document) -> Result<()> {
        let (followed, call) = (&entry.value["spec"]["kubernetesResource"], &entry.value["spec"]["apiCall"]);
        let data = match Query::from_api_call(call) {
            _ if !followed.is_null() => {
                let [group, version, resource, namespace] =
                    ["group", "version", "resource", "namespace"].map(|field| followed[field].text());
                let api_version = format!("{group}/{version}");
                self.find(true, [api_version.trim_start_matches('/'), resource, namespace, ""]).collect()
            }
            Query::Path { method: Method::Get, path, .. } if !path.is_empty() => {
                self.follow_path(&path).map_err(|cause| entry.error("spec.apiCall", cause))?
            }
            _ => {
                return Err(
                    entry.error("spec", "only a kubernetesResource or a GET of a urlPath can be read from files")
                );
            }
        };
        self.global_context.add_entry(entry, data)
    }

    /// Those that a look-up may bring into a message.
    pub fn secrets(&self) -> Secrets {
        Secrets::of(self.all().chain(self.global_context.all_data()).chain(self.calls.bodies()))
    }

    fn all(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().chain(&self.resources)
    }

    /// `address` is an API version, a resource, a namespace and a name. The last two may be empty for all.
    fn find(&self, sees_resources: bool, address: [&str; 4]) -> impl Iterator<Item = &Value> {
        let places = self.index.get_or_init(|| self.build_index()).get(&address.map(Str::from));
        let object_at = move |at: &usize| match at.checked_sub(self.objects.len()) {
            None => self.objects.get(*at),
            Some(at) => self.resources.get(at).filter(|_| sees_resources),
        };
        places.into_iter().flatten().filter_map(object_at)
    }

    fn build_index(&self) -> Index {
        let mut index = Index::new();
        for (at, object) in self.all().enumerate() {
            let resource = self.kinds.resource_of(&Gvk::of(object)).0.resource;
            let (namespace, name) = (object.namespace(), object.name());
            for (namespace, name) in [("", ""), (namespace, ""), ("", name), (namespace, name)] {
                let places =
                    index.entry([object.api_version(), &resource, namespace, name].map(Str::from)).or_default();
                if places.last() != Some(&at) {
                    places.push(at);
                }
            }
        }
        index
    }

    /// A Namespace among the resources, or one that a ClusterResource file describes, or null.
    pub fn namespace(&self, name: &str) -> Value {
        if let Some(namespace) = self.namespaces.get(name) {
            return namespace.clone();
        }
        let is_wanted = self.is_whole && !name.is_empty();
        is_wanted.then(|| self.find(true, ["v1", "namespaces", "", name]).next()).flatten().into()
    }

    /// About mocks and calls that have missed each other.
    pub fn notes_on_calls(&self) -> Vec<String> {
        let notes = self.calls.notes();
        let secrets = if notes.is_empty() { Secrets::None } else { self.secrets() };
        notes.iter().map(|note| secrets.hide(note)).collect()
    }

    /// The answer of a mock, or else of the objects.
    fn call(&self, call: &HttpCall) -> Result<Value, LookupError> {
        match self.calls.find(call.method, &call.url) {
            Some(mock) => mock.answer(call).map_err(LookupError::Failed),
            None if self.serves_paths && call.method == Method::Get && call.url.starts_with('/') => {
                self.follow_path(&call.url)
            }
            None => {
                self.calls.note_unanswered(call.method, &call.url);
                Err(LookupError::Unavailable)
            }
        }
    }

    fn follow_path(&self, text: &str) -> Result<Value, LookupError> {
        let Some(path) = ApiPath::parse(text).filter(|path| path.subresource.is_empty()) else {
            return Err(LookupError::NotFound(format!("{text} names no object or list in the given files")));
        };
        let objects = self.find(true, [&path.api_version, &path.resource, &path.namespace, &path.name]);
        if !path.name.is_empty() {
            return get(objects, &path.resource, &path.name);
        }
        let selector = LabelSelector::parse(&path.parameter("labelSelector")).map_err(failed)?;
        Ok(list(objects, &path.api_version, &selector))
    }
}

impl Parameters for Cluster {
    fn is_namespaced(&self, kind: &Gvk) -> Result<bool, String> {
        Ok(self.kinds.resource_of(kind).1)
    }

    fn candidates(&self, kind: &Gvk, namespace: &str, _: &str) -> Vec<Value> {
        let is_candidate =
            |it: &&Value| it.kind() == kind.kind && (namespace.is_empty() || it.namespace() == namespace);
        let resources = self.resources.iter().take_while(|_| self.is_whole);
        self.objects.iter().chain(resources).filter(is_candidate).cloned().collect()
    }
}

fn get<'a>(mut objects: impl Iterator<Item = &'a Value>, resource: &str, name: &str) -> Result<Value, LookupError> {
    let found = objects.find(|object| object.name() == name);
    found.cloned().ok_or_else(|| LookupError::NotFound(format!("{resource} {name:?} not found")))
}

fn list<'a>(objects: impl Iterator<Item = &'a Value>, api_version: &str, selector: &LabelSelector) -> Value {
    let items: Value = objects.filter(|it| selector.matches(it.labels())).collect();
    value!({"apiVersion": api_version, "kind": format!("{}List", items[0].kind()), "metadata": {}, "items": items})
}

fn failed(cause: impl ToString) -> LookupError {
    LookupError::Failed(cause.to_string())
}

#[async_trait::async_trait]
impl Lookups for Cluster {
    async fn answer(&self, query: &Query, policy_namespace: &str) -> Result<Value, LookupError> {
        match query {
            Query::Get { api_version, resource, namespace, name } => {
                get(self.find(self.is_whole, [api_version, resource, namespace, name]), resource, name)
            }
            Query::List { api_version, resource, namespace, labels } => {
                let objects = self.find(self.is_whole, [api_version, resource, namespace, ""]);
                Ok(list(objects, api_version, &LabelSelector::from_labels(labels)))
            }
            Query::Path { method, path, .. } => {
                self.call(&HttpCall { method: *method, url: path.clone(), ..HttpCall::default() })
            }
            Query::Http(call) => self.call(call),
            Query::GlobalContext { name, projection } => self.global_context.get(name, projection),
            Query::Resource { api_version, kind } => {
                let (Gvr { group, version, resource }, is_namespaced) =
                    self.kinds.resource_of(&Gvk::new(api_version, kind));
                Ok(value!({"group": group, "version": version, "resource": resource, "namespaced": is_namespaced}))
            }
            Query::Objects { kind, namespace, name, selector } => {
                let selector =
                    selector.as_map().map(|_| LabelSelector::from_value(selector)).transpose().map_err(failed)?;
                let is_named = |pattern: &str, text| pattern.is_empty() || wildcard::matches(pattern, text);
                let mut seen = std::collections::HashSet::new();
                let found = self.all().filter(|object| {
                    kind.matches_kind(&Gvk::of(object))
                        && is_named(namespace, object.namespace())
                        && is_named(name, object.name())
                        && selector.as_ref().is_none_or(|selector| selector.matches(object.labels()))
                        && seen.insert((object.kind(), object.namespace(), object.name()))
                });
                Ok(found
                    .map(|object| {
                        let (Gvr { group, version, resource }, _) = self.kinds.resource_of(&Gvk::of(object));
                        value!({"group": group, "version": version, "resource": resource, "subresource": &kind.subresource, "object": object})
                    })
                    .collect())
            }
            Query::Image(asked) => match self.images.iter().find(|image| image["image"] == &*asked.reference) {
                Some(known) if asked.check.is_null() => Ok(known.clone()),
                _ if asked.check.is_null() && !self.registries.serves_metadata => Err(LookupError::Unavailable),
                _ => self.registries.answer(asked, self, policy_namespace).await,
            },
            _ => Err(LookupError::Unavailable),
        }
    }

    fn can_answer(&self, sort: &Query) -> bool {
        match sort {
            Query::Get { .. } => self.is_whole,
            Query::Path { .. } | Query::Http(_) => self.serves_paths || !self.calls.is_empty(),
            Query::GlobalContext { .. } => !self.global_context.is_empty(),
            Query::Image(_) => self.registries.serves_metadata,
            _ => false,
        }
    }
}
