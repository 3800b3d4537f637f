use std::sync::Arc;

use wherry_auth::User;
use wherry_budget::{Budget, Tenant};
use wherry_object::{Status, Str, Value};
use wherry_schema::Numbers;

use crate::options::{DeleteOptions, ListOptions, WriteOptions};
use crate::{Answer, Call, Item, Notes, Patch, Registry, Resource};

/// The server's own way into the API. Its requests pass authorization and admission like anyone's.
///
/// A resource is named by its path, as in `("v1", "namespaces/finalize")` or `("apps/v1", "deployments")`.
pub struct Client<'a> {
    registry: &'a Registry,
    user: &'a User,
    pub options: WriteOptions,
    pub notes: Notes,
    admits: bool,
}

type Path<'a> = (&'a str, &'a str);

/// A write that is no part of a request has a budget of its own.
async fn charged<T>(call: &Call<'_>, write: Answer<'_, T>) -> Result<T, Status> {
    if wherry_budget::is_limited() {
        return write.await;
    }
    let budget = Budget::new(Tenant::new(&call.user.name, call.namespace));
    budget.run(write).await.map_err(|error| budget.exhausted().map_or(error, Status::from))
}

impl<'a> Client<'a> {
    pub fn new(registry: &'a Registry, user: &'a User, manager: &str) -> Client<'a> {
        let options = WriteOptions { manager: manager.into(), ..WriteOptions::default() };
        Client { registry, user, options, notes: Notes::default(), admits: true }
    }

    /// For start-up, which must not wait on a webhook or a policy.
    pub fn without_admission(self) -> Client<'a> {
        Client { admits: false, ..self }
    }

    pub fn user(&self) -> &'a User {
        self.user
    }

    pub fn registry(&self) -> &'a Registry {
        self.registry
    }

    pub async fn get(&self, path: Path<'_>, namespace: &str, name: &str) -> Result<Value, Status> {
        let resource = self.resource(path)?;
        Ok(self.call("get", &resource, path, namespace, name).await?.get(None).await?.to_value())
    }

    pub async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        let resource = self.resource(path)?;
        let listing = self.call("list", &resource, path, namespace, "").await?.list(options).await?;
        listing.items.present_all(&resource).await
    }

    /// A subresource is created under the name that its object has.
    pub async fn create(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        let (resource, namespace) = (self.resource(path)?, Str::new(object.namespace()));
        let name = Str::new(if path.1.contains('/') { object.name() } else { "" });
        let call = self.call("create", &resource, path, &namespace, &name).await?;
        Ok(charged(&call, call.create(call.accept(object, Numbers::Lenient)?)).await?.item.to_value())
    }

    pub async fn update(&self, path: Path<'_>, object: Value) -> Result<Value, Status> {
        let (resource, namespace, name) = (self.resource(path)?, Str::new(object.namespace()), Str::new(object.name()));
        let call = self.call("update", &resource, path, &namespace, &name).await?;
        Ok(charged(&call, call.update(call.accept(object, Numbers::Lenient)?)).await?.item.to_value())
    }

    pub async fn patch(&self, path: Path<'_>, namespace: &str, name: &str, patch: &Patch) -> Result<Value, Status> {
        let resource = self.resource(path)?;
        let call = self.call("patch", &resource, path, namespace, name).await?;
        Ok(charged(&call, call.patch(patch)).await?.item.to_value())
    }

    pub async fn delete(
        &self,
        path: Path<'_>,
        namespace: &str,
        name: &str,
        options: &DeleteOptions,
    ) -> Result<(), Status> {
        let resource = self.resource(path)?;
        let call = self.call("delete", &resource, path, namespace, name).await?;
        charged(&call, call.delete(options)).await.map(drop)
    }

    pub async fn delete_collection(
        &self,
        path: Path<'_>,
        namespace: &str,
        options: &DeleteOptions,
    ) -> Result<(), Status> {
        let resource = self.resource(path)?;
        let call = self.call("deletecollection", &resource, path, namespace, "").await?;
        charged(&call, call.delete_collection(options, &ListOptions::default())).await.map(drop)
    }

    fn resource(&self, (api_version, plural): Path<'_>) -> Result<Arc<Resource>, Status> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.registry
            .catalog
            .find(group, version, plural.split('/').next().unwrap_or(plural))
            .ok_or_else(Status::no_such_path)
    }

    async fn call<'c>(
        &'c self,
        verb: &'c str,
        resource: &'c Resource,
        path: Path<'_>,
        namespace: &'c str,
        name: &'c str,
    ) -> Result<Call<'c>, Status> {
        let subresource =
            path.1.split_once('/').map(|(_, name)| resource.subresource(name).ok_or_else(Status::no_such_path));
        let call = Call {
            registry: self.registry,
            resource,
            subresource: subresource.transpose()?,
            namespace: if resource.namespaced { namespace } else { "" },
            name,
            user: self.user,
            options: &self.options,
            notes: &self.notes,
            admits: self.admits,
        };
        if !call.subresource.map_or(resource.verbs(), |subresource| subresource.verbs).contains(&verb) {
            return Err(Status::method_not_supported(&resource.id, verb));
        }
        call.authorize(&call.attributes(verb)).await?;
        Ok(call)
    }
}
