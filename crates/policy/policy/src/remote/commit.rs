//! Whether a write that was admitted has happened. Another webhook, a quota or the store may still have refused it.

use std::time::Duration;

use wherry_cache::{Key, Snapshot};
use wherry_object::time::{SignedDuration, Timestamp, format_micros, parse_rfc3339};
use wherry_object::{Status, Str, Value, value};
use wherry_policy_engine::Operation;

use crate::{AdmissionRequest, Engine, policies, resources};

/// A little more than an API server gives a request.
const LONGEST_WRITE: Duration = Duration::from_secs(70);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How far the server's clock may be behind this one.
const SKEW: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Awaited {
    operation: Operation,
    resource: Str,
    key: Key,
    /// Empty for a create that is still being mutated.
    uid: Str,
    /// The [`Awaited::version_of`] the object before an update.
    before: Str,
    admitted: Timestamp,
}

pub(crate) enum Fate {
    /// With the object as it is now, which may be null.
    Committed(Value),
    /// Ask again after this time.
    Pending(Duration),
    Failed,
}

impl Awaited {
    /// None if the request leaves no trace to wait for.
    pub fn of(call: &AdmissionRequest<'_>, object: &Value) -> Option<Awaited> {
        if !call.is_committed || call.old == Some(object) {
            return None;
        }
        let subject = call.old.unwrap_or(object);
        let mut awaited = Awaited {
            operation: call.operation,
            resource: call.resource.name.clone(),
            key: Key::new(call.namespace, subject.name()),
            uid: subject.uid().into(),
            before: Str::default(),
            admitted: Timestamp::now(),
        };
        awaited.before = awaited.version_of(subject);
        Some(awaited)
    }

    /// The status of a policy changes at any time, and is not what its work waits for.
    fn version_of(&self, object: &Value) -> Str {
        match resources::named(&policies::RESOURCES, &self.resource) {
            Some(_) => object.generation().to_string().into(),
            None => object.resource_version().into(),
        }
    }

    fn object_in(&self, all: &Snapshot) -> Value {
        let object = all.get(&self.key.namespace, &self.key.name).map(|it| it.parse()).unwrap_or_default();
        let is_new = || {
            let created = parse_rfc3339(object.metadata()["creationTimestamp"].text());
            created.is_ok_and(|created| created.duration_until(self.admitted) < SKEW)
        };
        let is_same = if self.uid.is_empty() { is_new() } else { object.uid() == self.uid };
        if is_same { object } else { Value::Null }
    }

    fn is_shown_by(&self, object: &Value) -> bool {
        match self.operation {
            Operation::Create | Operation::Connect => !object.is_null(),
            Operation::Update => object.is_null() || self.version_of(object) != self.before,
            Operation::Delete => object.is_null() || object.is_deleting(),
        }
    }

    pub async fn fate(&self, engine: &Engine) -> Result<Fate, Status> {
        let cluster = &engine.cluster;
        let Some(resource) = cluster.discovery().storage_version(&self.resource).cloned() else {
            return Ok(self.unseen(self.age()));
        };
        let age = self.age();
        let object = self.object_in(&cluster.latest(&resource, &self.key.namespace, Some(&self.key.name)).await?);
        if !self.is_shown_by(&object) {
            return Ok(self.unseen(age));
        }
        // Work is done by the policies in the cache.
        let policies = resources::named(&policies::RESOURCES, &self.resource).map(|it| cluster.cache(it).snapshot());
        if policies.is_some_and(|cached| !self.is_shown_by(&self.object_in(&cached))) {
            return Ok(Fate::Pending(age.clamp(FIRST_PAUSE, LONGEST_PAUSE)));
        }
        Ok(Fate::Committed(object))
    }

    fn age(&self) -> Duration {
        self.admitted.duration_until(Timestamp::now()).try_into().unwrap_or_default()
    }

    fn unseen(&self, age: Duration) -> Fate {
        if age > LONGEST_WRITE { Fate::Failed } else { Fate::Pending(age.clamp(FIRST_PAUSE, LONGEST_PAUSE)) }
    }

    pub fn to_value(&self) -> Value {
        value!({
            "operation": self.operation.as_str(),
            "resource": &self.resource,
            "namespace": &self.key.namespace,
            "name": &self.key.name,
            "uid": &self.uid,
            "before": &self.before,
            "admitted": format_micros(self.admitted),
        })
    }

    pub fn from_value(record: &Value) -> Option<Awaited> {
        let text = |field: &str| Str::from(record[field].text());
        Some(Awaited {
            operation: Operation::parse(record["operation"].text())?,
            resource: text("resource"),
            key: Key::new(text("namespace"), text("name")),
            uid: text("uid"),
            before: text("before"),
            admitted: parse_rfc3339(record["admitted"].text()).ok()?,
        })
    }
}
