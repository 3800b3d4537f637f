//! What is wrong with an installed engine, as an administrator can tell from outside.

use std::time::Duration;

use wherry_access::User;
use wherry_cluster::resources::{CLUSTER_ROLES, LEASES};
use wherry_cluster::{ApiResource, Client, ListOptions};
use wherry_object::time::{Timestamp, parse_rfc3339};
use wherry_object::{Reason, Status, Value};
use wherry_policy::{NAMESPACE, Settings};
use wherry_remote::Remote;
use wherry_remote_cluster::RemoteCluster;

use crate::health::Problem;
use crate::registration::{self, ENFORCING, SHADOWING};
use crate::{NAME, own_client, prerequisites};

static DEPLOYMENTS: ApiResource = ApiResource::in_namespaces("deployments.apps", "apps/v1", "Deployment");
const STALE_LEASE_SECONDS: i64 = 60;
const MOST_NAMED: usize = 50;

async fn find(
    client: &Client<'_>,
    resource: &ApiResource,
    namespace: &str,
    name: &str,
) -> Result<Option<Value>, Status> {
    match client.get(resource, namespace, name).await {
        Err(absence) if absence.is(Reason::NotFound) => Ok(None),
        found => found.map(Some),
    }
}

/// None if the cluster shows no sign of the engine. `settings_of` reads the flags in its Deployment.
pub async fn diagnose(
    remote: Remote,
    settings_of: impl Fn(&[String]) -> Option<(Settings, bool)>,
) -> Result<Option<Vec<Problem>>, Status> {
    let cluster = RemoteCluster::connect(remote).await?;
    let client = own_client(&cluster);
    let is_installed = find(&client, &CLUSTER_ROLES, "", NAME).await?.is_some();
    let lease = find(&client, &LEASES, NAMESPACE, NAME).await?;
    if !is_installed && lease.is_none() {
        return Ok(None);
    }
    let deployment = find(&client, &DEPLOYMENTS, NAMESPACE, NAME).await?.unwrap_or_default();
    let words = deployment["spec"]["template"]["spec"]["containers"][0]["args"].items().iter().skip(2);
    let flags = Vec::from_iter(words.map(|word| word.text().to_owned()));
    let Some((settings, is_shadow)) = settings_of(&flags) else {
        return Ok(Some(vec![Problem::new("the Deployment has flags that are refused", "see the log of its pods")]));
    };
    // One that runs outside has the rights of its kubeconfig, which are not known here.
    let account = is_installed.then(|| User::of_account(NAMESPACE, NAME).authenticated());
    let mut problems = prerequisites::check(&cluster, &settings, is_shadow, account.as_ref()).await?;

    let renewed = lease.and_then(|lease| parse_rfc3339(lease["spec"]["renewTime"].text()).ok());
    if renewed.is_none_or(|renewed| renewed.duration_until(Timestamp::now()).as_secs() > STALE_LEASE_SECONDS) {
        let remedy =
            format_args!("see `kubectl logs -n {NAMESPACE} deployment/{NAME}`, and the replicas' /health/readiness");
        problems
            .push(Problem::new("no replica leads, so policies do not become Ready and reports stand still", remedy));
    }
    for (resource, name) in if is_shadow { &SHADOWING[..] } else { &ENFORCING } {
        match find(&client, resource, "", name).await? {
            Some(found) => {
                problems.extend(registration::confirm(&client, resource, &found, Duration::ZERO).await.err())
            }
            None => problems.push(Problem::new(
                format_args!("there is no {} {name}", resource.kind),
                "the leader makes it once it runs",
            )),
        }
    }
    for resource in wherry_policy::own_resources(&Settings::default()) {
        let items = match client.list(resource, "", &ListOptions::default()).await {
            Err(absence) if absence.is(Reason::NotFound) => continue,
            items => items?,
        };
        problems.extend(items.iter().filter_map(|item| complaint(&item.to_value())).take(MOST_NAMED));
    }
    Ok(Some(problems))
}

/// Of a policy that is not ready, or of work that fails.
fn complaint(object: &Value) -> Option<Problem> {
    let status = &object["status"];
    if status["state"] == "Failed" {
        let problem =
            format_args!("work of the policy {} fails: {}", object["spec"]["policy"].text(), status["message"].text());
        return Some(Problem::new(problem, "mend the cause; the work is tried again by itself"));
    }
    let mut conditions = status["conditions"].items().iter().chain(status["conditionStatus"]["conditions"].items());
    let failed = conditions.find(|condition| condition["status"] == "False")?;
    let place = [object.namespace(), object.name()].join("/");
    let problem =
        format_args!("{} {} is not ready: {}", object.kind(), place.trim_start_matches('/'), failed["message"].text());
    Some(Problem::new(problem, "mend the cause; it becomes ready by itself"))
}
