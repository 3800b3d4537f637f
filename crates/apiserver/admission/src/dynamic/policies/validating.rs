//! The ValidatingAdmissionPolicy plugin.

use async_trait::async_trait;
use wherry_cel_admission::{Head, Inputs, ValidatingPolicy};
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;

use super::report::Report;
use super::{Policies, Policy, Step, Task};
use crate::dynamic::access::Access;
use crate::dynamic::compiled::Compile;

pub(crate) struct ValidatingPolicies(Policies<ValidatingPolicy>);

impl Compile for ValidatingPolicy {
    fn compile(object: &Value) -> Self {
        ValidatingPolicy::compile(object.name(), &object["spec"])
    }
}

impl Policy for ValidatingPolicy {
    fn head(&self) -> &Head {
        &self.head
    }
}

impl ValidatingPolicies {
    pub fn new(store: &Store) -> ValidatingPolicies {
        ValidatingPolicies(Policies::new(store, "validating"))
    }
}

#[async_trait]
impl Plugin for ValidatingPolicies {
    fn name(&self) -> &'static str {
        "ValidatingAdmissionPolicy"
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.0.any_matches(attempt)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let (access, mut report) = (Access::new(&attempt.call), Report::new(attempt));
        for Step { policy, target, task } in &self.0.steps(attempt, object).await {
            let (span, earlier) = (attempt.call.notes.span(object), report.denials());
            match task {
                Task::Misconfigured { binding, cause } => report.misconfigured(&policy.head, binding.as_deref(), cause),
                Task::Run { binding, params } => match target.objects(attempt, object).await {
                    Ok(objects) => {
                        let namespace = &self.0.namespace(attempt)?;
                        let examine = |inputs: Inputs<'_>| policy.examine(Inputs { params, namespace, ..inputs });
                        report.add(&policy.head, binding, access.evaluate(attempt, target, &objects, examine).await);
                    }
                    Err(cause) => {
                        let cause = format!("failed to convert object version: {cause}");
                        report.misconfigured(&policy.head, Some(binding), cause);
                    }
                },
            }
            let refusal = report.refusal(earlier, object);
            span.end(
                "admission",
                format_args!("ValidatingAdmissionPolicy {}", policy.head.name),
                object,
                refusal.as_ref(),
            );
        }
        report.conclude(object)
    }
}
