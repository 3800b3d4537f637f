//! What policies have done after a write.

use wherry_store::Revision;

use super::Rehearsal;
use crate::findings::title;
use crate::problems::Problem;

impl Rehearsal<'_> {
    pub(super) fn failed_work(&self, since: Revision) -> Vec<Problem> {
        let requests = self.sandbox.registry.store.collection("updaterequests.kyverno.io");
        if requests.last_change() <= since {
            return Vec::new();
        }
        let mut problems = Vec::new();
        for request in requests.snapshot().range(None, None).filter(|it| it.revision() > since).map(|it| it.parse()) {
            if request["status"]["state"] == "Failed" {
                let by = format!("the background work of {}", request["spec"]["policy"].text());
                problems.push(Problem::warning(&by, "", request["status"]["message"].text()));
            }
        }
        problems
    }

    pub(super) fn generated(&self, since: Revision) -> Vec<String> {
        let mut generated = Vec::new();
        for collection in self.sandbox.registry.store.collections().iter().filter(|it| it.last_change() > since) {
            for object in collection.snapshot().range(None, None).filter(|it| it.revision() > since) {
                if let Some(policy) = object.attributes().label("generate.kyverno.io/policy-name")
                    && object.key().namespace != "kyverno"
                {
                    generated.push(format!("{}, by the policy {policy}", title(&object.parse())));
                }
            }
        }
        generated.sort();
        generated
    }
}
