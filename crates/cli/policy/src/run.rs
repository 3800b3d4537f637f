//! Takes each resource through all policies, in the order of admission.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use wherry_manifests::{Document, Secrets};
use wherry_object::{Map, Str, Value, value};
use wherry_policy_cel::Sort;
use wherry_policy_engine::{
    Case, Configuration, Gvk, Mutated, Operation, Outcome, Request, RuleKind, RuleResult, Session, set_variable,
};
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

/// What a document is judged as.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// The object of a request. An operation here wins over the one in the values.
    Resource(Option<Operation>),
    /// An object that exists, for a MutatingPolicy that changes what its own constraints match.
    Existing,
    /// A JSON document, which is no Kubernetes object.
    Payload,
}

/// What one policy made of one resource, in one step.
pub struct Response<'a> {
    pub policy: &'a Loaded,
    /// The resource as the policy left it. Null for a cleanup policy.
    pub patched: Value,
    /// Their messages and properties hold nothing of a Secret.
    pub results: Vec<RuleResult>,
    /// Those of `results`, as the rules gave them. Tests compare these, and print none.
    pub written_messages: Vec<Str>,
}

pub struct Judged<'a> {
    pub resource: &'a Document,
    pub input: Input,
    pub responses: Vec<Response<'a>>,
    /// Those in the resource, and in what the policies made or changed.
    pub secrets: Secrets,
}

/// A request and the variables that the kyverno CLI gives for it, which are fewer than a server's.
struct Setting {
    request: Request,
    variables: Value,
}

impl Judged<'_> {
    fn has_results(&self) -> bool {
        self.responses.iter().any(|response| !response.results.is_empty())
    }
}

