//! Completes an SCC as it is written.

use std::collections::BTreeSet;

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::View;
use wherry_views::core_v1::Volume;

use super::pods::volume_type;
use super::{GROUP, PLURAL};
use crate::{is_true, texts};

pub(crate) struct DefaultSecurityContextConstraints;

pub(super) fn complete(scc: &mut Value) {
    let mut fill = |fields: &[&'static str], default: Value| {
        for field in fields {
            if scc[*field].is_null() {
                scc.set(*field, &default);
            }
        }
    };
    let host = ["allowHostDirVolumePlugin", "allowHostIPC", "allowHostNetwork", "allowHostPID", "allowHostPorts"];
    fill(&host, false.into());
    fill(&["allowPrivilegedContainer", "readOnlyRootFilesystem"], false.into());
    fill(&["allowPrivilegeEscalation"], true.into());
    fill(&["users", "groups"], value!([]));
    fill(&["priority", "allowedCapabilities", "defaultAddCapabilities", "requiredDropCapabilities"], Value::Null);
    fill(&["volumes"], value!(["*"]));
    for strategy in ["fsGroup", "supplementalGroups"] {
        if scc[strategy]["type"].is_zero() {
            scc.entry(strategy).set("type", "RunAsAny");
        }
    }
    let mut volumes = BTreeSet::from_iter(texts(&scc["volumes"]));
    match is_true(&scc["allowHostDirVolumePlugin"]) {
        true => volumes.extend((!volumes.contains("*")).then_some("hostPath")),
        false if volumes.is_empty() => volumes.extend(["none"]),
        false => {
            if volumes.remove("*") {
                let sources = Volume::schema()
                    .as_object()
                    .into_iter()
                    .flat_map(|volume| volume.fields.iter())
                    .map(|field| field.name.as_str());
                volumes.extend(sources.filter(|source| *source != "name").map(volume_type));
            }
            volumes.remove("hostPath");
        }
    }
    let volumes = Value::from_iter(volumes);
    scc.set("volumes", volumes);
}

#[async_trait]
impl Plugin for DefaultSecurityContextConstraints {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes(GROUP, PLURAL)
    }

    async fn mutate(&self, _: &Attempt<'_>, scc: &mut Value) -> Result<(), Status> {
        complete(scc);
        Ok(())
    }
}
