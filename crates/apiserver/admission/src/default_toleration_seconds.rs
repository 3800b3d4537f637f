//! Lets a pod stay on a failing node for a while, unless it says otherwise.

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::View;
use wherry_views::core_v1::{Pod, Toleration};

use crate::Setup;

pub(crate) struct DefaultTolerationSeconds {
    tolerations: [Value; 2],
}

impl DefaultTolerationSeconds {
    pub fn new(setup: &Setup) -> DefaultTolerationSeconds {
        let toleration = |key, seconds| value!({"key": Value::literal(key), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
        DefaultTolerationSeconds {
            tolerations: [
                toleration("node.kubernetes.io/not-ready", setup.not_ready_toleration_seconds),
                toleration("node.kubernetes.io/unreachable", setup.unreachable_toleration_seconds),
            ],
        }
    }
}

#[async_trait]
impl Plugin for DefaultTolerationSeconds {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    async fn mutate(&self, _: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        for default in &self.tolerations {
            let covers = |it: Toleration<'_>| {
                (it.key().is_empty() || it.key() == default["key"].text())
                    && matches!(it.effect().get(), "" | "NoExecute")
            };
            if !Pod::of(pod).spec().tolerations().iter().any(covers) {
                pod.entry("spec").entry("tolerations").make_list().push(default.clone());
            }
        }
        Ok(())
    }
}
