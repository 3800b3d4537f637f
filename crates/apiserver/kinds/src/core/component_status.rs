use std::sync::Arc;

use async_trait::async_trait;
use wherry_registry::table::Printer;
use wherry_registry::{Computed, Handler, Kind};
use wherry_views::core_v1::ComponentStatus;

use crate::prelude::*;

pub(super) fn resource() -> Resource {
    let kind = Kind::builtin(ComponentStatus::schema());
    let mut resource =
        Resource::new("componentstatuses", kind, Handler::Computed(Arc::new(Components))).short_names(&["cs"]);
    resource.deprecation = Some("v1 ComponentStatus is deprecated in v1.19+".into());
    resource
}

/// Only the store is reported, under etcd's name. wherry does not probe a scheduler or a controller manager.
struct Components;

#[async_trait]
impl Computed for Components {
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status> {
        let condition = match call.registry.store.health() {
            Ok(()) => value!({"type": "Healthy", "status": "True", "message": "ok"}),
            Err(cause) => value!({"type": "Healthy", "status": "False", "error": cause}),
        };
        Ok(vec![
            value!({"apiVersion": "v1", "kind": "ComponentStatus", "metadata": {"name": "etcd-0"}, "conditions": [condition]}),
        ])
    }
}

impl Printer for Components {
    fn columns(&self) -> &[Column] {
        static COLUMNS: [Column; 4] = [
            Column::NAME,
            Column::new("Status", "string", Description::text("Whether the component is healthy.")),
            Column::new("Message", "string", Description::text("What its health check said.")),
            Column::new("Error", "string", Description::text("Why its health check failed.")),
        ];
        &COLUMNS
    }

    fn row(&self, object: &Value, _: Timestamp) -> Row {
        let condition = ComponentStatus::of(object).conditions().item(0);
        let status = if condition.status() == "True" { "Healthy" } else { "Unhealthy" };
        row![object.name(), status, condition.message().get(), condition.error().get()]
    }
}
