//! The resources in which a policy's generated objects may be.

use std::sync::Arc;

use wherry_cluster::ApiResource;
use wherry_object::{Status, Value};
use wherry_policy_engine::KindSelector;

use crate::policies::Policy;
use crate::{Engine, resources};

/// Of a classic policy's generate rules: the `generate` of each, or the entries of its `foreach`.
pub(crate) fn generate_targets(policy: &Policy) -> impl Iterator<Item = &Value> {
    let all = policy.source["spec"]["rules"].items().iter().map(|rule| &rule["generate"]).filter(|it| !it.is_zero());
    all.flat_map(|generate| generate["foreach"].as_list().unwrap_or(std::slice::from_ref(generate)))
}

pub(crate) fn kinds_of(target: &Value) -> Vec<KindSelector> {
    match target["cloneList"]["kinds"].items() {
        [] => vec![KindSelector::of(target.api_version(), target.kind())],
        listed => listed.iter().map(|kind| KindSelector::parse(kind.text())).collect(),
    }
}

/// None if the policy computes them.
pub(crate) fn generated_kinds(policy: &Policy) -> Option<Vec<KindSelector>> {
    let is_computed = |target: &Value| {
        let listed = target["cloneList"]["kinds"].items().iter().map(Value::text);
        listed.chain([target.api_version(), target.kind()]).any(|text| text.contains("{{"))
    };
    let is_known = policy.id.is_classic() && !generate_targets(policy).any(is_computed);
    is_known.then(|| generate_targets(policy).flat_map(kinds_of).collect())
}

pub(super) fn may_generate(policy: &Policy, resource: &ApiResource) -> bool {
    generated_kinds(policy).is_none_or(|kinds| kinds.iter().any(|kind| kind.matches_kind(&resources::gvk(resource))))
}

/// Returns once the index has what the policy generated. Without one, that is whatever the background identity may
/// make, delete and watch.
pub(crate) async fn watch_generated(engine: &Engine, policy: Option<&Policy>) -> Result<(), Status> {
    let Some(remote) = engine.remote() else { return Ok(()) };
    let discovery = engine.cluster.discovery();
    if let Some(kinds) = policy.and_then(generated_kinds) {
        let named = kinds.iter().flat_map(|kind| resources::selected_by(&*engine.cluster, kind));
        return engine
            .downstream
            .watch(named.filter_map(|it| discovery.storage_version(&it.name).cloned()).collect())
            .await;
    }
    let rights = remote.recent_rights.get(&*engine.cluster).await?;
    let is_managed =
        |it: &&Arc<ApiResource>| rights.allow(&["create", "delete", "list", "watch"], it) && it.kind != "Event";
    engine.downstream.watch(discovery.stored().filter(is_managed).cloned().collect()).await
}
