//! Claims of a device class that stands for an extended resource count against that resource's quota too.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use wherry_cache::Collection;
use wherry_cluster::ApiResource;
use wherry_cluster::resources::{DEVICE_CLASSES, PODS, RESOURCE_CLAIMS};
use wherry_object::time::Timestamp;
use wherry_object::{Str, Value, format_str};

use crate::evaluator::DEVICES;
use crate::{Amounts, usage};

/// Before a class's name, it makes an extended resource.
pub(crate) const IMPLICIT: &str = "deviceclass.resource.kubernetes.io/";
const MADE_FOR_POD: &str = "resource.kubernetes.io/extended-resource-claim";

/// What the price of the claims of one namespace depends on.
pub(crate) struct ExtendedResources {
    classes: Collection,
    pods: Collection,
    claims: Collection,
    /// By the UID of a pod, the time and the name of the first claim that was made for it.
    first_claims: OnceLock<BTreeMap<Str, (Str, Str)>>,
}

/// The reference to the pod for whose extended resources the scheduler has made the claim.
fn pod_of(claim: &Value) -> Option<&Value> {
    let owner =
        claim.metadata()["ownerReferences"].items().iter().find(|it| it["controller"].as_bool() == Some(true))?;
    let is_made_for_pod = claim.metadata()["annotations"][MADE_FOR_POD] == "true";
    (is_made_for_pod && owner.api_version() == "v1" && owner.kind() == "Pod").then_some(owner)
}

impl ExtendedResources {
    pub fn new(cache: impl Fn(&ApiResource) -> Collection) -> ExtendedResources {
        let [classes, pods, claims] = [&DEVICE_CLASSES, &PODS, &RESOURCE_CLAIMS].map(cache);
        ExtendedResources { classes, pods, claims, first_claims: OnceLock::new() }
    }

    /// Adds to what the claim uses of each class.
    pub fn add_to(&self, used: &mut Amounts, claim: &Value, now: Timestamp) {
        let mut extended = Amounts::default();
        for (name, count) in &used.0 {
            let Some(class) = name.strip_suffix(DEVICES).and_then(|class| self.classes.get("", class)) else {
                continue;
            };
            let class = class.parse();
            if let Some(resource) = class["spec"]["extendedResourceName"].as_str() {
                extended.add(format_str!("requests.{resource}"), *count);
                extended.add(format_str!("requests.{IMPLICIT}{}", class.name()), *count);
            }
        }
        if extended.0.is_empty() {
            return;
        }
        let mut paid = Amounts::default();
        if let Some(pod) = self.payer(claim) {
            usage::of_pod(&mut paid, &pod, now);
        }
        let left = extended.0.iter().map(|(name, count)| (name.clone(), *count - paid.get(name)));
        used.add_all(&left.filter(|(_, count)| count.sign() > 0).collect());
    }

    /// The pod that has been charged for these devices already. It pays for one claim only.
    fn payer(&self, claim: &Value) -> Option<Value> {
        let owner = pod_of(claim)?;
        let pod = self.pods.get(claim.namespace(), owner["name"].text())?.parse();
        let is_its_claim = match pod["status"]["extendedResourceClaimStatus"]["resourceClaimName"].as_str() {
            Some(name) => name == claim.name(),
            None => self.first_claims(claim.namespace()).get(pod.uid()).is_none_or(|(_, name)| name == claim.name()),
        };
        (is_its_claim && owner["uid"] == pod.uid()).then_some(pod)
    }

    fn first_claims(&self, namespace: &str) -> &BTreeMap<Str, (Str, Str)> {
        self.first_claims.get_or_init(|| {
            let mut first = BTreeMap::<Str, (Str, Str)>::new();
            for claim in self.claims.snapshot().range(Some(namespace), None).filter(|it| it.mentions(MADE_FOR_POD)) {
                let claim = claim.parse();
                let Some(owner) = pod_of(&claim) else { continue };
                let order = (claim.metadata()["creationTimestamp"].text().into(), claim.name().into());
                let known = first.entry(owner["uid"].text().into()).or_insert_with(|| order.clone());
                *known = order.min(known.clone());
            }
            first
        })
    }
}
