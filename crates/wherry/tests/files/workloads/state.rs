//! Reduces a namespace to what two correct controller managers agree on.

use std::collections::BTreeMap;

use regex::Regex;
use wherry_object::{Map, Value, json, value};

/// Times before 2021 are the script's own.
const MADE_UP: [(&str, &str); 6] = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>"),
    (r"20(2[1-9]|[3-9][0-9])(-[0-9-]{5}T00:00:00\+)", "<year>$2"),
    (r"20(2[1-9]|[3-9][0-9])-[0-9-]{5}T[0-9:]{8}Z", "<time>"),
    (r#""resourceVersion":"[0-9]+""#, r#""resourceVersion":"<revision>""#),
    (r"-[bcdfghjklmnpqrstvwxz24-9]{5}([^a-z0-9-])", "-*$1"),
    (r"-[23][0-9]{7}([^a-z0-9])", "-<minute>$1"),
];
const SOURCES: [&str; 8] = [
    "deployment-controller",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
    "daemonset-controller",
    "job-controller",
    "cronjob-controller",
    "controllermanager",
];

pub struct Reducer {
    masks: Vec<(Regex, &'static str)>,
    /// The reasons of events whose messages depend on timing.
    reasons_only: Value,
}

impl Reducer {
    pub fn new(script: &Value) -> Reducer {
        let masks = MADE_UP.iter().map(|(pattern, mask)| (Regex::new(pattern).unwrap(), *mask)).collect();
        Reducer { masks, reasons_only: script["reasonsOnly"].clone() }
    }

    /// Objects by resource and name. Those that are equal but for their generated names are counted.
    pub fn reduce(&self, lists: Vec<(String, Vec<Value>)>) -> Value {
        let mut state = value!({});
        let mut by_name = BTreeMap::<String, Vec<Value>>::new();
        for (resource, objects) in lists {
            for object in objects {
                if resource == "events" {
                    self.note_event(&object, &mut state);
                    continue;
                }
                let mut object = self.masked(&essence(&resource, object));
                let name = object.metadata_mut().remove("name").unwrap();
                by_name.entry(format!("{resource} {}", name.text())).or_default().push(object);
            }
        }
        for (name, mut objects) in by_name {
            objects.sort_by(Value::total_cmp);
            for (position, equal) in objects.chunk_by(|left, right| left == right).enumerate() {
                let mut object = equal[0].clone();
                object.set("count", equal.len());
                state.set(if position == 0 { name.clone() } else { format!("{name} ({position})") }, object);
            }
        }
        state
    }

    fn note_event(&self, event: &Value, state: &mut Value) {
        let source = event["source"]["component"].text();
        if !SOURCES.contains(&source) {
            return;
        }
        let about = &event["involvedObject"];
        let parts = [&about["kind"], &about["name"], &event["type"], &event["reason"]].map(Value::text);
        let message = event["message"].text();
        let masked = self.masked(&value!([format!("events {} {source}", parts.join(" ")), message]));
        let messages = state.entry(masked[0].text()).make_map();
        if !self.reasons_only.items().contains(&event["reason"]) && !message.starts_with("(combined") {
            messages.insert(masked[1].text(), true);
        }
    }

    fn masked(&self, value: &Value) -> Value {
        let text = self.masks.iter().fold(value.to_string(), |text, (it, mask)| it.replace_all(&text, *mask).into());
        json::parse_stored(text.as_bytes()).unwrap()
    }
}

fn essence(resource: &str, mut object: Value) -> Value {
    let writers = object.metadata()["managedFields"].items().iter().map(|entry| {
        (format!("{} {}", entry["manager"].text(), entry["subresource"].text()).trim_end().to_owned(), true)
    });
    let writers = Map::from_iter(writers.filter(|(writer, _)| writer.starts_with("kube-controller-manager")));
    object.set("writers", writers);
    let generation = object.generation();
    let left_out = ["uid", "namespace", "resourceVersion", "creationTimestamp", "managedFields"];
    object.metadata_mut().retain(|key, _| !left_out.contains(&key.as_str()));
    object.make_map().retain(|key, _| key != "apiVersion" && key != "kind");
    if let Some(conditions) = object.get_mut("status").and_then(|status| status.get_mut("conditions")) {
        *conditions = Value::Map(conditions.items().iter().map(|it| (it["type"].text(), it)).collect());
    }
    match resource {
        // How many steps a rollout takes is a matter of timing.
        "replicasets" => {
            object.metadata_mut().remove("generation");
            let is_observed = object["status"]["observedGeneration"].as_int() == Some(generation);
            object.entry("status").set("observedGeneration", is_observed);
        }
        // The rest is the scheduler's and the script's.
        "pods" => {
            object.entry("spec").remove("nodeName");
            let status = &object["status"];
            let status = value!({"phase": &status["phase"], "ready": &status["conditions"]["Ready"]["status"]});
            object.set("status", status);
        }
        // The rest is the volume binder's.
        "persistentvolumeclaims" => drop(object.remove("status")),
        _ => {}
    }
    drop_nulls(&mut object);
    object
}

fn drop_nulls(value: &mut Value) {
    if let Some(map) = value.as_map_mut() {
        map.retain(|_, member| {
            drop_nulls(member);
            !member.is_null()
        });
    }
}

/// A merge patch.
pub fn delta(before: &Value, after: &Value) -> Value {
    let (Some(before), Some(after)) = (before.as_map(), after.as_map()) else { return after.clone() };
    let removed = before.keys().filter(|key| !after.contains_key(key)).map(|key| (key.clone(), Value::Null));
    let changed = after.iter().filter(|(key, member)| before.get(key) != Some(member));
    let changed = changed.map(|(key, member)| (key.clone(), delta(before.get(key).unwrap_or(Value::null()), member)));
    Value::Map(removed.chain(changed).collect())
}

pub fn apply(state: &mut Value, delta: &Value) {
    let Some(changes) = delta.as_map() else { return *state = delta.clone() };
    state.make_map();
    for (key, change) in changes {
        if change.is_null() {
            state.remove(key);
        } else {
            apply(state.entry(key), change);
        }
    }
}
