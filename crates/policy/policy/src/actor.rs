//! The one way in which rules use the API.
//!
//! Invariant: a request passes authorization as one of Kyverno's identities. That of a namespaced policy also stays in
//! its namespace and passes as its author; a write is first tried as a dry run of the author's, admission included,
//! where the engine may act as the author.

use std::sync::Arc;

use wherry_cache::{Item, Key};
use wherry_cluster::{ApiResource, Caller, Client, Cluster, ListOptions, PatchType, WriteRequest};
use wherry_object::{Status, Value};

use crate::author::{self, Author};
use crate::identity::Identity;

/// An API version, and a plural with its subresource, as rules name them.
pub(crate) type Path<'a> = (&'a str, &'a str);

fn subresource_of((_, below): Path<'_>) -> &str {
    below.split_once('/').map_or("", |(_, subresource)| subresource)
}

#[derive(Clone)]
pub(crate) struct Actor<'a> {
    pub account: Client<'a>,
    author: Option<Arc<Author>>,
}

impl<'a> Actor<'a> {
    pub fn new(cluster: &'a dyn Cluster, identity: Identity, author: Option<&Arc<Author>>) -> Actor<'a> {
        let mut account = identity.client(cluster);
        account.caller.origin.author = author.map(|author| author.user_info());
        Actor { account, author: author.cloned() }
    }

    pub fn cluster(&self) -> &'a dyn Cluster {
        self.account.cluster
    }

    pub fn author(&self) -> Option<&Arc<Author>> {
        self.author.as_ref()
    }

    pub fn resource(&self, (api_version, below): Path<'_>) -> Result<Arc<ApiResource>, Status> {
        let plural = below.split_once('/').map_or(below, |(plural, _)| plural);
        self.cluster().discovery().find(api_version, plural).cloned().ok_or_else(Status::no_such_path)
    }

    /// Returns the resource, unless the author may not do this.
    async fn confine(
        &self,
        verb: &str,
        path: Path<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Arc<ApiResource>, Status> {
        let resource = self.resource(path)?;
        let Some(author) = &self.author else { return Ok(resource) };
        let home = &author.namespace;
        // Whoever may view a namespace may get its object.
        let is_home = verb == "get" && path == ("v1", "namespaces") && *home == name;
        if !resource.namespaced && !is_home {
            return Err(Status::forbidden(&resource.id(), "", "a namespaced policy may use only namespaced resources"));
        }
        if resource.namespaced && *home != namespace {
            let cause = format_args!("the policy may use only the namespace {home}");
            return Err(Status::forbidden(&resource.id(), "", cause));
        }
        let subresource = subresource_of(path);
        if verb == "get" && !subresource.is_empty() {
            // A subresource may answer with the whole object.
            author.may(self.cluster(), verb, &resource, ["", name]).await?;
        }
        author.may(self.cluster(), verb, &resource, [subresource, name]).await?;
        Ok(resource)
    }

    async fn write(&self, verb: &str, path: Path<'_>, object: &Value, request: WriteRequest) -> Result<Value, Status> {
        let subresource = subresource_of(path);
        let name = if verb == "create" && subresource.is_empty() { "" } else { object.name() };
        let resource = self.confine(verb, path, object.namespace(), name).await?;
        let endpoint = resource.at(subresource);
        if let Some(author) = &self.author {
            if let Some(user) = author.user.as_ref().filter(|_| self.cluster().may_act_as_anyone()) {
                let rehearsal = Caller { user, dry_run: true, ..self.account.caller.clone() };
                self.cluster().write(&rehearsal, endpoint, request.clone()).await.map_err(author::as_authors)?;
            } else if verb != "delete" {
                author.may_grant(self.cluster(), &resource, object).await?;
            }
        }
        self.account.write(endpoint, request).await
    }

    pub async fn get(&self, path: Path<'_>, namespace: &str, name: &str) -> Result<Value, Status> {
        let resource = self.confine("get", path, namespace, name).await?;
        self.account.get(resource.at(subresource_of(path)), namespace, name).await
    }

    pub async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        let resource = self.confine("list", path, namespace, "").await?;
        self.account.list(&resource, namespace, options).await
    }

    pub async fn create(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        self.write("create", path, &object, WriteRequest::Create(object.clone())).await
    }

    pub async fn update(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        self.write("update", path, &object, WriteRequest::Update(object.clone())).await
    }

    pub async fn apply(&self, path: Path<'_>, object: &Value) -> Result<Value, Status> {
        let request = WriteRequest::Patch { key: Key::of(object), patch_type: PatchType::Apply, patch: object.clone() };
        self.write("patch", path, object, request).await
    }

    /// `options` are `DeleteOptions`.
    pub async fn delete(&self, path: Path<'_>, object: &Value, options: Value) -> Result<(), Status> {
        self.write("delete", path, object, WriteRequest::Delete { key: Key::of(object), options }).await.map(drop)
    }
}
