//! The definitions and the rights that the engine needs.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use wherry_access::{Attributes, User};
use wherry_cluster::{ApiResource, Cluster};
use wherry_object::{Status, value};
use wherry_policy::Settings;

use crate::health::Problem;
use crate::install::rights::{self, Right};
use crate::own_client;

static OWN_REVIEWS: ApiResource = ApiResource::cluster_scoped(
    "selfsubjectaccessreviews.authorization.k8s.io",
    "authorization.k8s.io/v1",
    "SelfSubjectAccessReview",
);
const AT_ONCE: usize = 4;

/// Of the `account`, or without one of this process.
pub(crate) async fn check(
    cluster: &dyn Cluster,
    settings: &Settings,
    is_shadow: bool,
    account: Option<&User>,
) -> Result<Vec<Problem>, Status> {
    let discovery = cluster.discovery();
    let mut problems = Vec::new();
    let needed = wherry_policy::own_resources(settings);
    let missing =
        Vec::from_iter(needed.iter().filter(|it| discovery.versions(&it.name).is_empty()).map(|it| it.name.as_str()));
    if !missing.is_empty() {
        let problem = format_args!("these CustomResourceDefinitions are missing: {}", missing.join(", "));
        problems.push(Problem::new(problem, "run `wherry policy install --only crds | kubectl apply -f -`"));
    }
    let rights = rights::of_process(settings, is_shadow);
    let any_name = [String::new()];
    let mut questions = Vec::new();
    for right in &rights {
        for resource in &right.resources {
            for name in if right.names.is_empty() { &any_name[..] } else { &right.names } {
                questions.extend(right.verbs.iter().map(|verb| (right, resource.as_str(), name.clone(), *verb)));
            }
        }
    }
    let asked = Vec::from_iter(
        questions.iter().map(|(right, resource, name, verb)| is_allowed(cluster, account, right, resource, name, verb)),
    );
    let answers: Vec<bool> = stream::iter(asked).buffered(AT_ONCE).try_collect().await?;
    let mut lacking = BTreeMap::<_, Vec<&str>>::new();
    for ((right, resource, name, verb), _) in questions.iter().zip(answers).filter(|(_, is_allowed)| !is_allowed) {
        lacking.entry(right.describe(resource, name)).or_default().push(verb);
    }
    for (target, verbs) in lacking {
        let problem = format_args!("the engine's account may not {} {target}", verbs.join(", "));
        problems.push(Problem::new(problem, "apply the roles that `wherry policy install --only rbac` prints"));
    }
    Ok(problems)
}

async fn is_allowed(
    cluster: &dyn Cluster,
    account: Option<&User>,
    right: &Right,
    resource: &str,
    name: &str,
    verb: &str,
) -> Result<bool, Status> {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let Some(account) = account else {
        let attributes = value!({
            "verb": verb,
            "group": right.group.as_str(),
            "resource": resource,
            "subresource": subresource,
            "namespace": right.namespace(),
            "name": name,
        });
        let review =
            own_client(cluster).create(&OWN_REVIEWS, value!({"spec": {"resourceAttributes": attributes}})).await?;
        return Ok(review["status"]["allowed"].as_bool() == Some(true));
    };
    let anywhere = Attributes::for_resource(account, verb, &right.group, resource);
    let decision =
        cluster.review_access(&Attributes { subresource, namespace: right.namespace(), name, ..anywhere }).await;
    decision.reason().error().map_or(Ok(decision.is_allowed()), |cause| Err(Status::unclassified(cause)))
}
