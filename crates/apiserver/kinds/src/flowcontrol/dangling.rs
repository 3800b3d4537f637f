//! Tells each flow schema whether its priority level exists.

use async_trait::async_trait;
use wherry_object::time;
use wherry_registry::Hooks;
use wherry_views::flowcontrol_v1::FlowSchema;

use crate::prelude::*;

const MANAGER: &str = "api-priority-and-fairness-config-consumer-v1";

pub(super) fn condition(level: &str, exists: bool) -> Value {
    let (status, reason, ending) =
        if exists { ("False", "Found", "and it exists") } else { ("True", "NotFound", "but there is no such object") };
    let message =
        format!("This FlowSchema references the PriorityLevelConfiguration object named {} {ending}", Quoted(level));
    value!({"type": "Dangling", "status": status, "reason": reason, "message": message, "lastTransitionTime": time::now()})
}

pub(super) struct DanglingCondition;

#[async_trait]
impl Hooks for DanglingCondition {
    async fn after_commit(&self, call: &Call<'_>, _: Option<&Value>, _: Option<&Value>) {
        if call.subresource.is_some() {
            return;
        }
        let collection =
            |plural: &str| call.registry.store.collection(&format!("{plural}.flowcontrol.apiserver.k8s.io"));
        let (schemas, levels) = (collection("flowschemas").snapshot(), collection("prioritylevelconfigurations"));
        for schema in schemas.range(None, None).map(|stored| stored.tree()) {
            let level = FlowSchema::of(&schema).spec().priority_level_configuration().name().get();
            let wanted = condition(level, levels.get("", level).is_some());
            if !schema["status"]["conditions"].items().iter().any(|present| present["message"] == wanted["message"]) {
                crate::conditions::publish(call.registry, MANAGER, "flowschemas/status", &schema, wanted).await;
            }
        }
    }
}
