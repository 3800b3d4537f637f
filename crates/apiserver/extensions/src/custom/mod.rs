//! The resources that one definition stands for.

mod columns;
mod conversion;
mod json_path;
mod rules;
mod scale;

use std::sync::{Arc, LazyLock, OnceLock};

use async_trait::async_trait;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use wherry_cel::Env;
use wherry_object::{Status, Str, Value, format_str};
use wherry_registry::{Call, Claim, Closed, Form, Handler, Hooks, Kind, Parent, Resource, Stored, maturity};
use wherry_schema::{DecodeError, Link, Numbers, Schema};
use wherry_store::{Object, Revision, Store};
use wherry_views::View;
use wherry_views::apiextensions_v1::{CustomResourceDefinition as Crd, CustomResourceDefinitionVersion};

pub(crate) use self::conversion::has_usable_bundle;
use self::conversion::{Conversion, Family};
use self::rules::{CustomRules, StatusWrites};
use wherry_structural::Node;

/// Gives the `openAPIV3Schema` of a definition's version, by its index, when it is first needed.
pub(crate) type Schemas = Arc<dyn Fn(usize) -> Value + Send + Sync>;

/// Where a definition comes from.
pub(crate) struct Origin {
    pub schemas: Schemas,
    /// Objects written before this were pruned and defaulted by an earlier schema.
    pub revision: Revision,
    /// Absent for one that is built in.
    pub stored: Option<Arc<Object>>,
}

impl Origin {
    /// Keeps only the stored bytes, and parses them again for a schema.
    pub fn stored(definition: &Arc<Object>) -> Origin {
        let stored = Some(Arc::clone(definition));
        let revision = definition.revision();
        let definition = Arc::clone(definition);
        let schema =
            move |index: usize| definition.parse()["spec"]["versions"][index]["schema"]["openAPIV3Schema"].clone();
        Origin { schemas: Arc::new(schema), revision, stored }
    }
}

/// One version of a definition.
pub(crate) struct Version {
    api_version: Str,
    schemas: Schemas,
    selectable_fields: Value,
    index: usize,
    node: OnceLock<Node>,
}

impl Version {
    fn node(&self) -> &Node {
        self.node.get_or_init(|| Node::root(&(self.schemas)(self.index), &|_| Env::for_stored_expressions()))
    }

    fn schema(self: &Arc<Self>) -> Link {
        let version = Arc::clone(self);
        Link::Deferred(Arc::new(LazyLock::new(Box::new(move || version.node().to_schema()))))
    }
}

impl Form for Version {
    fn decode(&self, _: &Schema, object: &mut Value, _: Numbers) -> Result<Vec<String>, DecodeError> {
        self.node().prune(object)
    }

    fn decode_applied(&self, _: &Schema, object: &mut Value) -> Result<(), DecodeError> {
        self.node().prune_keeping_nulls(object)
    }

    fn apply_defaults(&self, object: &mut Value) {
        self.node().apply_defaults(object);
    }

    /// Does now what a read would do, so that the stored bytes can go out as they are.
    fn settle(&self, _: &Schema, object: &mut Value) -> Result<(), DecodeError> {
        self.node().prune(object)?;
        self.node().apply_defaults(object);
        Ok(())
    }

    fn custom_schema(&self) -> Option<Value> {
        let mut schema = (self.schemas)(self.index);
        let field = |it: &Value| wherry_object::value!({"fieldPath": it["jsonPath"].text().trim_start_matches('.')});
        if let Some(fields) = self.selectable_fields.as_list() {
            schema.set("x-kubernetes-selectable-fields", fields.iter().map(field).collect::<Value>());
        }
        Some(schema)
    }
}

/// Open until a definition's instances are being deleted. A create holds it, so none can slip in behind.
#[derive(Clone, Default)]
pub(crate) struct Gate {
    is_closed: Arc<RwLock<bool>>,
}

impl Gate {
    pub async fn close(&self) {
        *self.is_closed.write().await = true;
    }
}

/// Keeps the gate from closing until one create is over.
struct CreateGuard {
    _held: OwnedRwLockReadGuard<bool>,
}

#[async_trait]
impl Claim for CreateGuard {
    async fn finish(self: Box<Self>, _: bool) {}
}

