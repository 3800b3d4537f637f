//! Gives containers the default resources of their namespace, and keeps pods and claims within its ranges.

mod bounds;

use async_trait::async_trait;
use wherry_object::{Map, Status, Value, gofmt};
use wherry_quota::Amounts;
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};
use wherry_views::View;
use wherry_views::pod_totals::{self, Side};

use self::bounds::Asked;

const CONTAINERS: [(&str, &str); 2] = [("containers", "container"), ("initContainers", "init container")];

pub(crate) struct LimitRanger {
    ranges: Collection,
}

impl LimitRanger {
    pub fn new(store: &Store) -> LimitRanger {
        LimitRanger { ranges: store.collection("limitranges") }
    }

    fn ranges(&self, attempt: &Attempt<'_>) -> Vec<Value> {
        self.ranges.snapshot().range(Some(attempt.call.namespace), None).map(|range| range.tree()).collect()
    }
}

fn apply_defaults(range: &Value, pod: &mut Value) {
    let items = range["spec"]["limits"].items().iter().filter(|item| item["type"] == "Container");
    let merged = |key: &str| Map::from_iter(items.clone().flat_map(|item| item[key].entries().clone()));
    let defaults = [("requests", "request", merged("defaultRequest")), ("limits", "limit", merged("default"))];
    let mut changes = Vec::new();
    for (list, noun) in CONTAINERS {
        let Some(containers) = pod.entry("spec").get_mut(list).and_then(Value::as_list_mut) else { continue };
        for container in containers.make_mut() {
            for (side, side_noun, defaults) in &defaults {
                let missing = defaults.iter().filter(|(name, _)| container["resources"][*side].get(name).is_none());
                let missing = Vec::from_iter(missing);
                if !missing.is_empty() {
                    let names = gofmt::join(missing.iter().map(|(name, _)| name), ", ");
                    changes.push(format!("{names} {side_noun} for {noun} {}", container["name"].text()));
                }
                for (name, amount) in missing {
                    container.entry("resources").entry(side).set(name.clone(), amount);
                }
            }
        }
    }
    if !changes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", changes.join("; "));
        pod.entry("metadata").entry("annotations").set("kubernetes.io/limit-ranger", note);
    }
}

/// What an item of this type measures in the object.
fn subjects(limit_type: &str, is_pod: bool, object: &Value) -> Vec<Asked> {
    let asked = |resources: &Value| Asked {
        requests: Amounts::of(&resources["requests"]),
        limits: Amounts::of(&resources["limits"]),
    };
    let spec = &object["spec"];
    match (limit_type, is_pod) {
        ("Container", true) => {
            CONTAINERS.iter().flat_map(|(list, _)| spec[*list].items()).map(|it| asked(&it["resources"])).collect()
        }
        ("Pod", true) => {
            let [requests, limits] =
                [Side::Requests, Side::Limits].map(|side| Amounts(pod_totals::asked(View::of(spec), side)));
            vec![Asked { requests, limits }]
        }
        ("PersistentVolumeClaim", false) => vec![Asked { limits: Amounts::default(), ..asked(&spec["resources"]) }],
        _ => Vec::new(),
    }
}

#[async_trait]
impl Plugin for LimitRanger {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        let is_resize = attempt.call.subresource_name() == "resize";
        attempt.concerns("", "pods")
            && (is_resize || attempt.operation == Operation::Create && attempt.is_for("", "pods"))
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        (self.mutates(attempt) || attempt.writes("", "persistentvolumeclaims"))
            && !attempt.old.is_some_and(Value::is_deleting)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        self.ranges(attempt).iter().for_each(|range| apply_defaults(range, pod));
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        for range in self.ranges(attempt) {
            let mut faults = Vec::new();
            for item in range["spec"]["limits"].items() {
                for subject in subjects(item["type"].text(), attempt.concerns("", "pods"), object) {
                    faults.extend(subject.faults(item));
                }
            }
            if !faults.is_empty() {
                return Err(attempt.forbidden(object, gofmt::aggregate(faults)));
            }
        }
        Ok(())
    }
}
