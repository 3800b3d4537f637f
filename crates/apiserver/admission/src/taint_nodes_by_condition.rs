//! Keeps pods off a new node until it has reported that it is ready.

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::Edit;
use wherry_views::core_v1::NodeMut;

const NOT_READY: &str = "node.kubernetes.io/not-ready";

pub(crate) struct TaintNodesByCondition;

#[async_trait]
impl Plugin for TaintNodesByCondition {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for("", "nodes")
    }

    async fn mutate(&self, _: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let mut node = NodeMut::of(object);
        if !node.view().spec().taints().iter().any(|taint| taint.key() == NOT_READY && taint.effect() == "NoSchedule") {
            node.spec().ensure().taints().push(value!({"key": NOT_READY, "effect": "NoSchedule"}));
        }
        Ok(())
    }
}
