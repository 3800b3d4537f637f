//! Takes each resource through all policies, in the order of admission.

use std::sync::Arc;

use anyhow::Result;
use wherry_manifests::{Document, Secrets};
use wherry_object::{Map, Str, Value, value};
use wherry_policy_cel::{CelCase, CelPolicy, Sort};
use wherry_policy_engine::{
    Case, Configuration, Mutated, Operation, Outcome, Policy, Request, RuleKind, RuleResult, Session, set_variable,
};

use crate::cluster::Cluster;
use crate::inputs::Values;
use crate::policies::{Compiled, Loaded, Policies};

pub struct Runner<'a> {
    pub policies: &'a Policies,
    pub cluster: Arc<Cluster>,
    pub values: Values,
    /// A UserInfo, or null.
    pub user: Value,
    pub configuration: Configuration,
}

/// What one policy made of one resource, in one stage.
pub struct Response<'a> {
    pub policy: &'a Loaded,
    /// The resource as the policy left it.
    pub patched: Value,
    /// Their messages and properties hold nothing of a Secret.
    pub results: Vec<RuleResult>,
    /// Those of `results`, as the rules gave them. Tests compare these, and print none.
    pub written_messages: Vec<Str>,
}

pub struct Judged<'a> {
    pub resource: &'a Document,
    /// A JSON payload, which is no Kubernetes object.
    pub is_payload: bool,
    pub responses: Vec<Response<'a>>,
    /// Those in the resource, and in what the policies made or changed.
    pub secrets: Secrets,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Mutate,
    VerifyImages,
    Validate,
    Generate,
}

/// A request and the variables that the kyverno CLI gives for it, which are fewer than a server's.
struct Setting {
    request: Request,
    variables: Value,
}

impl Response<'_> {
    /// A `fail` of a policy that is not scored is a `warn`.
    pub fn outcome_of(&self, result: &RuleResult) -> Outcome {
        if result.outcome == Outcome::Fail && self.policy.annotation("scored") == "false" {
            Outcome::Warn
        } else {
            result.outcome
        }
    }
}

impl<'a> Runner<'a> {
    pub fn judge_all(&self, resources: &'a [Document], are_payloads: bool) -> Result<Vec<Judged<'a>>> {
        let resources: Vec<&'a Document> = resources.iter().collect();
        let within_reach = Secrets::of(&self.cluster.objects);
        wherry_manifests::in_parallel(&resources, |share| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let judge = |resource: &&'a Document| runtime.block_on(self.judge(resource, are_payloads, &within_reach));
            Ok(share.iter().map(judge).collect())
        })
    }