impl<'a> Response<'a> {
    fn new(policy: &'a Loaded, patched: Value, results: Vec<RuleResult>) -> Response<'a> {
        let written_messages = results.iter().map(|result| result.message.clone()).collect();
        Response { policy, patched, results, written_messages }
    }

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
    pub fn judge_all(&self, resources: &'a [Document], input: Input) -> Result<Vec<Judged<'a>>> {
        let resources: Vec<&'a Document> = resources.iter().collect();
        let within_reach = self.cluster.secrets();
        wherry_manifests::in_parallel(&resources, |share| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let judge = |resource: &&'a Document| runtime.block_on(self.judge(resource, input, &within_reach));
            Ok(share.iter().map(judge).filter(|it| input != Input::Existing || it.has_results()).collect())
        })
    }

    async fn judge(&self, resource: &'a Document, input: Input, within_reach: &Secrets) -> Judged<'a> {
        let session = Session::new(self.cluster.clone());
        let environment = Environment {
            exceptions: &self.policies.exceptions,
            cel_exceptions: &self.policies.cel_exceptions,
            schema: self.cluster.kinds.schema_of(&Gvk::of(&resource.value)),
            ..Environment::new(&session, &self.configuration)
        };
        let Setting { request, variables } = self.setting(&resource.value, input, Map::new());
        let policies = Vec::from_iter(&self.policies.all);
        let mut host = Offline { runner: self, input, variables, responses: Vec::new() };
        let Ok(changed) = wherry_policy_pipeline::run(&mut host, Step::ALL, &policies, &request, environment).await;
        let mut responses = host.responses;
        if let Input::Resource(_) = input {
            responses.extend(self.clean_up(&request, &session).await);
        }
        let last = changed.unwrap_or(request.object);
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
        Judged { resource, input, responses, secrets }
    }

    /// What the cleanup policies make of the object as it is in its file. `pass` means that one would delete it.
    async fn clean_up(&self, request: &Request, session: &Session) -> Vec<Response<'a>> {
        let mut responses = Vec::new();
        for policy in &self.policies.all {
            let Compiled::Cleanup(cleanup) = &policy.compiled else { continue };
            let case = Case::new(request, &self.configuration, session);
            let (outcome, message) = match session.resolve(|| cleanup.selects(&case)).await {
                Ok(true) => (Outcome::Pass, "resource matched".into()),
                Ok(false) => (Outcome::Fail, "resource did not match".into()),
                Err(cause) => (Outcome::Error, cause),
            };
            let result = RuleResult::new(policy.name(), RuleKind::Validate, outcome, message);
            responses.push(Response::new(policy, Value::Null, vec![result]));
        }
        responses
    }

    fn setting(&self, object: &Value, input: Input, mut values: Map) -> Setting {
        match input {
            Input::Resource(Some(operation)) => drop(values.insert("request.operation", operation.as_str())),
            Input::Existing | Input::Payload => drop(values.remove("request.operation")),
            Input::Resource(None) => {}
        }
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
        let described = self.values.namespace(object.namespace());
        let mut request = Request {
            operation,
            namespace_object: if described.is_null() { self.cluster.namespace(object.namespace()) } else { described },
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
        request.resource = self.cluster.kinds.resource_of(&request.parent_kind).0;
        Setting { request, variables }
    }

    fn rules<'r>(&'r self, policy: &'r Loaded, input: Input) -> Option<Rules<'r>> {
        match &policy.compiled {
            Compiled::Cel(cel) => {
                let is_for_it = match input {
                    // A ValidatingPolicy in JSON mode takes a resource for a document like any other.
                    Input::Resource(_) => !cel.is_for_json() || cel.sort == Sort::Validating && !cel.verifies_images(),
                    Input::Existing => cel.sort == Sort::Mutating && cel.mutates_existing() && !cel.has_targets(),
                    Input::Payload => cel.is_for_json() || cel.sort == Sort::Deleting,
                };
                is_for_it.then_some(Rules::Cel(cel))
            }
            _ if !matches!(input, Input::Resource(_)) => None,
            Compiled::Classic(classic) => Some(Rules::Classic(classic)),
            Compiled::Native(native) => Some(Rules::Native(native, &*self.cluster)),
            Compiled::Cleanup(_) | Compiled::Invalid(_) => None,
        }
    }
}

/// Gives each policy the values that the user has set for it.
struct Offline<'r, 'a> {
    runner: &'r Runner<'a>,
    input: Input,
    /// For the object as it is now.
    variables: Value,
    responses: Vec<Response<'a>>,
}

impl<'a> Host for Offline<'_, 'a> {
    type Policy = &'a Loaded;
    type Error = Infallible;

    fn rules<'r>(&'r self, policy: &'r &'a Loaded, _: Step) -> Option<Rules<'r>> {
        self.runner.rules(policy, self.input)
    }

    async fn apply(
        &mut self,
        policy: &&'a Loaded,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Infallible> {
        let runner = self.runner;
        let Some(rules) = runner.rules(policy, self.input) else { return Ok(None) };
        let object = shared.request().subject();
        let values = runner.values.for_resource(policy.name(), object.name());
        let own = (!values.is_empty()).then(|| runner.setting(object, self.input, values));
        let (request, variables) = match &own {
            Some(own) => (&own.request, &own.variables),
            None => (shared.request(), &self.variables),
        };
        let rule_values = runner.values.for_rules(policy.name());
        let evaluation = Evaluation::new(request, shared.environment).with_variables(variables.clone(), &rule_values);
        let applied = match rules {
            Rules::Cel(cel) if self.input == Input::Existing => {
                evaluation.resolve(|| cel.mutate_target(&evaluation.cel, None)).await
            }
            _ => rules.apply(step, &evaluation).await,
        };
        let changed = applied.changes(request);
        let Mutated { object: patched, results } = applied;
        let patched = if patched.is_null() { request.subject().clone() } else { patched };
        self.responses.push(Response::new(policy, patched, results));
        Ok(changed)
    }

    fn with_object(&mut self, _: &Request, object: Value) -> Request {
        let Setting { request, variables } = self.runner.setting(&object, self.input, Map::new());
        self.variables = variables;
        request
    }
}
