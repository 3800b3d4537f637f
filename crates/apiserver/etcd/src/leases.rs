//! The leases by which etcd deletes objects when they are due.

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::members::Members;
use crate::messages::{Grant, Lease};
use crate::reads::READ_TIME;

/// etcd deletes all of a lease's keys in one step.
const MOST_OBJECTS: usize = 1000;

pub struct Leases {
    reuse: Duration,
    granted: Mutex<Vec<Granted>>,
}

struct Granted {
    id: i64,
    ends: SystemTime,
    /// Until when it is offered to more objects.
    is_open_until: SystemTime,
    objects: usize,
}

impl Leases {
    pub fn new(reuse: Duration) -> Leases {
        Leases { reuse, granted: Mutex::default() }
    }

    /// A lease that ends no sooner than `due`, and at most a twentieth of its time later.
    pub async fn until(&self, members: &Members, due: SystemTime) -> Result<i64, String> {
        let now = SystemTime::now();
        let needed = due.duration_since(now).unwrap_or_default();
        let slack = self.reuse.min(needed / 20);
        if let Some(id) = self.share(now, due, slack) {
            return Ok(id);
        }
        let grant = Grant { seconds: (needed + slack).as_secs() + 1 };
        let Lease { id } = members.insist(Grant::METHOD, &grant, READ_TIME).await.map_err(|failure| failure.message)?;
        self.granted.lock().push(Granted { id, ends: due + slack, is_open_until: now + slack, objects: 1 });
        Ok(id)
    }

    fn share(&self, now: SystemTime, due: SystemTime, slack: Duration) -> Option<i64> {
        let mut granted = self.granted.lock();
        granted.retain(|lease| lease.is_open_until > now && lease.objects < MOST_OBJECTS);
        let lease = granted.iter_mut().find(|lease| lease.ends.duration_since(due).is_ok_and(|more| more <= slack))?;
        lease.objects += 1;
        Some(lease.id)
    }
}
