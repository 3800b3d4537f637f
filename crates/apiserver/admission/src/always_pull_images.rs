//! Makes every pod pull its images, so that none can use an image that another pod's credentials put on the node.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Plugin};

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

pub(crate) struct AlwaysPullImages;

fn images(pod: &Value) -> impl Iterator<Item = &str> {
    CONTAINER_LISTS.iter().flat_map(|list| pod["spec"][*list].items()).map(|container| container["image"].text())
}

/// A pod from before the plugin was enabled can still be updated, as long as it keeps its images.
fn brings_images(attempt: &Attempt<'_>, pod: &Value) -> bool {
    let known: HashSet<_> = attempt.old.into_iter().flat_map(images).collect();
    images(pod).any(|image| !known.contains(image))
}

#[async_trait]
impl Plugin for AlwaysPullImages {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        if brings_images(attempt, pod) {
            for list in CONTAINER_LISTS {
                let Some(containers) = pod.entry("spec").get_mut(list).and_then(Value::as_list_mut) else { continue };
                containers.make_mut().iter_mut().for_each(|container| container.set("imagePullPolicy", "Always"));
            }
        }
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        let mut refusals = Vec::new();
        for list in CONTAINER_LISTS {
            let policies = pod["spec"][list].items().iter().map(|container| container["imagePullPolicy"].text());
            for (index, policy) in policies.enumerate().filter(|(_, policy)| *policy != "Always") {
                let (field, policy) = (format!("spec.{list}[{index}].imagePullPolicy"), Quoted(policy));
                let cause = format!("{field}: Unsupported value: {policy}: supported values: \"Always\"");
                refusals.push(attempt.forbidden(pod, cause));
            }
        }
        if refusals.is_empty() || !brings_images(attempt, pod) {
            return Ok(());
        }
        Err(Status::unclassified(gofmt::aggregate(refusals)))
    }
}
