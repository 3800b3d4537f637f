//! An AdmissionReview, and the engine's answer to it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use data_encoding::BASE64;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_access::user::service_account_name;
use wherry_budget::{Budget, Exhausted, Tenant};
use wherry_cluster::{ApiResource, Cluster, Origin};
use wherry_object::{Reason, Status, Value, json, value};
use wherry_policy::{AdmissionRequest, ApiServer, Duty, Engine, NAMESPACE, Operation, Route, TracedPolicy};

use crate::{NAME, patch};

const API_VERSION: &str = "admission.k8s.io/v1";
/// How long a resource that has just been defined may take to show in discovery.
const DISCOVERY_PATIENCE: Duration = Duration::from_secs(2);
const DISCOVERY_PAUSE: Duration = Duration::from_millis(10);

/// The `request` of an AdmissionReview that has all that its operation needs.
#[derive(Clone)]
pub(crate) struct Review {
    pub request: Value,
    operation: Operation,
}

impl Review {
    pub fn parse(body: &[u8]) -> Result<Review, String> {
        let review = json::parse_stored(body).map_err(|cause| format!("the body is not JSON: {cause}"))?;
        if review.api_version() != API_VERSION || review.kind() != "AdmissionReview" {
            return Err(format!("the body is no AdmissionReview of {API_VERSION}"));
        }
        let request = &review["request"];
        let resource = &request["resource"];
        for (field, text) in [
            ("uid", &request["uid"]),
            ("resource.version", &resource["version"]),
            ("resource.resource", &resource["resource"]),
        ] {
            if text.text().is_empty() {
                return Err(format!("request.{field} must be a string that is not empty"));
            }
        }
        let operation = Operation::parse(request["operation"].text())
            .ok_or("request.operation must be CREATE, UPDATE, DELETE or CONNECT")?;
        let needed = [("object", operation != Operation::Delete), ("oldObject", operation == Operation::Update)];
        for (field, is_needed) in needed {
            if request[field].as_map().is_none() && (is_needed || !request[field].is_null()) {
                return Err(format!("request.{field} must be an object"));
            }
        }
        Ok(Review { request: request.clone(), operation })
    }

    pub fn to_value(&self) -> Value {
        value!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": &self.request})
    }

    /// `response` lacks its `uid`.
    pub fn answer(&self, mut response: Value) -> Value {
        response.set("uid", &self.request["uid"]);
        value!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response})
    }

    /// What has led the engine to a request of its own is believed only of its accounts.
    fn requester(&self) -> (User, Origin) {
        let mut user = User::from_value(&self.request["userInfo"]);
        if user.name == service_account_name(NAMESPACE, NAME) {
            return (wherry_policy::bookkeeper().clone(), Origin::default());
        }
        let is_engine =
            user.extra.contains_key(Origin::EXTRA) && wherry_policy::accounts().iter().any(|it| it.name == user.name);
        let told = if is_engine { user.extra.remove(Origin::EXTRA) } else { None };
        let origin = told.and_then(|told| json::parse(told.first()?.as_bytes()).ok());
        (user, origin.as_ref().map(Origin::from_value).unwrap_or_default())
    }

    pub async fn resource(&self, cluster: &dyn Cluster) -> Result<Arc<ApiResource>, Status> {
        let [group, version, plural] = ["group", "version", "resource"].map(|it| self.request["resource"][it].text());
        let api_version = format!("{group}/{version}");
        let api_version = api_version.trim_start_matches('/');
        let subresource = self.request["subResource"].text();
        let began = Instant::now();
        while began.elapsed() < DISCOVERY_PATIENCE {
            let has_part = |it: &Arc<ApiResource>| subresource.is_empty() || it.subresource(subresource).is_some();
            if let Some(found) = cluster.discovery().find(api_version, plural).cloned().filter(has_part) {
                return Ok(found);
            }
            tokio::time::sleep(DISCOVERY_PAUSE).await;
        }
        let cause = format_args!("discovery does not list {plural:?} of {api_version:?}, or its subresource");
        Err(Status::new(Reason::ServiceUnavailable, cause))
    }
}

struct Caller<'a> {
    review: &'a Review,
    warnings: Mutex<Vec<String>>,
}

