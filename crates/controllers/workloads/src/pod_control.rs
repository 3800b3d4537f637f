//! Creates and deletes a workload's pods.

use futures_util::future::join_all;
use wherry_cluster::resources::PODS;
use wherry_object::{Reason, Status, Value};

use crate::pass::{Pass, is_namespace_terminating};
use crate::pod::Pod;

/// A pass creates no more, so that it soon sees a change of its workload, and lets other workloads have their turn.
pub(crate) const MOST_PER_PASS: usize = 500;
/// Writes in flight together share a commit.
const LARGEST_BATCH: usize = 64;
const LARGEST_BATCH_BYTES: usize = 2 << 20;
/// No workload adds to a namespace that has this many pods without a node, or this many bytes of pods.
const MOST_WAITING: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;

/// Stops after the batch that has the first error.
pub(crate) async fn in_batches<'a, T, F: Future<Output = Result<(), Status>>>(
    items: &'a [T],
    write: impl Fn(&'a T) -> F,
) -> Result<(), Status> {
    for batch in items.chunks(LARGEST_BATCH) {
        join_all(batch.iter().map(&write)).await.into_iter().collect::<Result<(), Status>>()?;
    }
    Ok(())
}

impl Pass<'_> {
    /// Begins with one item and doubles, so that a refusal is not repeated for each pod.
    pub async fn start_slowly<T, F: Future<Output = Result<(), Status>>>(
        &self,
        namespace: &str,
        items: impl Iterator<Item = T>,
        create: impl Fn(T) -> F,
    ) -> Result<(), Status> {
        let mut items = items.peekable();
        let largest = (LARGEST_BATCH_BYTES / self.weight).clamp(1, LARGEST_BATCH);
        let mut started = 0;
        while items.peek().is_some() {
            if started >= MOST_PER_PASS {
                self.repeat_at(self.now);
                break;
            }
            let size = (started + 1).min(largest).min(self.room_in(namespace)?);
            join_all(items.by_ref().take(size).map(&create)).await.into_iter().collect::<Result<(), Status>>()?;
            started += size;
        }
        Ok(())
    }

    fn room_in(&self, namespace: &str) -> Result<usize, Status> {
        let usage = self.shared.pods.usage(namespace);
        let excess = if usage.waiting >= MOST_WAITING {
            format!("{MOST_WAITING} pods that wait for a node")
        } else if usage.bytes >= MOST_BYTES {
            format!("{} MiB of pods", MOST_BYTES >> 20)
        } else {
            return Ok(MOST_WAITING - usage.waiting);
        };
        let refusal =
            Status::forbidden(&PODS.id(), "", format_args!("workloads add no more to a namespace with {excess}"));
        self.warn("FailedCreate", format!("Error creating: {}", refusal.message));
        Err(refusal)
    }

    pub async fn create_pods(&self, namespace: &str, pods: impl Iterator<Item = Value>) -> Result<(), Status> {
        self.start_slowly(namespace, pods, |pod| self.create_pod(pod)).await
    }

    async fn create_pod(&self, pod: Value) -> Result<(), Status> {
        let outcome = self.client.create(&PODS, pod).await;
        match &outcome {
            Ok(created) => self.report("SuccessfulCreate", format!("Created pod: {}", created.name())),
            Err(error) if is_namespace_terminating(error) => {}
            Err(error) => self.warn("FailedCreate", format!("Error creating: {}", error.message)),
        }
        outcome.map(drop)
    }

    pub async fn delete_pods(&self, pods: &[Pod]) -> Result<(), Status> {
        in_batches(pods, |pod| self.delete_pod(pod)).await
    }

    async fn delete_pod(&self, pod: &Pod) -> Result<(), Status> {
        match self.delete(&PODS, pod.key(), &pod.uid).await {
            Ok(()) => self.report("SuccessfulDelete", format!("Deleted pod: {}", pod.name())),
            Err(error) if error.is(Reason::NotFound) => {}
            Err(mut error) => {
                self.warn("FailedDelete", format!("Error deleting: {}", error.message));
                error.message.insert_str(0, "unable to delete pods: ");
                return Err(error);
            }
        }
        Ok(())
    }
}
