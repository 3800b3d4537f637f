//! The one way in which rules use the API.
//!
//! Invariant: a request passes authorization as one of Kyverno's identities. That of a namespaced policy also stays in
//! its namespace and passes as its author; a write is first tried as a dry run of the author's, admission included.

use std::sync::Arc;

use wherry_object::{Status, Value};
use wherry_registry::options::{DeleteOptions, ListOptions};
use wherry_registry::{Client, Item, Patch, PatchType, Registry, Resource};

use crate::author::{self, Author, ON_BEHALF_OF};
use crate::identity::Identity;

/// Marks the requests that look-ups make.
pub(crate) const IS_LOOKUP: &str = "policy look-up";

/// An API version, and a plural with its subresource.
pub(crate) type Path<'a> = (&'a str, &'a str);

pub(crate) struct Actor<'a> {
    pub account: Client<'a>,
    author: Option<Arc<Author>>,
}

impl<'a> Actor<'a> {
    pub fn new(registry: &'a Registry, identity: Identity, author: Option<&Arc<Author>>) -> Actor<'a> {
        let account = identity.client(registry);
        if let Some(author) = author {
            account.notes.keep(ON_BEHALF_OF.into(), author.clone());
        }
        Actor { account, author: author.cloned() }
    }

    pub fn registry(&self) -> &'a Registry {
        self.account.registry()
    }

    pub fn author(&self) -> Option<&Arc<Author>> {
        self.author.as_ref()
    }

    pub fn resource(&self, (api_version, plural): Path<'_>) -> Result<Arc<Resource>, Status> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let found = self.registry().catalog.find(group, version, plural.split('/').next().unwrap_or(plural));
        found.ok_or_else(Status::no_such_path)
    }

    async fn confine(&self, verb: &str, path: Path<'_>, namespace: &str, name: &str) -> Result<(), Status> {
        let Some(author) = &self.author else { return Ok(()) };
        let resource = self.resource(path)?;
        let home = &author.namespace;
        // Whoever may view a namespace may get its object.
        let is_home = verb == "get" && path == ("v1", "namespaces") && *home == name;
        if !resource.namespaced && !is_home {
            return Err(Status::forbidden(&resource.id, "", "a namespaced policy may use only namespaced resources"));
        }
        if resource.namespaced && *home != namespace {
            return Err(Status::forbidden(
                &resource.id,
                "",
                format_args!("the policy may use only the namespace {home}"),
            ));
        }
        let subresource = path.1.split_once('/').map_or("", |(_, subresource)| subresource);
        if verb == "get" && !subresource.is_empty() {
            // In process, a subresource answers with the whole object.
            author.may(self.registry(), verb, &resource, ["", name]).await?;
        }
        author.may(self.registry(), verb, &resource, [subresource, name]).await
    }

    /// The client for the author's dry run of a write, if there is an author.
    async fn rehearsal(&self, verb: &str, path: Path<'_>, object: &Value) -> Result<Option<Client<'_>>, Status> {
        let Some(author) = &self.author else { return Ok(None) };
        let name = if verb == "create" && !path.1.contains('/') { "" } else { object.name() };
        self.confine(verb, path, object.namespace(), name).await?;
        let Some(user) = &author.user else {
            if verb != "delete" {
                author.may_grant(self.registry(), &*self.resource(path)?, object).await?;
            }
            return Ok(None);
        };
        let mut client = Client::new(self.registry(), user, "");
        client.options = self.account.options.clone();
        client.options.dry_run = true;
        client.notes.keep(ON_BEHALF_OF.into(), author.clone());
        if self.account.notes.kept::<()>(IS_LOOKUP).is_some() {
            client.notes.keep(IS_LOOKUP.into(), ());
        }
        Ok(Some(client))
    }

    pub async fn get(&self, path: Path<'_>, namespace: &str, name: &str) -> Result<Value, Status> {
        self.confine("get", path, namespace, name).await?;
        self.account.get(path, namespace, name).await
    }

    pub async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        self.confine("list", path, namespace, "").await?;
        self.account.list(path, namespace, options).await
    }

    pub async fn create(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        if let Some(client) = self.rehearsal("create", path, &object).await? {
            client.create(path, object.clone()).await.map_err(author::as_authors)?;
        }
        self.account.create(path, object).await
    }

    pub async fn update(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        if let Some(client) = self.rehearsal("update", path, &object).await? {
            client.update(path, object.clone()).await.map_err(author::as_authors)?;
        }
        self.account.update(path, object).await
    }

    pub async fn apply(&self, path: Path<'_>, object: &Value) -> Result<Value, Status> {
        let patch = Patch::new(PatchType::Apply, object.clone());
        if let Some(client) = self.rehearsal("patch", path, object).await? {
            client.patch(path, object.namespace(), object.name(), &patch).await.map_err(author::as_authors)?;
        }
        self.account.patch(path, object.namespace(), object.name(), &patch).await
    }

    pub async fn delete(&self, path: Path<'_>, object: &Value, options: &DeleteOptions) -> Result<(), Status> {
        if let Some(client) = self.rehearsal("delete", path, object).await? {
            client.delete(path, object.namespace(), object.name(), options).await.map_err(author::as_authors)?;
        }
        self.account.delete(path, object.namespace(), object.name(), options).await
    }
}