#[async_trait]
impl ApiServer for Caller<'_> {
    fn options(&self) -> Value {
        self.review.request["options"].clone()
    }

    fn warn(&self, warning: String) {
        self.warnings.lock().push(warning);
    }

    /// The API server converts to the version that a route names, so this is only asked while the routes change.
    async fn convert(&self, _: Value, from: &ApiResource, to: &ApiResource) -> Result<Value, Status> {
        let cause = format_args!("the webhook for {} of {} is being registered; try again", from.name, to.api_version);
        Err(Status::new(Reason::ServiceUnavailable, cause))
    }

    fn is_traced(&self) -> bool {
        false
    }

    fn trace(&self, _: TracedPolicy<'_>) {}
}

pub(crate) struct Judge {
    pub cluster: Arc<dyn Cluster>,
    pub engine: Arc<Engine>,
}

impl Judge {
    /// The `response`, by the deadline.
    pub async fn respond(&self, route: &Route, review: &Review, deadline: Instant) -> Value {
        let caller = Caller { review, warnings: Mutex::default() };
        let budget = Budget::until(deadline);
        let work = budget.run(Box::pin(self.judge(route, &caller, &budget)));
        let outcome = tokio::time::timeout_at(deadline.into(), work).await;
        let outcome = match (outcome, budget.exhausted()) {
            (Err(_), _) | (_, Some(Exhausted::Deadline)) => {
                Err(Status::new(Reason::Timeout, "the policies did not finish within the webhook's timeout"))
            }
            (_, Some(exhausted)) => Err(exhausted.into()),
            (Ok(outcome), None) => outcome,
        };
        let mut warnings = caller.warnings.into_inner();
        let mut response = match outcome {
            Ok(None) => value!({"allowed": true}),
            Ok(Some(changed)) => {
                let patch = json::to_vec(&patch::between(&review.request["object"], &changed).into());
                value!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64.encode(&patch)})
            }
            Err(failure) if route.ignores_errors && is_failure_to_judge(&failure) => {
                warnings.push(format!("admitted under failurePolicy Ignore: {failure}"));
                value!({"allowed": true})
            }
            Err(refusal) => refusing(refusal),
        };
        if !warnings.is_empty() {
            response.set("warnings", warnings);
        }
        response
    }

    async fn judge(&self, route: &Route, caller: &Caller<'_>, budget: &Budget) -> Result<Option<Value>, Status> {
        let Review { request, operation } = caller.review;
        let mut resource = caller.review.resource(&*self.cluster).await?;
        if route.duty == Duty::Mutate && resource.schema.is_none() {
            let schema = self.cluster.schema(&resource).await;
            Arc::make_mut(&mut resource).schema =
                schema.map_err(|cause| Status::new(Reason::ServiceUnavailable, cause))?;
        }
        let (user, origin) = caller.review.requester();
        let namespace = if resource.namespaced { request["namespace"].text() } else { "" };
        budget.assign(Tenant::new(&user.name, namespace)).await;
        let object = &request["object"];
        let old = request["oldObject"].as_map().map(|_| &request["oldObject"]);
        let subresource = request["subResource"].text();
        let names = [request["name"].text(), object.name(), request["oldObject"].name()];
        let is_whole = resource.at(subresource).kind() == (&resource.api_version, &resource.kind);
        let is_released = object.is_deleting() && object.finalizers().is_empty();
        let call = AdmissionRequest {
            cluster: &*self.cluster,
            server: caller,
            operation: *operation,
            resource: &resource,
            subresource,
            namespace,
            name: names.into_iter().find(|name| !name.is_empty()).unwrap_or_default(),
            old,
            user: &user,
            origin: &origin,
            dry_run: request["dryRun"].as_bool() == Some(true),
            is_committed: is_whole && resource.is_stored() && *operation != Operation::Connect,
            removes_object: is_released && object.metadata()["deletionGracePeriodSeconds"].is_zero(),
            selection: route.selection.as_ref(),
        };
        self.engine.review(route.duty, &call, object).await
    }
}

/// As opposed to a policy's refusal, or to a request that costs too much.
fn is_failure_to_judge(failure: &Status) -> bool {
    [Reason::Timeout, Reason::ServiceUnavailable, Reason::TooManyRequests].into_iter().any(|it| failure.is(it))
}

/// The API server puts the webhook's name in front by itself.
pub(crate) fn refusing(mut refusal: Status) -> Value {
    if let Some((_, rest)) =
        refusal.message.strip_prefix("admission webhook ").and_then(|it| it.split_once(" denied the request: "))
    {
        refusal.message = rest.into();
    }
    let mut status = refusal.to_value();
    status.make_map().retain(|field, _| field != "kind" && field != "apiVersion");
    value!({"allowed": false, "status": status})
}
