use std::sync::{Arc, OnceLock};

use tokio::sync::watch;
use wherry_cluster::{ApiResource, ApiSubresource};
use wherry_object::{GroupResource, Status, Str, format_str};

use wherry_release::Release;
use wherry_schema::GatedFields;

use crate::table::Printer;
use crate::{Action, Computed, Hooks, Kind, Scaling, Stored, Writes};

/// One served version of a resource.
pub struct Resource {
    pub id: GroupResource,
    pub kind: Kind,
    pub list_kind: Str,
    pub singular: Str,
    pub short_names: Vec<Str>,
    pub categories: Vec<Str>,
    pub namespaced: bool,
    /// A warning for every request.
    pub deprecation: Option<String>,
    pub handler: Handler,
    pub subresources: Vec<Subresource>,
    retired: watch::Sender<bool>,
    described: OnceLock<Arc<ApiResource>>,
    gated_fields: OnceLock<GatedFields>,
}

#[derive(Clone)]
pub enum Handler {
    Stored(Stored),
    Action(Arc<dyn Action>),
    Computed(Arc<dyn Computed>),
}

#[derive(Clone)]
pub struct Subresource {
    pub name: &'static str,
    /// What its requests and answers carry.
    pub kind: Kind,
    pub verbs: &'static [&'static str],
    pub handler: SubresourceHandler,
}

#[derive(Clone)]
pub enum SubresourceHandler {
    /// The object itself, written under other rules.
    Part(Arc<dyn Writes>),
    Scale(Arc<dyn Scaling>),
    Action(Arc<dyn Action>),
    /// A stream to a node or a service, such as `exec` or `proxy`.
    Connect,
}

impl Resource {
    pub fn new(plural: impl Into<Str>, kind: Kind, handler: Handler) -> Resource {
        Resource {
            id: GroupResource::new(kind.group(), plural),
            list_kind: format_str!("{}List", kind.name),
            singular: kind.name.to_lowercase().into(),
            short_names: Vec::new(),
            categories: Vec::new(),
            namespaced: false,
            deprecation: None,
            kind,
            handler,
            subresources: Vec::new(),
            retired: watch::Sender::new(false),
            described: OnceLock::new(),
            gated_fields: OnceLock::new(),
        }
    }

    pub fn namespaced(self) -> Resource {
        Resource { namespaced: true, ..self }
    }

    pub fn short_names(self, names: &[&'static str]) -> Resource {
        Resource { short_names: names.iter().copied().map(Str::new_static).collect(), ..self }
    }

    pub fn category(mut self, category: &'static str) -> Resource {
        self.categories.push(Str::new_static(category));
        self
    }

    pub fn with_subresource(mut self, subresource: Subresource) -> Resource {
        self.subresources.push(subresource);
        // Discovery lists a custom kind's status before its scale.
        let is_custom = self.kind.is_custom();
        self.subresources.sort_by_key(|subresource| (is_custom && subresource.name != "status", subresource.name));
        self
    }

    pub fn with_action(self, name: &'static str, kind: Kind, action: impl Action + 'static) -> Resource {
        let handler = SubresourceHandler::Action(Arc::new(action));
        self.with_subresource(Subresource { name, kind, verbs: &["create"], handler })
    }

    pub fn with_connection(self, name: &'static str, kind: Kind, verbs: &'static [&'static str]) -> Resource {
        self.with_subresource(Subresource { name, kind, verbs, handler: SubresourceHandler::Connect })
    }

    pub fn with_hooks(self, hooks: impl Hooks + 'static) -> Resource {
        self.with_storage(|stored| stored.hooks.push(Arc::new(hooks)))
    }

    /// Adjusts where and how objects are stored.
    pub fn with_storage(mut self, adjust: impl FnOnce(&mut Stored)) -> Resource {
        if let Handler::Stored(stored) = &mut self.handler {
            adjust(stored);
        }
        self
    }

    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources.iter().find(|subresource| subresource.name == name)
    }

    pub fn storage(&self) -> Result<&Stored, Status> {
        match &self.handler {
            Handler::Stored(stored) => Ok(stored),
            _ => Err(Status::method_not_supported(&self.id, "storage")),
        }
    }

    pub fn printer(&self) -> Option<&dyn Printer> {
        match &self.handler {
            Handler::Stored(stored) => Some(&*stored.rules),
            Handler::Computed(computed) => Some(&**computed),
            Handler::Action(_) => None,
        }
    }

    pub fn verbs(&self) -> &'static [&'static str] {
        match &self.handler {
            Handler::Action(_) => &["create"],
            Handler::Computed(computed) => computed.verbs(),
            Handler::Stored(stored) if self.kind.is_custom() && stored.rules.traits().deletes_collections => {
                &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"]
            }
            Handler::Stored(stored) if stored.rules.traits().deletes_collections => {
                &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]
            }
            Handler::Stored(_) => &["create", "delete", "get", "list", "patch", "update", "watch"],
        }
    }

    /// The same resource with another kind, to be served beside this one.
    pub(crate) fn with_kind(&self, kind: Kind) -> Resource {
        Resource {
            short_names: self.short_names.clone(),
            categories: self.categories.clone(),
            namespaced: self.namespaced,
            deprecation: self.deprecation.clone(),
            subresources: self.subresources.clone(),
            ..Resource::new(self.id.resource.clone(), kind, self.handler.clone())
        }
    }

    /// `release` must be the server's.
    pub fn gated_fields(&self, release: Release) -> &GatedFields {
        self.gated_fields.get_or_init(|| match self.kind.is_custom() {
            true => GatedFields::default(),
            false => GatedFields::of(&self.kind.schema, release),
        })
    }

    /// As controllers know it.
    pub fn described(&self) -> &Arc<ApiResource> {
        self.described.get_or_init(|| {
            let describe = |subresource: &Subresource| ApiSubresource {
                name: Str::new_static(subresource.name),
                api_version: subresource.kind.api_version.clone(),
                kind: subresource.kind.name.clone(),
                schema: Some(subresource.kind.schema.clone()),
            };
            let storage = self.storage().ok();
            let stored_version = storage.and_then(|storage| storage.api_version.as_ref());
            Arc::new(ApiResource {
                name: format_str!("{}", self.id),
                api_version: self.kind.api_version.clone(),
                kind: self.kind.name.clone(),
                namespaced: self.namespaced,
                stored_as: storage.map(|storage| storage.durable().name().clone()),
                is_storage_version: stored_version.is_none_or(|version| *version == self.kind.api_version),
                subresources: self.subresources.iter().map(describe).collect(),
                schema: Some(self.kind.schema.clone()),
            })
        })
    }

    pub(crate) fn retire(&self) {
        self.retired.send_replace(true);
    }

    /// Completes once the catalog has dropped or replaced this resource, which ends its watches.
    pub async fn retirement(&self) {
        let _ = self.retired.subscribe().wait_for(|retired| *retired).await;
    }
}