#[async_trait]
impl Hooks for Gate {
    async fn before_write(
        &self,
        call: &Call<'_>,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if old.is_some() {
            return Ok(None);
        }
        match Arc::clone(&self.is_closed).read_owned().await {
            is_closed if *is_closed => Err(refuse_create(call, object.name(), Closed::Terminating)),
            _held => Ok(Some(Box::new(CreateGuard { _held }))),
        }
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

fn refuse_create(call: &Call<'_>, name: &str, closed: Closed) -> Status {
    const TERMINATING: &str = "create not allowed while custom resource definition is terminating";
    match closed {
        Closed::Terminating => Status::forbidden(&call.resource.id, name, TERMINATING),
        Closed::Gone => Status::no_such_path(),
    }
}

/// A resource for each version that `is_wanted`.
pub(crate) fn resources(
    store: &Store,
    origin: &Origin,
    definition: Crd<'_>,
    gate: &Gate,
    is_wanted: fn(CustomResourceDefinitionVersion<'_>) -> bool,
) -> Vec<Resource> {
    let spec = definition.spec();
    let names = definition.status().accepted_names();
    let version = |(index, written): (usize, CustomResourceDefinitionVersion<'_>)| {
        let api_version = format_str!("{}/{}", spec.group(), written.name());
        let schemas = Arc::clone(&origin.schemas);
        let selectable_fields = written.selectable_fields().raw().clone();
        let version = Arc::new(Version { api_version, schemas, selectable_fields, index, node: OnceLock::new() });
        (version.schema(), version)
    };
    let family = Arc::new(Family::new(
        store,
        definition,
        origin.revision,
        spec.versions().iter().enumerate().map(version).collect(),
    ));
    let definitions = store.collection("customresourcedefinitions.apiextensions.k8s.io");
    let parent = origin.stored.clone().map(|stored| Arc::new(Parent::new(definitions, stored, refuse_create)));
    let resource = |(index, written): (usize, CustomResourceDefinitionVersion<'_>)| {
        let (schema, version) = family.versions[index].clone();
        let rules = Arc::new(CustomRules::new(Arc::clone(&version), written));
        let stored = Stored {
            api_version: Some(family.stored().1.api_version.clone()),
            converter: Some(Arc::new(Conversion::new(Arc::clone(&family), index))),
            definition: parent.clone(),
            hooks: vec![Arc::new(gate.clone())],
            ..Stored::new(store.collection(definition.raw().name()), rules.clone())
        };
        let kind =
            Kind { api_version: version.api_version.clone(), name: names.kind().get().into(), schema, form: version };
        let mut resource = Resource::new(spec.names().plural().get(), kind, Handler::Stored(stored));
        resource.namespaced = spec.scope() == "Namespaced";
        (resource.list_kind, resource.singular) = (names.list_kind().get().into(), names.singular().get().into());
        resource.short_names = names.short_names().texts().map(Str::new).collect();
        resource.categories = names.categories().texts().map(Str::new).collect();
        resource.deprecation = deprecation(definition, written);
        if let Some(paths) = rules.scale.clone() {
            resource = resource.with_scale(paths);
        }
        if rules.has_status {
            resource.with_writes("status", &["get", "patch", "update"], Arc::new(StatusWrites(rules)))
        } else {
            resource
        }
    };
    spec.versions().iter().enumerate().filter(|(_, version)| is_wanted(*version)).map(resource).collect()
}

fn deprecation(definition: Crd<'_>, version: CustomResourceDefinitionVersion<'_>) -> Option<String> {
    if !version.deprecated().get() {
        return None;
    }
    let spec = definition.spec();
    let title = |version: &str| format!("{}/{version} {}", spec.group(), spec.names().kind());
    let usable = spec
        .versions()
        .iter()
        .filter(|other| other.served().get() && !other.deprecated().get())
        .map(|other| other.name().get());
    let successor =
        usable.max_by_key(|name| maturity(name)).filter(|name| maturity(name) > maturity(version.name().get()));
    let advice = successor.map(|name| format!("; use {}", title(name))).unwrap_or_default();
    let usual = || format!("{} is deprecated{advice}", title(version.name().get()));
    Some(version.deprecation_warning().opt().map_or_else(usual, String::from))
}
