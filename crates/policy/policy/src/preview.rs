//! What a policy that is not stored would do to the objects that are.

use std::convert::Infallible;
use std::sync::Arc;
use wherry_access::User;
use wherry_cluster::{ApiResource, Client, ListOptions};
use wherry_policy_pipeline::{Environment, Evaluation, Host, Rules, Step};

use wherry_object::{Status, Value, value};
use wherry_policy_engine::{FailureAction, Outcome, Request, RuleKind, RuleResult};

use crate::author::Author;
use crate::cleanup::Cleanup;
use crate::identity::Identity;
use crate::policies::Policy;
use crate::{Engine, resources};

const MOST_EFFECTS: usize = 50_000;
const KINDS: &[RuleKind] = &[RuleKind::Validate, RuleKind::Mutate, RuleKind::MutateExisting, RuleKind::Generate];

enum Candidate {
    Policy(Box<Policy>),
    Cleanup(Box<Cleanup>),
}

impl Engine {
    /// Judges each object that `user` may list as if it were being created. `source` is valid and has its defaults.
    pub async fn preview(self: &Arc<Self>, user: &User, source: &Value) -> Result<Value, Status> {
        let is_kyvernos = source
            .api_version()
            .split('/')
            .next()
            .is_some_and(|it| ["kyverno.io", "policies.kyverno.io"].contains(&it));
        let candidate = match source.kind() {
            kind if !is_kyvernos || !kind.ends_with("Policy") => None,
            kind if kind.contains("Cleanup") || kind.contains("Deleting") => {
                Some(Candidate::Cleanup(Cleanup::new(source).into()))
            }
            _ => Policy::compile(source, &self.settings).map(|policy| Candidate::Policy(policy.into())),
        };
        let candidate = candidate
            .ok_or_else(|| Status::bad_request(format_args!("a {} is no policy of Kyverno's", source.kind())))?;
        let (covers, identity): (&(dyn Fn(&ApiResource) -> bool + Sync), _) = match &candidate {
            Candidate::Policy(policy) => (&|it| policy.may_cover(KINDS, it, ""), Identity::Admission),
            Candidate::Cleanup(policy) => (&|it| policy.covers(it), Identity::Cleanup),
        };
        let cluster = &*self.cluster;
        let client = Client::new(cluster, user, "preview");
        let home = source.namespace();
        let configured = self.configuration.current();
        let author = (!home.is_empty()).then(|| Arc::new(Author { namespace: home.into(), user: Some(user.clone()) }));
        let (mut effects, mut left_out, mut examined) = (Vec::new(), Vec::new(), 0_usize);
        for resource in
            resources::served(cluster, |it| covers(it) && it.is_stored() && (it.namespaced || home.is_empty()))
        {
            let listed = client.list(&resource, home, &ListOptions::default()).await;
            for item in listed.map_err(|refusal| left_out.push(refusal.to_string())).unwrap_or_default() {
                let request = &resources::request_for(cluster, &resource, item.to_value());
                if configured.settings.filters_out(&request.kind, "", &request.namespace, &request.name) {
                    continue;
                }
                if effects.len() >= MOST_EFFECTS {
                    left_out.push(format!("{} beyond the first {MOST_EFFECTS} effects", resource.name));
                    break;
                }
                let mut asker = self.asker(identity).for_author(author.as_ref());
                asker.is_dry_run = true;
                let session = asker.session();
                let exceptions = self.policies.of(&request.namespace).exceptions();
                let schema = resource.schema.as_deref();
                let environment = Environment { schema, ..exceptions.environment(&session, &configured.settings) };
                match &candidate {
                    Candidate::Policy(policy) => effects.extend(effects_of(policy, request, environment).await),
                    Candidate::Cleanup(policy) => {
                        let evaluation = Evaluation::new(request, environment);
                        match evaluation.resolve(|| policy.selects(&evaluation)).await {
                            Ok(true) => effects.push(effect("delete", &request.object, "", "")),
                            Ok(false) => {}
                            Err(cause) => effects.push(effect("error", &request.object, "", &cause)),
                        }
                    }
                }
                examined += 1;
                wherry_budget::checkpoint()?;
                if author.is_none() {
                    // An administrator's policy may have as much for each object as a request has.
                    wherry_budget::renew();
                }
                tokio::task::yield_now().await;
            }
        }
        Ok(value!({"examined": examined, "effects": effects, "leftOut": left_out}))
    }
}

fn effect(effect: &str, object: &Value, rule: &str, message: &str) -> Value {
    let (kind, namespace, name) = (object.kind(), object.namespace(), object.name());
    let message = wherry_manifests::Secrets::of([object]).hide(message);
    value!({"effect": effect, "kind": kind, "namespace": namespace, "name": name, "rule": rule, "message": message})
}

/// Names the fields alone, since the values may be secret.
fn change(before: &Value, after: &Value) -> Option<Value> {
    let fields = Vec::from_iter(wherry_object::changes(before, after).into_iter().map(|change| change.field));
    (!fields.is_empty()).then(|| effect("change", before, "", &fields.join(", ")))
}

#[derive(Default)]
struct Previewing(Vec<RuleResult>);

impl Host for Previewing {
    type Policy = Policy;
    type Error = Infallible;

    fn rules<'a>(&'a self, policy: &'a Policy, _: Step) -> Option<Rules<'a>> {
        Some(policy.rules())
    }

    async fn apply(
        &mut self,
        policy: &Policy,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Infallible> {
        let applied = policy.rules().apply(step, shared).await;
        let changed = applied.changes(shared.request());
        self.0.extend(applied.results);
        Ok(changed)
    }
}

async fn effects_of(policy: &Policy, request: &Request, environment: Environment<'_>) -> Vec<Value> {
    // A CEL policy would take the object for one of its targets.
    let mutate = if policy.id.is_classic() { Step::MutateWithTargets } else { Step::Mutate };
    let steps = [mutate, Step::Validate, Step::Generate];
    let mut host = Previewing::default();
    let Ok(mutated) =
        wherry_policy_pipeline::run(&mut host, &steps, std::slice::from_ref(policy), request, environment).await;
    let object = &request.object;
    let mut effects = Vec::from_iter(mutated.and_then(|mutated| change(object, &mutated)));
    for result in host.0 {
        let cause = format!("for {}", resources::describe(object));
        effects.extend(result.generated.iter().map(|it| effect("generate", &it.object, &result.rule, &cause)));
        effects.extend(
            result
                .target
                .iter()
                .filter(|_| result.outcome == Outcome::Pass)
                .filter_map(|it| change(&it.found["object"], &it.patched)),
        );
        let name = match (result.outcome, result.action) {
            (Outcome::Fail, FailureAction::Enforce) => "refuse",
            (Outcome::Fail, _) => "report",
            (Outcome::Error, _) => "error",
            _ => continue,
        };
        effects.push(effect(name, object, &result.rule, &result.message));
    }
    effects
}
