//! Who rules act as.

use std::sync::LazyLock;
use wherry_cluster::{ApiResource, Client, Cluster};

use wherry_access::{Attributes, User};
use wherry_budget::{Budget, Exhausted, Tenant};

use crate::NAMESPACE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Identity {
    Admission,
    Background,
    Reports,
    Cleanup,
}

/// For the engine's own records, which no rule chooses: statuses, events and native policies.
pub(crate) static BOOKKEEPER: LazyLock<User> = LazyLock::new(|| User::system("system:controller:kyverno"));

impl Identity {
    pub const ALL: [Identity; 4] = [Identity::Admission, Identity::Background, Identity::Reports, Identity::Cleanup];

    pub fn controller(self) -> &'static str {
        ["admission-controller", "background-controller", "reports-controller", "cleanup-controller"][self as usize]
    }

    pub fn account(self) -> String {
        format!("kyverno-{}", self.controller())
    }

    pub fn user(self) -> &'static User {
        static USERS: LazyLock<[User; 4]> =
            LazyLock::new(|| Identity::ALL.map(|it| User::of_account(NAMESPACE, &it.account()).authenticated()));
        &USERS[self as usize]
    }

    pub fn client(self, cluster: &dyn Cluster) -> Client<'_> {
        Client::new(cluster, self.user(), self.controller())
    }

    /// Runs one unit of background work on the account of the namespace that it is for.
    pub async fn budgeted<T>(self, namespace: &str, work: impl Future<Output = T>) -> Result<T, Exhausted> {
        let budget = Budget::new(Tenant::new(self.controller(), namespace));
        let outcome = budget.run(work).await;
        budget.exhausted().map_or(Ok(outcome), Err)
    }

    /// Those of `verbs` that it may not use on an object, given by its subresource, namespace and name.
    pub async fn lacks<'v>(
        self,
        cluster: &dyn Cluster,
        verbs: &[&'v str],
        resource: &ApiResource,
        [subresource, namespace, name]: [&str; 3],
    ) -> Vec<&'v str> {
        let mut lacking = Vec::new();
        for verb in verbs {
            wherry_budget::pace();
            let anywhere = Attributes::for_resource(self.user(), verb, resource.group(), resource.plural());
            if cluster.authorize(&Attributes { subresource, namespace, name, ..anywhere }).await.is_err() {
                lacking.push(*verb);
            }
        }
        lacking
    }
}

/// Whom the engine's own requests are to be taken for, when they come back through a webhook.
pub fn bookkeeper() -> &'static User {
    &BOOKKEEPER
}
