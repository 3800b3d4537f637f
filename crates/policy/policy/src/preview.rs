//! What a policy that is not stored would do to the objects that are.

use std::sync::Arc;

use wherry_object::{Status, Value, value};
use wherry_policy_engine::{FailureAction, Outcome, RuleKind, RuleResult};
use wherry_registry::options::ListOptions;
use wherry_registry::{Client, Resource};

use crate::author::Author;
use crate::cleanup::Cleanup;
use crate::identity::Identity;
use crate::policies::{Body, Judging, Policy};
use crate::{Engine, resources};

const MOST_EFFECTS: usize = 50_000;
const KINDS: &[RuleKind] = &[RuleKind::Validate, RuleKind::Mutate, RuleKind::MutateExisting, RuleKind::Generate];

enum Candidate {
    Judging(Box<Policy>),
    Cleanup(Box<Cleanup>),
}

impl Engine {
    /// Judges each object that `client` may list as if it were being created. `source` is valid and has its defaults.
    pub async fn preview(self: &Arc<Self>, client: &Client<'_>, source: &Value) -> Result<Value, Status> {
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
            _ => Policy::compile(source, &self.settings).map(|policy| Candidate::Judging(policy.into())),
        };
        let candidate = candidate
            .ok_or_else(|| Status::bad_request(format_args!("a {} is no policy of Kyverno's", source.kind())))?;
        let (covers, identity): (&(dyn Fn(&Resource) -> bool + Sync), _) = match &candidate {
            Candidate::Judging(policy) => (&|it| policy.may_cover(KINDS, it, ""), Identity::Admission),
            Candidate::Cleanup(policy) => (&|it| policy.covers(it), Identity::Cleanup),
        };
        let registry = client.registry();
        let home = source.namespace();
        let configured = self.configuration.current();
        let author =
            (!home.is_empty()).then(|| Arc::new(Author { namespace: home.into(), user: Some(client.user().clone()) }));
        let (mut effects, mut left_out, mut examined) = (Vec::new(), Vec::new(), 0_usize);
        for resource in
            resources::served(registry, |it| covers(it) && it.storage().is_ok() && (it.namespaced || home.is_empty()))
        {
            let listed = client.list(resources::path(&resource), home, &ListOptions::default()).await;
            for item in listed.map_err(|refusal| left_out.push(refusal.to_string())).unwrap_or_default() {
                let request = &resources::request_for(registry, &resource, item.to_value());
                if configured.settings.filters_out(&request.kind, "", &request.namespace, &request.name) {
                    continue;
                }
                if effects.len() >= MOST_EFFECTS {
                    left_out.push(format!("{} beyond the first {MOST_EFFECTS} effects", resource.id));
                    break;
                }
                let mut asker = self.asker(identity).for_author(author.as_ref());
                asker.is_dry_run = true;
                let session = asker.session();
                let exceptions = self.policies.of(&request.namespace).exceptions();
                let judging = &Judging::new(request, &session, &configured.settings, &exceptions)
                    .with_schema(&resource.kind.schema);
                match &candidate {
                    Candidate::Judging(policy) => effects.extend(effects_of(policy, judging).await),
                    Candidate::Cleanup(policy) => match judging.resolve(|| policy.selects(judging)).await {
                        Ok(is_selected) => {
                            effects.extend(is_selected.then(|| effect("delete", &request.object, "", "")))
                        }
                        Err(cause) => effects.push(effect("error", &request.object, "", &cause)),
                    },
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

async fn effects_of(policy: &Policy, judging: &Judging<'_>) -> Vec<Value> {
    let (object, mutated) = (&judging.request().object, policy.mutate(judging).await);
    let mut effects = Vec::from_iter(change(object, &mutated.object));
    let mut results: Vec<RuleResult> = mutated.results;
    results.extend(policy.validate(judging).await);
    for rule in policy.work.iter().take_while(|_| wherry_budget::checkpoint().is_ok()) {
        let evaluate = || match &policy.body {
            Body::Classic(classic) if rule.generates => classic.generate(&judging.classic, &rule.name),
            Body::Classic(classic) => classic.mutate_targets(&judging.classic, &rule.name),
            Body::Cel(cel) => Vec::from_iter(rule.generates.then(|| cel.generate(&judging.cel)).flatten()),
        };
        if judging.resolve(|| crate::work::is_triggered(policy, rule, judging)).await {
            results.extend(judging.resolve(evaluate).await);
        }
    }
    for result in results {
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
