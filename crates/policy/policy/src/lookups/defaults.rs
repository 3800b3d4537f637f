//! What the API server would make of a signed manifest.

use wherry_cel::Env;
use wherry_cluster::Client;
use wherry_cluster::resources::CUSTOM_RESOURCE_DEFINITIONS;
use wherry_object::{Status, Value};
use wherry_structural::Node;

use crate::identity::BOOKKEEPER;
use crate::{Engine, resources};

/// Another server would tell only by a dry run, for which the rule has no rights.
pub(super) async fn defaulted(engine: &Engine, mut object: Value) -> Result<Value, Status> {
    let cluster = &*engine.cluster;
    let resource = resources::of_kind(cluster, object.api_version(), object.kind())?;
    if engine.remote().is_none() {
        cluster.normalize(resource.at(""), &mut object)?;
    } else if resource.schema.is_none() {
        let client = Client::new(cluster, &BOOKKEEPER, "kyverno");
        let definition = client.get(&CUSTOM_RESOURCE_DEFINITIONS, "", &resource.name).await?;
        if let Some(version) = definition["spec"]["versions"].items().iter().find(|it| it["name"] == resource.version())
        {
            let schema = Node::root(&version["schema"]["openAPIV3Schema"], &|_| Env::for_stored_expressions());
            schema.apply_defaults(&mut object);
        }
    } else if let Some(apply_defaults) = engine.settings.builtin_defaults {
        apply_defaults(&mut object)?;
    }
    Ok(object)
}
