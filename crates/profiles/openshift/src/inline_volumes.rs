//! Keeps a CSI driver's inline volumes out of namespaces whose Pod Security level is stricter than the driver's.

use async_trait::async_trait;
use wherry_admission::template_path;
use wherry_object::{Status, Value};
use wherry_podsecurity::Level;
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::View;
use wherry_views::core_v1::PodTemplateSpec;

use crate::find;
use crate::plugins::namespace_of;

const NAME: &str = "storage.openshift.io/CSIInlineVolumeSecurity";
const PROFILE: &str = "security.openshift.io/csi-ephemeral-volume-profile";

#[allow(clippy::upper_case_acronyms, reason = "the plugin's name")]
pub(crate) struct CSIInlineVolumeSecurity;

fn level_in(object: &Value, label: &str, usual: Level) -> Result<Level, &'static str> {
    object.labels().get(label).map_or(Ok(usual), |level| level.text().parse())
}

#[async_trait]
impl Plugin for CSIInlineVolumeSecurity {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        let id = &attempt.call.resource.id;
        attempt.operation == Operation::Create
            && attempt.call.subresource.is_none()
            && template_path(&id.group, &id.resource).is_some()
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let call = &attempt.call;
        let path = template_path(&call.resource.id.group, &call.resource.id.resource).unwrap_or_default();
        let pod = PodTemplateSpec::of(path.iter().fold(object, |value, key| &value[*key]));
        for driver in pod.spec().volumes().iter().filter_map(|volume| volume.csi().if_set()).map(|csi| csi.driver()) {
            let namespace = namespace_of(call)?;
            let stored = find(&call.registry.store, "csidrivers.storage.k8s.io", driver.get());
            let needed = level_in(&stored, PROFILE, Level::Privileged).map_err(|cause| {
                attempt.forbidden(object, format_args!("invalid label {PROFILE} for CSIDriver {driver}: {cause}"))
            })?;
            // Unlike Pod Security itself, this takes a namespace without labels for a restricted one.
            let complaint = |mode: &str| {
                let level = level_in(&namespace, &format!("pod-security.kubernetes.io/{mode}"), Level::Restricted);
                (level.unwrap_or(Level::Restricted) > needed).then(|| format!(
                    "{} uses an inline volume provided by CSIDriver {driver} and namespace {} has a pod security {mode} level that is lower than {}",
                    attempt.name,
                    call.namespace,
                    needed.as_str()
                ))
            };
            if let Some(complaint) = complaint("enforce") {
                return Err(attempt.forbidden(object, complaint));
            }
            if let Some(complaint) = complaint("warn") {
                call.warn(complaint);
            }
            if let Some(complaint) = complaint("audit") {
                call.notes.annotate(NAME, complaint);
            }
        }
        Ok(())
    }
}
