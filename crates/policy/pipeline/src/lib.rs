//! Takes a request through policies of every sort, in Kyverno's order. Admission, scans, `preview` and the CLI all
//! call [`run`], and differ in their [`Host`] and their steps.
//!
//! Invariant: nothing here does I/O. Look-ups go to the [`Environment`]'s session.
//! Invariant: a policy sees what every earlier one has made of the object.

mod evaluation;
mod images;
mod native;
mod rules;
mod targets;
mod triggers;

pub use evaluation::{Environment, Evaluation};
pub use native::{NativePolicy, Parameters};
pub use rules::Rules;
pub use triggers::Trigger;
use wherry_object::Value;
use wherry_policy_engine::Request;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Mutate,
    /// Also works out the changes to existing objects, which a server makes in the background.
    MutateWithTargets,
    VerifyImages,
    Validate,
    /// Validates an object that exists. A mutating policy fails if it would change it.
    Scan,
    /// Finds the rules whose background work the request sets off. See [`Trigger`].
    Trigger,
    /// Works out the objects to generate.
    Generate,
}

impl Step {
    /// What a server does before validation of the object.
    pub const MUTATING: &[Step] = &[Step::Mutate, Step::VerifyImages];
    /// All that a request leads to, its background work included.
    pub const ALL: &[Step] = &[Step::MutateWithTargets, Step::VerifyImages, Step::Validate, Step::Generate];
}

/// Whoever has the policies, and a use for their results.
pub trait Host {
    type Policy;
    type Error;

    /// None passes the policy over in this step.
    fn rules<'a>(&'a self, policy: &'a Self::Policy, step: Step) -> Option<Rules<'a>>;

    /// Calls [`Rules::apply`], with `shared` unless the policy has to see the request in another way. Returns the
    /// object that later policies are to see, if that is a new one. An error ends the run.
    fn apply(
        &mut self,
        policy: &Self::Policy,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> impl Future<Output = Result<Option<Value>, Self::Error>> + Send;

    fn with_object(&mut self, request: &Request, object: Value) -> Request {
        Request { object, ..request.clone() }
    }
}

/// Takes each step through all policies before the next. Returns the object if a policy has changed it.
pub async fn run<H: Host>(
    host: &mut H,
    steps: &[Step],
    policies: &[H::Policy],
    request: &Request,
    environment: Environment<'_>,
) -> Result<Option<Value>, H::Error> {
    debug_assert!(steps.is_sorted_by_key(|step| *step as u8));
    let mut turns = 0..steps.len() * policies.len();
    let mut changed: Option<Request> = None;
    loop {
        // What is derived from the request is shared until a policy changes it.
        let current = changed.as_ref().unwrap_or(request);
        let shared = Evaluation::new(current, environment);
        let mut object = None;
        while object.is_none()
            && let Some(turn) = turns.next()
        {
            let step = steps[turn / policies.len()];
            let policy = &policies[turn % policies.len()];
            if turn % policies.len() == 0 && matches!(step, Step::Validate | Step::Scan) {
                for verifier in images::verifiers(policies.iter().filter_map(|policy| host.rules(policy, step))) {
                    shared.resolve(|| verifier.validate(&shared.cel)).await;
                }
            }
            if host.rules(policy, step).is_some_and(|rules| rules.take_part_in(step)) {
                object = host.apply(policy, step, &shared).await?;
            }
        }
        drop(shared);
        match object {
            Some(object) => changed = Some(host.with_object(current, object)),
            None => return Ok(changed.map(|request| request.object)),
        }
    }
}

#[cfg(test)]
mod tests;
