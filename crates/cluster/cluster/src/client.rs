use wherry_access::User;
use wherry_cache::{Item, Key};
use wherry_object::{Status, Value};

use crate::{ApiResource, Caller, Cluster, Endpoint, ListOptions, Origin, PatchType, WriteRequest};

/// Makes requests as one user.
#[derive(Clone)]
pub struct Client<'a> {
    pub cluster: &'a dyn Cluster,
    pub caller: Caller<'a>,
}

impl<'a> Client<'a> {
    pub fn new(cluster: &'a dyn Cluster, user: &'a User, field_manager: &str) -> Client<'a> {
        let caller = Caller {
            user,
            field_manager: field_manager.into(),
            dry_run: false,
            force: false,
            origin: Origin::default(),
        };
        Client { cluster, caller }
    }

    /// From the cache, and so without authorization.
    pub fn cached(&self, resource: &ApiResource, key: &Key) -> Option<Value> {
        self.cluster.cache(resource).get(&key.namespace, &key.name).map(|object| object.parse())
    }

    pub async fn get(&self, endpoint: impl Into<Endpoint<'_>>, namespace: &str, name: &str) -> Result<Value, Status> {
        self.cluster.get(&self.caller, endpoint.into(), namespace, name).await
    }

    pub async fn list(
        &self,
        resource: &ApiResource,
        namespace: &str,
        options: &ListOptions,
    ) -> Result<Vec<Item>, Status> {
        self.cluster.list(&self.caller, resource, namespace, options).await
    }

    pub async fn write(&self, endpoint: Endpoint<'_>, request: WriteRequest) -> Result<Value, Status> {
        self.cluster.write(&self.caller, endpoint, request).await
    }

    pub async fn create(&self, resource: &ApiResource, object: Value) -> Result<Value, Status> {
        self.write(resource.into(), WriteRequest::Create(object)).await
    }

    pub async fn update(&self, resource: &ApiResource, object: Value) -> Result<Value, Status> {
        self.write(resource.into(), WriteRequest::Update(object)).await
    }

    pub async fn update_status(&self, resource: &ApiResource, object: Value) -> Result<Value, Status> {
        self.write(resource.at("status"), WriteRequest::Update(object)).await
    }

    pub async fn merge_patch(&self, resource: &ApiResource, key: Key, patch: Value) -> Result<Value, Status> {
        self.write(resource.into(), WriteRequest::Patch { key, patch_type: PatchType::Merge, patch }).await
    }

    /// Takes the fields from other managers, as a controller should.
    pub async fn apply(&self, resource: &ApiResource, object: Value) -> Result<Value, Status> {
        let key = Key::of(&object);
        let request = WriteRequest::Patch { key, patch_type: PatchType::Apply, patch: object };
        self.cluster.write(&Caller { force: true, ..self.caller.clone() }, resource.into(), request).await
    }

    /// `options` are `DeleteOptions`.
    pub async fn delete(&self, resource: &ApiResource, key: Key, options: Value) -> Result<(), Status> {
        self.write(resource.into(), WriteRequest::Delete { key, options }).await.map(drop)
    }

    pub async fn delete_collection(
        &self,
        resource: &ApiResource,
        namespace: &str,
        options: Value,
    ) -> Result<(), Status> {
        let request = WriteRequest::DeleteCollection { namespace: namespace.into(), options };
        self.write(resource.into(), request).await.map(drop)
    }
}
