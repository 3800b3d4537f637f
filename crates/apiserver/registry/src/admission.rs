//! The chain of admission plugins.
//!
//! Invariant: a plugin's error refuses the request. Nothing here turns one into an admission.
//! Invariant: so does an exhausted budget, even if the plugin ignores errors. Else one policy could starve the next.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use wherry_object::{Status, Value};
use wherry_store::Write;

use crate::Call;
use crate::metrics::AdmissionClock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        }
    }
}

/// What a plugin is asked about, besides the object.
pub struct Attempt<'a> {
    pub call: Call<'a>,
    pub operation: Operation,
    /// Empty while a name is still to be generated.
    pub name: &'a str,
    pub old: Option<&'a Value>,
    /// The `DeleteOptions` of a delete. For other operations, see `Call::options`.
    pub delete_options: Option<&'a Value>,
    /// For a charge: whether this update takes the last finalizer away, so that the object goes.
    pub removes_object: bool,
    pub reinvocation: Reinvocation,
}

/// Lets a mutating plugin have the whole mutating chain run once more.
#[derive(Default)]
pub struct Reinvocation {
    requested: AtomicBool,
    is_second_pass: AtomicBool,
    /// What plugins remember from the first pass for the second, each under its name.
    pub memory: Mutex<Vec<(&'static str, Box<dyn Any + Send>)>>,
}

impl Reinvocation {
    pub fn request(&self) {
        self.requested.store(true, Ordering::Relaxed);
    }

    pub fn is_second_pass(&self) -> bool {
        self.is_second_pass.load(Ordering::Relaxed)
    }
}

impl<'a> Attempt<'a> {
    pub(crate) fn new(call: &Call<'a>, name: &'a str, old: Option<&'a Value>) -> Attempt<'a> {
        let operation = if old.is_some() { Operation::Update } else { Operation::Create };
        Attempt {
            call: *call,
            operation,
            name,
            old,
            delete_options: None,
            removes_object: false,
            reinvocation: Reinvocation::default(),
        }
    }

    /// Whether this is about a resource such as `("apps", "deployments")`, or about one of its subresources.
    pub fn concerns(&self, group: &str, resource: &str) -> bool {
        self.call.resource.id.resource == resource && self.call.resource.id.group == group
    }

    /// Whether this is about the resource itself, not a subresource.
    pub fn is_for(&self, group: &str, resource: &str) -> bool {
        self.call.subresource.is_none() && self.concerns(group, resource)
    }

    /// Whether this creates or updates the resource itself.
    pub fn writes(&self, group: &str, resource: &str) -> bool {
        matches!(self.operation, Operation::Create | Operation::Update) && self.is_for(group, resource)
    }

    /// What the write asks of quotas, if anything.
    pub fn demand<'d>(&'d self, object: &'d Value) -> Option<wherry_quota::Demand<'d>> {
        let resource = self.call.resource.storage().ok()?.collection.name();
        let cache = |other: &wherry_cluster::ApiResource| self.call.registry.store.collection(&other.name);
        wherry_quota::Demand::of(resource, self.call.subresource_name(), object, self.old, cache)
    }

    /// The usual refusal. An object without a name yet is called by its `generateName`.
    pub fn forbidden(&self, object: &Value, cause: impl std::fmt::Display) -> Status {
        let names = [self.name, object.name(), object.metadata()["generateName"].text()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
        Status::forbidden(&self.call.resource.id, name, cause)
    }
}

/// A plugin says what it matches, so that other requests cost it one call. The object is null for a delete.
#[async_trait]
pub trait Plugin: Send + Sync {
    /// For metrics and traces. The type's own name will do where it is upstream's.
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>().rsplit(':').next().unwrap_or_default()
    }

    fn mutates(&self, _attempt: &Attempt<'_>) -> bool {
        false
    }

    fn validates(&self, _attempt: &Attempt<'_>) -> bool {
        false
    }

    /// Must leave the object normalized and defaulted: write through views, or end with `Kind::adopt`.
    async fn mutate(&self, _attempt: &Attempt<'_>, _object: &mut Value) -> Result<(), Status> {
        Ok(())
    }

    async fn validate(&self, _attempt: &Attempt<'_>, _object: &Value) -> Result<(), Status> {
        Ok(())
    }

    fn charges(&self, _attempt: &Attempt<'_>) -> bool {
        false
    }

    /// Whether [`Plugin::charges`] is also to be asked about deletes, and updates that remove the object.
    fn charges_deletes(&self) -> bool {
        false
    }

    /// Runs last, for a create, an update or a delete that all plugins have admitted. Runs again if the charge is overtaken.
    async fn charge(&self, _attempt: &Attempt<'_>, _object: &Value) -> Result<Option<Charge>, Status> {
        Ok(None)
    }
}

/// Writes that commit together with an object or not at all, such as the usage of a quota.
pub struct Charge {
    pub writes: Vec<Write>,
    /// Held until the commit is over, so that requests take turns rather than overtake each other.
    pub turn: Box<dyn Any + Send + Sync>,
}

/// The enabled plugins, in order.
#[derive(Default)]
pub struct Chain(pub Vec<Arc<dyn Plugin>>);

impl Chain {
    pub(crate) async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let managers = object.metadata()["managedFields"].clone();
        self.mutate_once(attempt, object).await?;
        if attempt.reinvocation.requested.load(Ordering::Relaxed) {
            attempt.reinvocation.is_second_pass.store(true, Ordering::Relaxed);
            self.mutate_once(attempt, object).await?;
        }
        if object.metadata()["managedFields"] != managers
            && let Err(cause) = wherry_patch::managed_fields_are_valid(object)
        {
            attempt.call.warn(format!(".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated mutating admission controller; please fix your requests: {cause}"));
            object.metadata_mut().insert("managedFields", managers);
        }
        Ok(())
    }

