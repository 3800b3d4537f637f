//! Takes each resource through all policies, in the order of admission.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use wherry_manifests::{Document, Secrets};
use wherry_object::{Map, Str, Value, value};
use wherry_policy_cel::Sort;
use wherry_policy_engine::{Configuration, Mutated, Operation, Outcome, Request, RuleResult, Session, set_variable};
use wherry_policy_pipeline::{Environment, Evaluation, Host, Rules, Step};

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

/// What one policy made of one resource, in one step.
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
        let environment = Environment {
            exceptions: &self.policies.exceptions,
            cel_exceptions: &self.policies.cel_exceptions,
            ..Environment::new(&session, &self.configuration)
        };
        let Setting { request, variables } = self.setting(&resource.value, &Map::new());
        let policies = Vec::from_iter(&self.policies.all);
        let mut host = Offline { runner: self, is_payload, variables, responses: Vec::new() };
        let Ok(changed) = wherry_policy_pipeline::run(&mut host, Step::ALL, &policies, &request, environment).await;
        let last = changed.unwrap_or(request.object);
        let mut responses = host.responses;
        let results = responses.iter().flat_map(|response| &response.results);
        let made = results.flat_map(|result| {
            result.generated.iter().map(|it| &it.object).chain(result.target.iter().map(|it| &it.patched))
        });
        let secrets = Secrets::of([&resource.value, &last].into_iter().chain(made));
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

    fn rules<'r>(&'r self, policy: &'r Loaded, is_payload: bool) -> Option<Rules<'r>> {
        match &policy.compiled {
            Compiled::Cel(cel) => {
                let is_for_it = is_payload == cel.is_for_json() || is_payload && cel.sort == Sort::Deleting;
                is_for_it.then_some(Rules::Cel(cel))
            }
            _ if is_payload => None,
            Compiled::Classic(classic) => Some(Rules::Classic(classic)),
            Compiled::Native(native) => Some(Rules::Native(native, &*self.cluster)),
            Compiled::Invalid(_) => None,
        }
    }
}

/// Gives each policy the values that the user has set for it.
struct Offline<'r, 'a> {
    runner: &'r Runner<'a>,
    is_payload: bool,
    /// For the object as it is now.
    variables: Value,
    responses: Vec<Response<'a>>,
}

impl<'a> Host for Offline<'_, 'a> {
    type Policy = &'a Loaded;
    type Error = Infallible;

    fn rules<'r>(&'r self, policy: &'r &'a Loaded, _: Step) -> Option<Rules<'r>> {
        self.runner.rules(policy, self.is_payload)
    }

    async fn apply(
        &mut self,
        policy: &&'a Loaded,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Infallible> {
        let runner = self.runner;
        let Some(rules) = runner.rules(policy, self.is_payload) else { return Ok(None) };
        let object = &shared.request().object;
        let values = runner.values.for_resource(policy.name(), object.name());
        let own = (!values.is_empty()).then(|| runner.setting(object, &values));
        let (request, variables) = match &own {
            Some(own) => (&own.request, &own.variables),
            None => (shared.request(), &self.variables),
        };
        let rule_values = runner.values.for_rules(policy.name());
        let evaluation = Evaluation::new(request, shared.environment).with_variables(variables.clone(), &rule_values);
        let applied = rules.apply(step, &evaluation).await;
        let changed = applied.changes(request);
        let Mutated { object: patched, results } = applied;
        let patched = if patched.is_null() { request.object.clone() } else { patched };
        let written_messages = results.iter().map(|result| result.message.clone()).collect();
        self.responses.push(Response { policy, patched, results, written_messages });
        Ok(changed)
    }

    fn with_object(&mut self, _: &Request, object: Value) -> Request {
        let Setting { request, variables } = self.runner.setting(&object, &Map::new());
        self.variables = variables;
        request
    }
}
