//! Which of the servers on a store runs the controllers.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use wherry_access::User;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Reason, Status, Str, value};

use crate::resources::LEASES;
use crate::{Client, Cluster};

/// Whether this server leads. Cheap to clone.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<bool>);

/// A Lease, and how it is held.
pub struct LeaseTerms {
    pub namespace: &'static str,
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
    pub fn elect(cluster: &Arc<dyn Cluster>, terms: LeaseTerms) -> Leadership {
        let (leads, receiver) = watch::channel(false);
        tokio::spawn(Candidate { cluster: Arc::clone(cluster), terms, seen: None }.campaign(leads));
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
    cluster: Arc<dyn Cluster>,
    terms: LeaseTerms,
    /// The lease's last version and when it was first seen. Only this server's clock decides that it has run out.
    seen: Option<(Str, Instant)>,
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
        let LeaseTerms { namespace, name, holder, duration } = &self.terms;
        let user = User::server();
        let client = Client::new(&*self.cluster, &user, name);
        let mut lease = match client.get(&LEASES, namespace, name).await {
            Err(absence) if absence.is(Reason::NotFound) => {
                value!({"metadata": {"namespace": *namespace, "name": *name}})
            }
            stored => stored?,
        };
        let version = Str::from(lease.resource_version());
        let now = time::format_micros(Timestamp::now());
        let spec = lease.entry("spec");
        if spec["holderIdentity"] != holder.as_str() {
            if !spec["holderIdentity"].is_zero() {
                self.seen.take_if(|(seen, _)| *seen != version);
                let (_, since) = self.seen.get_or_insert((version.clone(), Instant::now()));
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
        let written =
            if version.is_empty() { client.create(&LEASES, lease).await } else { client.update(&LEASES, lease).await };
        written.map(|_| true)
    }
}