    async fn mutate_once(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let mut clock = AdmissionClock::start(attempt, "admit");
        for plugin in &self.0 {
            if attempt.call.admits && plugin.mutates(attempt) {
                let span = attempt.call.notes.span(object);
                let outcome = plugin.mutate(attempt, object).await;
                span.end_around("mutation", plugin.name(), object, outcome.as_ref().err());
                clock.plugin_ran(plugin.name(), outcome.is_err());
                wherry_budget::checkpoint()?;
                outcome?;
            }
        }
        clock.finish(false);
        Ok(())
    }

    pub(crate) async fn charge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Vec<Charge>, Status> {
        let is_stored = attempt.call.resource.storage().is_ok();
        let mut charges = Vec::new();
        for plugin in &self.0 {
            let is_removal = attempt.operation == Operation::Delete || attempt.removes_object;
            let is_asked = !is_removal || plugin.charges_deletes();
            if attempt.call.admits && is_stored && is_asked && plugin.charges(attempt) {
                let span = attempt.call.notes.span(object);
                let charge = plugin.charge(attempt, object).await;
                span.end("charge", plugin.name(), object, charge.as_ref().err());
                charges.extend(charge?);
            }
        }
        Ok(charges)
    }

    pub(crate) async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        attempt.call.registry.confirm_admission_is_known()?;
        let (mut clock, notes, mut verdict) = (AdmissionClock::start(attempt, "validate"), attempt.call.notes, Ok(()));
        for plugin in &self.0 {
            if attempt.call.admits && plugin.validates(attempt) {
                let span = notes.span(object);
                let outcome = plugin.validate(attempt, object).await;
                span.end_around("admission", plugin.name(), object, outcome.as_ref().err());
                clock.plugin_ran(plugin.name(), outcome.is_err());
                wherry_budget::checkpoint()?;
                verdict = verdict.and(outcome);
                if verdict.is_err() && !notes.trace.as_ref().is_some_and(|trace| trace.goes_on) {
                    break;
                }
            }
        }
        verdict.inspect(|()| clock.finish(false))
    }
}
