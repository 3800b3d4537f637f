//! The schemas of custom resources, read from their definitions when one is first needed.

use std::collections::HashMap;

use parking_lot::Mutex;
use wherry_cache::{Collection, Revision};
use wherry_cel::Env;
use wherry_cluster::ApiResource;
use wherry_cluster::resources::CUSTOM_RESOURCE_DEFINITIONS;
use wherry_object::{Status, Str};
use wherry_schema::Link;
use wherry_structural::Node;

use crate::api::{Api, Call};
use crate::target::Target;

/// By the name of the resource and its version, each with the revision of its definition.
#[derive(Default)]
pub(crate) struct Schemas(Mutex<HashMap<(Str, Str), (Revision, Link)>>);

impl Schemas {
    /// `definitions` has at least their metadata. None for a resource of an aggregated server.
    pub async fn of(
        &self,
        api: &Api,
        definitions: &Collection,
        resource: &ApiResource,
    ) -> Result<Option<Link>, Status> {
        let Some(revision) = definitions.get("", &resource.name).map(|it| it.revision()) else { return Ok(None) };
        let key = (resource.name.clone(), resource.api_version.clone());
        if let Some((_, schema)) = self.0.lock().get(&key).filter(|(known, _)| *known == revision) {
            return Ok(Some(schema.clone()));
        }
        let target = Target::object((&CUSTOM_RESOURCE_DEFINITIONS).into(), "", &resource.name)?;
        let definition = api.call(&Call::reading(&CUSTOM_RESOURCE_DEFINITIONS, target)).await?;
        let versions = definition["spec"]["versions"].items();
        let Some(version) = versions.iter().find(|it| it["name"] == resource.version()) else { return Ok(None) };
        let schema = Node::root(&version["schema"]["openAPIV3Schema"], &|_| Env::for_stored_expressions()).to_schema();
        let mut known = self.0.lock();
        known.retain(|(name, _), _| definitions.get("", name).is_some());
        known.insert(key, (revision, schema.clone()));
        Ok(Some(schema))
    }
}
