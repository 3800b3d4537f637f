//! What one of the identities may do in all namespaces, learnt with one request for all resources.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wherry_access::Attributes;
use wherry_access::rbac::Rule;
use wherry_cluster::{ApiResource, Cluster};
use wherry_object::{Status, value};

use crate::identity::Identity;

static RULES_REVIEWS: ApiResource = ApiResource::cluster_scoped(
    "selfsubjectrulesreviews.authorization.k8s.io",
    "authorization.k8s.io/v1",
    "SelfSubjectRulesReview",
);
/// A review must name a namespace. None can be called this, so only what holds everywhere is listed.
const NO_NAMESPACE: &str = "all.namespaces";
const RECENT: Duration = Duration::from_secs(2);

pub(crate) struct Rights {
    identity: Identity,
    rules: Vec<Rule>,
}

impl Rights {
    pub async fn of(cluster: &dyn Cluster, identity: Identity) -> Result<Rights, Status> {
        let review = value!({"spec": {"namespace": NO_NAMESPACE}});
        let answer = identity.client(cluster).create(&RULES_REVIEWS, review).await?;
        Ok(Rights { identity, rules: answer["status"]["resourceRules"].items().iter().map(Rule::from_value).collect() })
    }

    pub fn allow(&self, verbs: &[&str], resource: &ApiResource) -> bool {
        verbs.iter().all(|verb| {
            let attributes = Attributes::for_resource(self.identity.user(), verb, resource.group(), resource.plural());
            self.rules.iter().any(|rule| rule.allows(&attributes))
        })
    }
}

/// Those of the background identity, which many requests ask for.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Option<(Instant, Arc<Rights>)>>);

impl Recent {
    pub async fn get(&self, cluster: &dyn Cluster) -> Result<Arc<Rights>, Status> {
        if let Some((_, rights)) = self.0.lock().as_ref().filter(|(asked, _)| asked.elapsed() < RECENT) {
            return Ok(rights.clone());
        }
        let rights = Arc::new(Rights::of(cluster, Identity::Background).await?);
        *self.0.lock() = Some((Instant::now(), rights.clone()));
        Ok(rights)
    }
}
