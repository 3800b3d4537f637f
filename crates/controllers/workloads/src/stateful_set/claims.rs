//! Creates a StatefulSet's claims, and gives them the owners that its retention policy asks for.

use wherry_cache::Key;
use wherry_cluster::owners::{controller_reference, owners_of};
use wherry_cluster::resources::PERSISTENT_VOLUME_CLAIMS;
use wherry_object::{Reason, Status, Value, value};
use wherry_views::View;

use super::Members;
use super::pods::{claim_names, pod_name, stateful_claims};

fn names(reference: &Value, owner: &Value) -> bool {
    ["apiVersion", "kind", "name"].iter().all(|key| reference[*key] == owner[*key])
}

impl Members<'_> {
    /// Fails if one is on its way out, since the pod would be left without it.
    pub async fn create_claims(&self, ordinal: i64) -> Result<(), Status> {
        let pod = pod_name(self.set, ordinal);
        let set = self.set.name();
        for claim in stateful_claims(self.set, ordinal) {
            let name = claim.name().to_owned();
            if let Some(present) = self.pass.client.cached(&PERSISTENT_VOLUME_CLAIMS, &Key::of(&claim)) {
                let is_of_former_pod = |it: &Value| it["kind"] == "Pod" && it["name"] == &*pod;
                let goes_with_pod =
                    self.view().spec().persistent_volume_claim_retention_policy().when_scaled() == "Delete";
                let is_doomed = goes_with_pod
                    && !self.pods.contains_key(&ordinal)
                    && owners_of(&present).iter().any(is_of_former_pod);
                if present.is_deleting() || is_doomed {
                    return Err(Status::new(Reason::Conflict, format_args!("pvc {name} is being deleted")));
                }
                continue;
            }
            match self.pass.client.create(&PERSISTENT_VOLUME_CLAIMS, claim).await {
                Ok(_) => {
                    let message =
                        format!("{} Claim {name} Pod {pod} in StatefulSet {set} success", self.verb("Create"));
                    self.pass.report("SuccessfulCreate", message);
                }
                Err(mut error) => {
                    let message = format!(
                        "{} Claim {name} for Pod {pod} in StatefulSet {set} failed error: {}",
                        self.verb("Create"),
                        error.message
                    );
                    self.pass.warn("FailedCreate", message);
                    error.message.insert_str(0, &format!("failed to create PVC {name}: "));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Returns whether any claim has changed.
    pub async fn set_claim_owners(&self, ordinal: i64, pod_uid: &str) -> Result<bool, Status> {
        let policy = self.view().spec().persistent_volume_claim_retention_policy();
        let goes_with_pod = policy.when_scaled() == "Delete";
        let goes_with_set = policy.when_deleted() == "Delete";
        let stored = self.pass.client.cluster.cache(&PERSISTENT_VOLUME_CLAIMS);
        let mut has_changed = false;
        for name in claim_names(self.set, ordinal) {
            let Some(claim) = stored.get(self.set.namespace(), &name) else { continue };
            if !goes_with_pod && !goes_with_set && !claim.mentions("\"ownerReferences\"") {
                continue;
            }
            let mut claim = claim.parse();
            let pod = value!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod_name(self.set, ordinal), "uid": pod_uid}});
            let candidates = [controller_reference(&pod), controller_reference(self.set)];
            let candidate_for = |reference: &Value| candidates.iter().find(|it| names(reference, it));
            let present = owners_of(&claim);
            let (own, mut owners): (Vec<Value>, Vec<Value>) =
                present.iter().cloned().partition(|it| candidate_for(it).is_some());
            // The collector deals with a claim of an earlier pod or set of this name.
            let is_stale =
                own.iter().any(|it| candidate_for(it).is_some_and(|candidate| candidate["uid"] != it["uid"]));
            let is_taken = owners.iter().any(|owner| owner["controller"] == Value::Bool(true));
            let [by_pod, by_set] = &candidates;
            let wanted = match (goes_with_pod && !self.wanted().contains(&ordinal), goes_with_set) {
                _ if is_taken => None,
                (true, _) => Some(by_pod),
                (false, true) => Some(by_set),
                (false, false) => None,
            };
            if is_taken && (goes_with_pod || goes_with_set) {
                let message = format!(
                    "PersistentVolumeClaim {name} has a conflicting OwnerReference that acts as a manging controller, \
                     the retention policy is ignored for this claim"
                );
                self.pass.warn("ConflictingController", message);
            }
            if is_stale || own.iter().eq(wanted) {
                continue;
            }
            owners.extend(wanted.cloned());
            claim.metadata_mut().insert("ownerReferences", owners);
            self.pass.client.update(&PERSISTENT_VOLUME_CLAIMS, claim).await?;
            has_changed = true;
        }
        Ok(has_changed)
    }

    pub fn has_claims(&self) -> bool {
        !self.view().spec().volume_claim_templates().is_zero()
    }
}
