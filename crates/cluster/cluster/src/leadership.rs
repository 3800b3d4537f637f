//! Which of the servers on a store runs the controllers.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use wherry_auth::User;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Status, value};
use wherry_registry::{Client, Registry};
use wherry_store::Revision;

const LEASES: (&str, &str) = ("coordination.k8s.io/v1", "leases");
const NAMESPACE: &str = "kube-system";

/// Whether this server leads. Cheap to clone.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<bool>);

/// A Lease in `kube-system`, and how it is held.
pub struct LeaseTerms {
    pub name: &'static str,
    /// Tells this server from the others.
    pub holder: String,
    /// How long others wait for a renewal. The leader pauses after two thirds of it.
    pub duration: Duration,
}

impl Leadership {
    /// For a store that no other server can open. It needs no lease.
    pub fn sole() -> Leadership {
        Leadership(watch::channel(true).1)
    }

    /// Campaigns in the background, for as long as the server runs.
    pub fn elect(registry: &Arc<Registry>, terms: LeaseTerms) -> Leadership {
        let (leads, receiver) = watch::channel(false);
        tokio::spawn(Candidate { registry: Arc::clone(registry), terms, seen: None }.campaign(leads));
        Leadership(receiver)
    }

    pub fn leads(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns once this server leads.
    pub async fn wait(&mut self) {
        if self.0.wait_for(|leads| *leads).await.is_err() {
            std::future::pending().await
        }
    }
}

struct Candidate {
    registry: Arc<Registry>,
    terms: LeaseTerms,
    /// The lease's last revision and when it was first seen. Only this server's clock decides that it has run out.
    seen: Option<(Revision, Instant)>,
}

impl Candidate {
    async fn campaign(mut self, leads: watch::Sender<bool>) {
        let (term, pause) = (self.terms.duration * 2 / 3, self.terms.duration / 8);
        let mut leads_until = None;
        loop {
            let asked = Instant::now();
            let answer = match leads_until {
                Some(deadline) => timeout_at(deadline, self.claim()).await,
                None => timeout(term, self.claim()).await,
            };
            leads_until = match answer {
                Ok(Ok(is_held)) => is_held.then_some(asked + term),
                _ => leads_until.filter(|deadline| Instant::now() + pause < *deadline),
            };
            match (leads.send_replace(leads_until.is_some()), leads_until) {
                (false, Some(_)) => tracing::info!(lease = self.terms.name, "leading: the controllers run here"),
                (true, None) => tracing::warn!(lease = self.terms.name, "lost the lease: the controllers pause"),
                _ => {}
            }
            sleep(pause).await;
        }
    }

    /// Takes or renews the lease, unless another server holds it.
    async fn claim(&mut self) -> Result<bool, Status> {
        let LeaseTerms { name, holder, duration } = &self.terms;
        let user = User::server();
        let client = Client::new(&self.registry, &user, name);
        let stored = self.registry.store.collection("leases.coordination.k8s.io").get(NAMESPACE, name);
        let mut lease =
            stored.as_ref().map_or(value!({"metadata": {"namespace": NAMESPACE, "name": *name}}), |it| it.parse());
        let (spec, now) = (lease.entry("spec"), time::format_micros(Timestamp::now()));
        if spec["holderIdentity"] != holder.as_str() {
            if let Some(stored) = stored.as_ref().filter(|_| !spec["holderIdentity"].is_zero()) {
                self.seen.take_if(|(revision, _)| *revision != stored.revision());
                let (_, since) = self.seen.get_or_insert((stored.revision(), Instant::now()));
                let promised = spec["leaseDurationSeconds"].as_int().unwrap_or(0).unsigned_abs();
                if since.elapsed() < Duration::from_secs(promised) {
                    return Ok(false);
                }
            }
            spec.set("leaseTransitions", spec["leaseTransitions"].as_int().map_or(0, |count| count + 1));
            spec.set("holderIdentity", holder.as_str());
            spec.set("acquireTime", &now);
        }
        spec.set("renewTime", now);
        spec.set("leaseDurationSeconds", duration.as_secs_f64().ceil() as i64);
        match stored {
            Some(_) => client.update(LEASES, lease).await.map(|_| true),
            None => client.create(LEASES, lease).await.map(|_| true),
        }
    }
}
