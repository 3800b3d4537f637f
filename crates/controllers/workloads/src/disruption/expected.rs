//! How many pods there should be, by the scale of the controllers of those that there are.

use foldhash::{HashMap, HashSet};
use wherry_cache::Key;
use wherry_cluster::resources::{DEPLOYMENTS, REPLICA_SETS};
use wherry_object::{Reason, Status, Str};

use crate::index::ControllerRef;
use crate::pass::Pass;
use crate::pod::Pod;

/// An error is the message for the budget's condition.
pub(super) async fn expected_pods(pass: &Pass<'_>, pods: &[Pod]) -> Result<i64, String> {
    let mut seen = HashSet::default();
    let mut scales = HashMap::<Str, i64>::default();
    for pod in pods {
        let Some(controller) = pod.controller.as_ref().filter(|it| seen.insert(&it.uid)) else { continue };
        let namespace = &pod.key().namespace;
        let scaled = deployment_above(pass, namespace, controller).unwrap_or_else(|| controller.clone());
        let scale = scale_of(pass, namespace, &scaled).await?;
        scales.insert(scaled.uid, scale.ok_or_else(|| format!("found no controllers for pod \"{}\"", pod.name()))?);
    }
    Ok(scales.into_values().sum::<i64>().min(i32::MAX.into()))
}

fn deployment_above(pass: &Pass<'_>, namespace: &Str, controller: &ControllerRef) -> Option<ControllerRef> {
    let set = pass.shared.replica_sets.get(&Key::new(namespace.clone(), controller.name.clone()))?;
    let is_meant = controller.is_a(&REPLICA_SETS) && set.uid == controller.uid;
    set.controller.clone().filter(|above| is_meant && above.is_a(&DEPLOYMENTS))
}

/// None if the controller is gone.
async fn scale_of(pass: &Pass<'_>, namespace: &str, controller: &ControllerRef) -> Result<Option<i64>, String> {
    let ControllerRef { api_version, kind, name, uid } = controller;
    let discovery = pass.client.cluster.discovery();
    let resource = discovery.by_reference(api_version, kind);
    let resource = resource.ok_or_else(|| format!("no matches for kind \"{kind}\" in version \"{api_version}\""))?;
    if resource.subresource("scale").is_none() {
        return Err(format!("{} does not implement the scale subresource", resource.name));
    }
    let outcome: Result<_, Status> = pass.client.get(resource.at("scale"), namespace, name).await;
    match outcome {
        Ok(scale) => Ok((*uid == scale.uid()).then(|| scale["spec"]["replicas"].as_int().unwrap_or(0))),
        Err(error) if error.is(Reason::NotFound) => Ok(None),
        Err(error) => Err(error.message.clone()),
    }
}
