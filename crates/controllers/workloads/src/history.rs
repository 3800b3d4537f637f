//! The templates that a StatefulSet or a DaemonSet has had, as ControllerRevisions.

use foldhash::HashSet;
use wherry_cache::Key;
use wherry_cluster::resources::CONTROLLER_REVISIONS;
use wherry_object::{Reason, Status, Value, value};
use wherry_views::View;
use wherry_views::apps_v1::ControllerRevision;
use wherry_views::core_v1::PodTemplateSpec;

use crate::adoption::Claim;
use crate::pass::{Pass, unless_gone};
use crate::template::{child_of, set_label};

/// On pods it names their revision.
pub(crate) const REVISION_LABEL: &str = "controller-revision-hash";
const LONGEST_STEM: usize = 223;
/// A pass gives up after so many in a row.
const MOST_COLLISIONS: i64 = 4;

pub(crate) struct History {
    /// That of the workload's template.
    pub latest: Value,
    /// The oldest first.
    pub earlier: Vec<Value>,
    pub collisions: Option<i64>,
}

/// The patch that gives a workload its present template again.
pub(crate) fn patch_of(workload: &Value) -> Value {
    let mut template = workload["spec"]["template"].clone();
    template.set("$patch", "replace");
    value!({"spec": {"template": template}})
}

pub(crate) fn name_of(workload: &Value, hash: &str) -> String {
    format!("{:.LONGEST_STEM$}-{hash}", workload.name())
}

pub(crate) fn template_of(revision: &Value) -> Value {
    let mut template = ControllerRevision::of(revision).data().raw()["spec"]["template"].clone();
    template.remove("$patch");
    template
}

fn number(revision: &Value) -> i64 {
    ControllerRevision::of(revision).revision().get()
}

impl History {
    /// Makes the workload's template the latest revision. `hash` is given the count of collisions.
    pub async fn record(
        pass: &Pass<'_>,
        workload: &Value,
        hash_label: &str,
        hash: impl Fn(Option<i64>) -> String,
    ) -> Result<History, Status> {
        let mut revisions = Claim::among(&pass.shared.revisions).settle(pass, workload).await?;
        revisions.sort_by_key(|revision| (number(revision), revision.created));
        let mut earlier = Vec::from_iter(revisions.iter().map(|revision| revision.facts.clone()));
        let template = PodTemplateSpec::of(&workload["spec"]["template"]);
        let is_wanted = |revision: &Value| template.same_as(PodTemplateSpec::of(&template_of(revision)));
        let found = earlier.iter().rposition(is_wanted).map(|at| earlier.remove(at));
        let next_number = earlier.last().map_or(0, number).saturating_add(1);
        let mut collisions = workload["status"]["collisionCount"].as_int();
        if let Some(mut latest) = found {
            if number(&latest) < next_number {
                latest.set("revision", next_number);
                latest = pass.client.update(&CONTROLLER_REVISIONS, latest).await?;
            }
            return Ok(History { latest, earlier, collisions });
        }

        let mut revision = child_of(workload, "apps/v1", "ControllerRevision");
        revision.entry("metadata").copy_from(template.metadata().raw(), "labels");
        revision.entry("metadata").copy_from(workload.metadata(), "annotations");
        revision.set("data", patch_of(workload));
        revision.set("revision", next_number);
        let give_up_at = collisions.unwrap_or(0) + MOST_COLLISIONS;
        loop {
            let hash = hash(collisions);
            let name = name_of(workload, &hash);
            revision.metadata_mut().insert("name", &name);
            set_label(&mut revision, hash_label, hash);
            let latest = match pass.client.create(&CONTROLLER_REVISIONS, revision.clone()).await {
                Err(error) if error.is(Reason::AlreadyExists) && collisions < Some(give_up_at) => {
                    pass.client.get(&CONTROLLER_REVISIONS, workload.namespace(), &name).await?
                }
                outcome => return Ok(History { latest: outcome?, earlier, collisions }),
            };
            if is_wanted(&latest) {
                return Ok(History { latest, earlier, collisions });
            }
            collisions = Some(collisions.unwrap_or(0) + 1);
        }
    }

    /// Deletes the oldest of the earlier revisions that are not in use, until `excess` are gone.
    pub async fn trim(&self, pass: &Pass<'_>, excess: usize, in_use: &HashSet<&str>) -> Result<(), Status> {
        let unused = self.earlier.iter().filter(|revision| !is_among(revision, in_use));
        for revision in Vec::from_iter(unused.take(excess)) {
            unless_gone(pass.delete(&CONTROLLER_REVISIONS, &Key::of(revision), revision.uid()).await)?;
        }
        Ok(())
    }
}

/// A StatefulSet's pods are labelled with the name, and a DaemonSet's with the hash.
pub(crate) fn is_among(revision: &Value, labels: &HashSet<&str>) -> bool {
    labels.contains(revision.name()) || labels.contains(hash_of(revision))
}

pub(crate) fn hash_of(revision: &Value) -> &str {
    revision.labels().get(REVISION_LABEL).map_or(revision.name(), Value::text)
}
