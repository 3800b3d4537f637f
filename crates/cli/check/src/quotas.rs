//! Quotas, where the cluster has counted their use with objects that are not here.

use wherry_object::{Status, Value, value};

use crate::sandbox::Sandbox;

impl Sandbox {
    pub(crate) fn has_quota(&self, namespace: &str) -> bool {
        self.stored("resourcequotas").range(Some(namespace), None).next().is_some()
            || !self.stored("clusterresourcequotas.quota.openshift.io").is_empty()
    }

    /// Puts a stored quota's limits in force. What it did not measure before counts as unused.
    pub(crate) async fn put_in_force(&self, mut quota: Value) -> Result<(), Status> {
        let hard = quota["spec"]["hard"].clone();
        let used_before = |name: &str| quota["status"]["used"].get(name).cloned().unwrap_or_else(|| "0".into());
        let used = Value::Map(hard.entries().keys().map(|name| (name.clone(), used_before(name))).collect());
        quota.set("status", value!({"hard": hard, "used": used}));
        self.put(quota).await
    }
}

/// How many pods an update adds to a workload.
pub(crate) fn added_pods(workload: &Value, before: &Value) -> i64 {
    let [now, then] = [workload, before].map(|it| it["spec"]["replicas"].as_int().unwrap_or(0));
    (now - then).max(0)
}
