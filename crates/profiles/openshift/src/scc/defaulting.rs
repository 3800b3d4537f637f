//! Completes an SCC as it is written.

use std::collections::BTreeSet;

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::core_v1::Volume;
use wherry_views::{Edit, View};

use super::pods::volume_type;
use super::{GROUP, PLURAL};
use crate::api::{GroupStrategyMut, SecurityContextConstraints, SecurityContextConstraintsMut};

pub(crate) struct DefaultSecurityContextConstraints;

pub(super) fn complete(scc: &mut SecurityContextConstraintsMut<'_>) {
    scc.allow_host_dir_volume_plugin().default(false);
    scc.allow_host_ipc().default(false);
    scc.allow_host_network().default(false);
    scc.allow_host_pid().default(false);
    scc.allow_host_ports().default(false);
    scc.allow_privileged_container().default(false);
    scc.read_only_root_filesystem().default(false);
    scc.allow_privilege_escalation().default(true);
    scc.users().default(value!([]));
    scc.groups().default(value!([]));
    // These are required, and null will do.
    scc.priority().default(Value::Null);
    scc.allowed_capabilities().default(Value::Null);
    scc.default_add_capabilities().default(Value::Null);
    scc.required_drop_capabilities().default(Value::Null);
    complete_groups(scc.fs_group().ensure());
    complete_groups(scc.supplemental_groups().ensure());
    scc.volumes().default(value!(["*"]));
    let volumes = Value::from_iter(reconciled_volumes(scc.view()));
    scc.volumes().set(volumes);
}

fn complete_groups(mut strategy: GroupStrategyMut<'_>) {
    if strategy.view().type_().is_zero() {
        strategy.type_().set("RunAsAny");
    }
}

/// `allowHostDirVolumePlugin` decides on `hostPath`, whatever `volumes` says.
fn reconciled_volumes(scc: SecurityContextConstraints<'_>) -> BTreeSet<&str> {
    let mut volumes = BTreeSet::from_iter(scc.volumes().texts());
    if scc.allow_host_dir_volume_plugin().get() {
        if !volumes.contains("*") {
            volumes.insert("hostPath");
        }
    } else if volumes.is_empty() {
        volumes.insert("none");
    } else {
        if volumes.remove("*") {
            let fields = Volume::schema().as_object().into_iter().flat_map(|volume| volume.fields.iter());
            let sources = fields.map(|field| field.name.as_str()).filter(|name| *name != "name");
            volumes.extend(sources.map(volume_type));
        }
        volumes.remove("hostPath");
    }
    volumes
}

#[async_trait]
impl Plugin for DefaultSecurityContextConstraints {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes(GROUP, PLURAL)
    }

    async fn mutate(&self, _: &Attempt<'_>, scc: &mut Value) -> Result<(), Status> {
        complete(&mut SecurityContextConstraintsMut::of(scc));
        Ok(())
    }
}
