//! In v1beta1 a request has no `exactly`, and a device keeps its fields under `basic`.

use wherry_object::{Map, Value};
use wherry_registry::Reshape;

pub(super) const VERSION: &str = "resource.k8s.io/v1beta1";

pub(super) static CLAIM: Reshape = Reshape {
    api_version: VERSION,
    to_rules: |claim| each(claim, &["spec", "devices", "requests"], nest_request),
    from_rules: |claim| each(claim, &["spec", "devices", "requests"], |request| flatten(request, "exactly")),
};

pub(super) static TEMPLATE: Reshape = Reshape {
    api_version: VERSION,
    to_rules: |template| (CLAIM.to_rules)(template.entry("spec")),
    from_rules: |template| (CLAIM.from_rules)(template.entry("spec")),
};

pub(super) static SLICE: Reshape = Reshape {
    api_version: VERSION,
    to_rules: |slice| each(slice, &["spec", "devices"], |device| flatten(device, "basic")),
    from_rules: |slice| each(slice, &["spec", "devices"], |device| nest(device, "basic", &["name"])),
};

fn each(object: &mut Value, path: &[&str], edit: impl Fn(&mut Value)) {
    if let Some(items) = path.iter().try_fold(object, |value, key| value.get_mut(key)).and_then(Value::as_list_mut) {
        items.make_mut().iter_mut().for_each(edit);
    }
}

fn nest_request(request: &mut Value) {
    nest(request, "exactly", &["name", "firstAvailable"]);
    // Go writes the class's name even in a request that only has alternatives.
    if request["exactly"].entries().iter().all(|(key, value)| key == "deviceClassName" && value.is_zero()) {
        request.remove("exactly");
    }
}

fn nest(item: &mut Value, key: &'static str, kept: &[&str]) {
    let (outer, inner): (Vec<_>, Vec<_>) = item
        .entries()
        .iter()
        .map(|(name, value)| (name.clone(), value.clone()))
        .partition(|(name, _)| kept.contains(&name.as_str()));
    *item = Value::Map(Map::from_iter(outer));
    item.set(key, Map::from_iter(inner));
}

fn flatten(item: &mut Value, key: &str) {
    for (name, value) in item.remove(key).unwrap_or_default().entries() {
        item.set(name.clone(), value);
    }
}
