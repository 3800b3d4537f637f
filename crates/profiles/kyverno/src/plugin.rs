//! The engine as an admission plugin.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_cluster::{ApiResource, Cluster};
use wherry_object::{Status, Str, Value};
use wherry_policy::{AdmissionRequest, ApiServer, Engine, Findings, Mutation, TracedPolicy};
use wherry_registry::SubresourceHandler;
use wherry_registry::admission::{Attempt, Charge, Operation, Plugin};
use wherry_registry::trace::Step;

const NAME: &str = "Kyverno";

pub(crate) struct Kyverno {
    pub engine: Arc<Engine>,
    pub cluster: Arc<dyn Cluster>,
}

struct InProcess<'a>(&'a Attempt<'a>);

/// What the mutating phase has found. One request may write several objects, so it says about which.
struct Mutated {
    resource: Str,
    namespace: Str,
    /// Empty if it was still to be generated.
    name: Str,
    findings: Findings,
}

impl Mutated {
    fn is_about(&self, call: &AdmissionRequest<'_>) -> bool {
        self.resource == call.resource.name
            && self.namespace == call.namespace
            && [call.name, ""].contains(&&*self.name)
    }
}

impl Kyverno {
    fn request<'a>(&'a self, server: &'a InProcess<'a>) -> AdmissionRequest<'a> {
        let attempt = server.0;
        let call = &attempt.call;
        let resource = call.resource.described();
        let is_whole = call.subresource.is_none_or(|it| matches!(it.handler, SubresourceHandler::Part(_)));
        AdmissionRequest {
            cluster: &*self.cluster,
            server,
            operation: match attempt.operation {
                Operation::Create => wherry_policy::Operation::Create,
                Operation::Update => wherry_policy::Operation::Update,
                Operation::Delete => wherry_policy::Operation::Delete,
                Operation::Connect => wherry_policy::Operation::Connect,
            },
            resource,
            subresource: call.subresource_name(),
            namespace: call.namespace,
            name: attempt.name,
            old: attempt.old,
            user: call.user,
            origin: &call.notes.origin,
            dry_run: call.is_dry_run(),
            is_committed: is_whole && resource.is_stored(),
            removes_object: attempt.removes_object,
            selection: None,
        }
    }
}

/// Whether nothing has changed the object since the first pass.
fn is_own_output(attempt: &Attempt<'_>, object: &Value) -> bool {
    let memory = attempt.reinvocation.memory.lock();
    memory.iter().any(|(plugin, output)| *plugin == NAME && output.downcast_ref() == Some(object))
}

#[async_trait]
impl Plugin for Kyverno {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        self.engine.mutates(&self.request(&InProcess(attempt)))
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let server = InProcess(attempt);
        let call = &self.request(&server);
        if !is_own_output(attempt, object)
            && let Some(Mutation { object: changed, findings }) = self.engine.mutate(call, object).await?
        {
            if let Some(changed) = changed {
                *object = changed;
                attempt.reinvocation.request();
            }
            attempt.reinvocation.memory.lock().push((NAME, Box::new(object.clone())));
            if !attempt.reinvocation.is_second_pass() {
                let resource = call.resource.name.clone();
                let mutated = Mutated { resource, namespace: call.namespace.into(), name: call.name.into(), findings };
                *attempt.call.notes.mutation_results.lock() = Some(Box::new(mutated));
            }
        }
        self.engine.sign(call, object).await;
        Ok(())
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.engine.validates(&self.request(&InProcess(attempt)))
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let server = InProcess(attempt);
        let call = &self.request(&server);
        let mutations = {
            let results = attempt.call.notes.mutation_results.lock();
            let mutated = results.as_ref().and_then(|results| results.downcast_ref::<Mutated>());
            mutated.filter(|it| it.is_about(call)).map(|it| it.findings.clone()).unwrap_or_default()
        };
        self.engine.validate(call, object, mutations).await
    }

    fn charges(&self, attempt: &Attempt<'_>) -> bool {
        self.engine.may_owe_work(&self.request(&InProcess(attempt)))
    }

    fn charges_deletes(&self) -> bool {
        true
    }

    async fn charge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Option<Charge>, Status> {
        let (writes, reservation) = self.engine.owed_work(&self.request(&InProcess(attempt)), object).await?;
        Ok((!writes.is_empty()).then(|| Charge { writes, turn: Box::new(reservation) }))
    }
}

#[async_trait]
impl ApiServer for InProcess<'_> {
    fn options(&self) -> Value {
        wherry_admission::request_options(self.0)
    }

    fn warn(&self, warning: String) {
        self.0.call.warn(warning);
    }

    async fn convert(&self, object: Value, from: &ApiResource, to: &ApiResource) -> Result<Value, Status> {
        let catalog = &self.0.call.registry.catalog;
        let [from, to] = [from, to].map(|it| catalog.find(it.group(), it.version(), it.plural()));
        let (from, to) = from.zip(to).ok_or_else(Status::no_such_path)?;
        wherry_admission::convert(object, &from, &to).await
    }

    fn is_traced(&self) -> bool {
        self.0.call.notes.is_traced()
    }

    fn trace_audit(&self, policy: &str, message: &str) {
        self.0.call.notes.record_audit(policy, message);
    }

    fn trace(&self, TracedPolicy { stage, name, taken, before, after, refusal }: TracedPolicy<'_>) {
        let step = Step { stage, name, taken, before: before.clone(), after: after.clone(), refusal: refusal.cloned() };
        self.0.call.notes.record(step);
    }
}