    async fn judge(&self, resource: &'a Document, is_payload: bool, within_reach: &Secrets) -> Judged<'a> {
        let session = Session::new(self.cluster.clone());
        let mut plain = self.setting(&resource.value, &Map::new());
        let mut responses = Vec::new();
        for stage in [Stage::Mutate, Stage::VerifyImages, Stage::Validate, Stage::Generate] {
            for policy in self.policies.all.iter().filter(|policy| takes_part(policy, stage, is_payload)) {
                let object = &plain.request.object;
                let values = self.values.for_resource(policy.name(), object.name());
                let own = (!values.is_empty()).then(|| self.setting(object, &values));
                let setting = own.as_ref().unwrap_or(&plain);
                let Mutated { object: patched, results } =
                    session.resolve(|| self.apply(policy, stage, setting, &session)).await;
                if !patched.is_null() && patched != setting.request.object {
                    plain = self.setting(&patched, &Map::new());
                }
                let patched = if patched.is_null() { plain.request.object.clone() } else { patched };
                let written_messages = results.iter().map(|result| result.message.clone()).collect();
                responses.push(Response { policy, patched, results, written_messages });
            }
        }
        let results = responses.iter().flat_map(|response| &response.results);
        let made = results.flat_map(|result| {
            result.generated.iter().map(|it| &it.object).chain(result.target.iter().map(|it| &it.patched))
        });
        let secrets = Secrets::of([&resource.value, &plain.request.object].into_iter().chain(made));
        if !secrets.is_empty() || !within_reach.is_empty() {
            let hide = |text: &str| within_reach.hide(&secrets.hide(text));
            for result in responses.iter_mut().flat_map(|response| &mut response.results) {
                result.message = hide(&result.message).into();
                for (_, property) in result.properties.iter_mut() {
                    *property = hide(property.text()).into();
                }
            }
        }
        Judged { resource, is_payload, responses, secrets }
    }

    fn setting(&self, object: &Value, values: &Map) -> Setting {
        let operation = values.get("request.operation").and_then(|it| Operation::parse(it.text())).unwrap_or_default();
        let mut asked = value!({"namespace": object.namespace(), "operation": operation.as_str()});
        if operation != Operation::Delete {
            asked.set("object", object);
        }
        if matches!(operation, Operation::Update | Operation::Delete) {
            asked.set("oldObject", object);
        }
        let mut variables = value!({});
        if !self.user.is_null() {
            ["userInfo", "roles", "clusterRoles"].into_iter().for_each(|field| asked.copy_from(&self.user, field));
            let account = self.user["userInfo"]["username"].text().strip_prefix("system:serviceaccount:");
            let (namespace, name) = account.and_then(|account| account.split_once(':')).unwrap_or_default();
            variables = value!({"serviceAccountName": name, "serviceAccountNamespace": namespace});
        }
        variables.set("request", asked);
        values.iter().for_each(|(path, value)| set_variable(&mut variables, path, value));

        let names = |list: &Value| list.items().iter().map(|name| Str::from(name.text())).collect();
        let mut request = Request {
            operation,
            namespace_object: self.values.namespace(object.namespace()),
            user_info: self.user["userInfo"].clone(),
            roles: names(&self.user["roles"]),
            cluster_roles: names(&self.user["clusterRoles"]),
            ..Request::for_object(object.clone())
        };
        request.object = variables["request"].get("object").filter(|_| operation != Operation::Delete).into();
        request.old_object = variables["request"].get("oldObject").filter(|_| operation != Operation::Create).into();
        if let Some(parent) = self.values.parent_of(&request.kind) {
            (request.parent_kind, request.subresource) = parent;
        }
        request.resource = self.cluster.resource_of(&request.parent_kind).0;
        Setting { request, variables }
    }

    fn apply(&self, policy: &Loaded, stage: Stage, setting: &Setting, session: &Session) -> Mutated {
        match &policy.compiled {
            Compiled::Classic(classic) => {
                let rule_values = self.values.for_rules(policy.name());
                let case = Case::new(&setting.request, &self.configuration, session)
                    .with_exceptions(&self.policies.exceptions)
                    .with_variables(setting.variables.clone(), &rule_values);
                apply_classic(classic, stage, &case)
            }
            Compiled::Cel(cel) => apply_cel(
                cel,
                stage,
                &CelCase { exceptions: &self.policies.cel_exceptions, ..CelCase::new(&setting.request, session) },
            ),
            Compiled::Native(native) => native.apply(&setting.request, &self.cluster),
            Compiled::Invalid(_) => Mutated { object: Value::Null, results: Vec::new() },
        }
    }
}

fn takes_part(policy: &Loaded, stage: Stage, is_payload: bool) -> bool {
    match &policy.compiled {
        Compiled::Classic(classic) => {
            let mut stages = classic.rules().iter().map(|rule| stage_of(rule.kind()));
            !is_payload && stages.any(|own| own == stage || (own, stage) == (Stage::VerifyImages, Stage::Validate))
        }
        Compiled::Cel(cel) => {
            let own = match cel.sort {
                Sort::Mutating => Stage::Mutate,
                Sort::Validating if stage == Stage::VerifyImages && cel.verifies_images() => stage,
                Sort::Generating => Stage::Generate,
                Sort::Validating | Sort::Deleting => Stage::Validate,
            };
            stage == own && (is_payload == cel.is_for_json() || is_payload && cel.sort == Sort::Deleting)
        }
        Compiled::Native(native) => {
            !is_payload && stage == if native.mutates() { Stage::Mutate } else { Stage::Validate }
        }
        Compiled::Invalid(_) => false,
    }
}

fn stage_of(kind: RuleKind) -> Stage {
    match kind {
        RuleKind::Mutate | RuleKind::MutateExisting => Stage::Mutate,
        RuleKind::VerifyImages => Stage::VerifyImages,
        RuleKind::Validate => Stage::Validate,
        RuleKind::Generate => Stage::Generate,
    }
}

/// For a DeletingPolicy, `pass` means that it would delete the resource.
fn apply_cel(policy: &CelPolicy, stage: Stage, case: &CelCase<'_>) -> Mutated {
    let result = match policy.sort {
        Sort::Mutating => return policy.mutate(case),
        Sort::Validating if stage == Stage::VerifyImages => return policy.pin_images(case),
        Sort::Validating => policy.validate(case),
        Sort::Generating => policy.generate(case),
        Sort::Deleting => {
            let (outcome, message) = match policy.deletes(case) {
                Ok(true) => (Outcome::Pass, "resource matched".into()),
                Ok(false) => (Outcome::Fail, "resource did not match".into()),
                Err(cause) => (Outcome::Error, cause),
            };
            Some(RuleResult::new(policy.name(), RuleKind::Validate, outcome, message))
        }
    };
    Mutated { object: case.request.object.clone(), results: result.into_iter().collect() }
}

/// Work that a server would queue is done at once.
fn apply_classic(policy: &Policy, stage: Stage, case: &Case<'_>) -> Mutated {
    let mut applied = match stage {
        Stage::Mutate => policy.mutate(case),
        Stage::VerifyImages => return policy.verify_images(case),
        Stage::Validate => return Mutated { object: case.request.object.clone(), results: policy.validate(case) },
        Stage::Generate => Mutated { object: case.request.object.clone(), results: Vec::new() },
    };
    for owed in policy.background_work(case).into_iter().filter(|owed| stage_of(owed.kind) == stage) {
        applied.results.extend(match owed.outcome {
            Outcome::Pass if stage == Stage::Generate => policy.generate(case, &owed.rule),
            Outcome::Pass => policy.mutate_targets(case, &owed.rule),
            _ => vec![owed],
        });
    }
    applied
}
