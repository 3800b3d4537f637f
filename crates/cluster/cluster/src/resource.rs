use wherry_cache::Key;
use wherry_object::{GroupResource, Str};
use wherry_schema::Link;

/// One version of a resource, as discovery describes it.
#[derive(Clone)]
pub struct ApiResource {
    /// Such as `pods` or `deployments.apps`. It is the same in all versions.
    pub name: Str,
    pub api_version: Str,
    pub kind: Str,
    pub namespaced: bool,
    /// The name of the resource whose cache has its objects, which is mostly its own. None if it cannot be watched.
    pub stored_as: Option<Str>,
    /// Whether reading and writing in this version needs no conversion, as far as that is known.
    pub is_storage_version: bool,
    pub subresources: Vec<ApiSubresource>,
    pub schema: Option<Link>,
}

#[derive(Clone)]
pub struct ApiSubresource {
    pub name: Str,
    pub api_version: Str,
    pub kind: Str,
    pub schema: Option<Link>,
}

/// An object of any resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectRef {
    /// As in [`ApiResource::name`].
    pub resource: Str,
    pub key: Key,
}

impl ApiResource {
    /// For a resource that code names outright.
    pub const fn cluster_scoped(name: &'static str, api_version: &'static str, kind: &'static str) -> ApiResource {
        ApiResource {
            name: Str::new_static(name),
            api_version: Str::new_static(api_version),
            kind: Str::new_static(kind),
            namespaced: false,
            stored_as: Some(Str::new_static(name)),
            is_storage_version: true,
            subresources: Vec::new(),
            schema: None,
        }
    }

    pub const fn in_namespaces(name: &'static str, api_version: &'static str, kind: &'static str) -> ApiResource {
        let mut resource = ApiResource::cluster_scoped(name, api_version, kind);
        resource.namespaced = true;
        resource
    }

    pub fn plural(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(plural, _)| plural)
    }

    pub fn group(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, group)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version.split_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    pub fn id(&self) -> GroupResource {
        GroupResource::new(self.group(), self.plural())
    }

    /// In whichever versions.
    pub fn is(&self, other: &ApiResource) -> bool {
        self.name == other.name
    }

    pub fn is_stored(&self) -> bool {
        self.stored_as.is_some()
    }

    pub fn cache_name(&self) -> &Str {
        self.stored_as.as_ref().unwrap_or(&self.name)
    }

    pub fn subresource(&self, name: &str) -> Option<&ApiSubresource> {
        self.subresources.iter().find(|subresource| subresource.name == name)
    }
}

impl ObjectRef {
    pub fn new(resource: &ApiResource, key: &Key) -> ObjectRef {
        ObjectRef { resource: resource.cache_name().clone(), key: key.clone() }
    }
}
