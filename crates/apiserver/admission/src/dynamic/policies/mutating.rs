//! The MutatingAdmissionPolicy plugin.

use async_trait::async_trait;
use wherry_cel_admission::{Binding, Head, Inputs, MutatingPolicy};
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Cause, Reason, Status, Value};
use wherry_registry::Kind;
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;

use super::{Policies, Policy, Step, Task, configuration_error};
use crate::dynamic::GROUP;
use crate::dynamic::access::Access;
use crate::dynamic::compiled::Compile;
use crate::dynamic::progress::Progress;

const PLUGIN: &str = "MutatingAdmissionPolicy";

pub(crate) struct MutatingPolicies(Policies<MutatingPolicy>);

impl Compile for MutatingPolicy {
    fn compile(object: &Value) -> Self {
        MutatingPolicy::compile(object.name(), &object["spec"])
    }
}

impl Policy for MutatingPolicy {
    fn head(&self) -> &Head {
        &self.head
    }
}

impl MutatingPolicies {
    pub fn new(store: &Store) -> MutatingPolicies {
        MutatingPolicies(Policies::new(store, "mutating"))
    }
}

/// The failures of policies that do not ignore them.
#[derive(Default)]
struct Denials(Vec<(String, Reason)>);

impl Denials {
    fn add(&mut self, policy: &Head, binding: Option<&Binding>, cause: &str, reason: Reason) {
        let message = match binding {
            Some(binding) => {
                format!("policy '{}' with binding '{}' denied request: {cause}", policy.name, binding.name)
            }
            None => format!("policy {} denied request: {cause}", Quoted(&policy.name)),
        };
        self.0.extend((!policy.fails_open).then_some((message, reason)));
    }

    fn conclude(self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let Some((message, reason)) = self.0.first().cloned() else { return Ok(()) };
        let mut refusal = attempt.forbidden(object, "");
        (refusal.message, refusal.reason) = (message, reason);
        Err(self
            .0
            .into_iter()
            .fold(refusal, |refusal, (message, _)| refusal.with_cause(Cause { message, ..Cause::default() })))
    }
}

/// A patch whose result does not fit the kind refuses the request, whatever the failure policy.
fn adopt(kind: &Kind, mut patched: Value) -> Result<Value, Status> {
    if patched.api_version() != kind.api_version || patched.kind() != kind.name {
        return Err(Status::internal(format_args!("the patched object is no {} of {}", kind.name, kind.api_version)));
    }
    let unknown = kind.adopt(&mut patched).map_err(Status::internal)?;
    if unknown.is_empty() || kind.is_custom() {
        return Ok(patched);
    }
    let unknown = gofmt::join(unknown.iter().map(|path| format!("unknown field {}", Quoted(path))), ", ");
    Err(Status::internal(format_args!("strict decoding error: {unknown}")))
}

#[async_trait]
impl Plugin for MutatingPolicies {
    fn name(&self) -> &'static str {
        PLUGIN
    }

    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        // Policies that were stored while the feature was on stay idle while it is off.
        let is_served =
            || attempt.call.registry.catalog.snapshot().versions(GROUP, "mutatingadmissionpolicies").next().is_some();
        self.0.any_matches(attempt) && is_served()
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let (access, mut denials) = (Access::new(&attempt.call), Denials::default());
        let (mut progress, mut has_patched) = (Progress::recall(attempt, PLUGIN, object), false);
        for Step { policy, target, task } in &self.0.steps(attempt, object).await {
            let (binding, params) = match task {
                Task::Run { binding, params } => (&**binding, params),
                Task::Misconfigured { binding, cause } => {
                    let binding = binding.as_deref();
                    denials.add(&policy.head, binding, &configuration_error(binding, cause), Reason::Forbidden);
                    continue;
                }
            };
            let (mut objects, namespace) = (target.objects(attempt, object).await?, &self.0.namespace(attempt)?);
            let hold = |inputs: Inputs<'_>| policy.conditions_hold(Inputs { params, ..inputs });
            let hold = access.evaluate(attempt, target, &objects, hold).await.unwrap_or_else(|cause| {
                denials.add(&policy.head, Some(binding), &cause, Reason::Invalid);
                false
            });
            let id = vec![binding.name.clone(), params.namespace().into(), params.name().into()];
            if !hold || object.is_null() || !progress.is_due(&id) {
                continue;
            }
            let (kind, before) = (target.kind(&attempt.call), objects.new.clone());
            let span = attempt.call.notes.span(object);
            for step in policy.steps() {
                let apply =
                    |inputs: Inputs<'_>| policy.apply(step, Inputs { params, namespace, ..inputs }, Some(&kind.schema));
                match access.evaluate(attempt, target, &objects, apply).await {
                    Ok(patched) => (objects.new, has_patched) = (adopt(kind, patched)?, true),
                    Err(cause) => denials.add(&policy.head, Some(binding), &cause, Reason::Invalid),
                }
            }
            if objects.new != before {
                *object = target.to_requested(&attempt.call, objects.new).await?;
                progress.note_change();
            }
            span.end("mutation", format_args!("{PLUGIN} {}", policy.head.name), object, None);
            if policy.wants_reinvocation {
                progress.note_seen(id);
            }
        }
        // Upstream runs every policy that allows it a second time, even the one that made the last change.
        if has_patched {
            progress.note_change();
            attempt.reinvocation.request();
        }
        progress.keep(attempt, PLUGIN, object);
        denials.conclude(attempt, object)
    }
}
