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
pub struct Leadership {
    leads: watch::Receiver<bool>,
    /// The campaign holds its receiver, and ends once it changes.
    resignation: watch::Sender<()>,
}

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
        Leadership { leads: watch::channel(true).1, resignation: watch::Sender::default() }
    }

    /// Campaigns in the background, for as long as the server runs.
    pub fn elect(cluster: &Arc<dyn Cluster>, terms: LeaseTerms) -> Leadership {
        let (leads, receiver) = watch::channel(false);
        let (resignation, mut resigned) = watch::channel(());
        let mut candidate = Candidate { cluster: Arc::clone(cluster), terms, seen: None };
        tokio::spawn(async move {
            tokio::select! {
                () = candidate.campaign(&leads) => {}
                Ok(()) = resigned.changed() => {}
            }
            leads.send_replace(false);
            // Failing that, the lease runs out.
            _ = candidate.release().await;
            drop(resigned);
        });
        Leadership { leads: receiver, resignation }
    }

    /// Ends the campaign, and lets another server have the lease at once.
    pub async fn resign(&self) {
        self.resignation.send_replace(());
        self.resignation.closed().await;
    }

    pub fn leads(&self) -> bool {
        *self.leads.borrow()
    }

    /// Returns once this server has gained or lost the lead, with whether it now leads.
    pub async fn changed(&mut self) -> bool {
        if self.leads.changed().await.is_err() {
            std::future::pending().await
        }
        *self.leads.borrow_and_update()
    }

    /// Returns once this server leads.
    pub async fn wait(&mut self) {
        if self.leads.wait_for(|leads| *leads).await.is_err() {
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
    async fn campaign(&mut self, leads: &watch::Sender<bool>) {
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
            let has_led = *leads.borrow();
            if has_led != leads_until.is_some() {
                leads.send_replace(!has_led);
            }
            match (has_led, leads_until) {
                (false, Some(_)) => tracing::info!(lease = self.terms.name, "leading: the controllers run here"),
                (true, None) => tracing::warn!(lease = self.terms.name, "lost the lease: the controllers pause"),
                _ => {}
            }
            sleep(pause).await;
        }
    }

    async fn release(&self) -> Result<(), Status> {
        let LeaseTerms { namespace, name, holder, .. } = &self.terms;
        let user = User::server();
        let client = Client::new(&*self.cluster, &user, name);
        let mut lease = client.get(&LEASES, namespace, name).await?;
        if lease["spec"]["holderIdentity"] == holder.as_str() {
            lease.entry("spec").remove("holderIdentity");
            client.update(&LEASES, lease).await?;
        }
        Ok(())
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
