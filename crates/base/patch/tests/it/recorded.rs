//! Replays the requests that `cases/record.py` sent to kube-apiserver 1.34.3, each on the object that it then held.

use wherry_object::{Status, Value, json, value};
use wherry_patch::{FieldManager, ResetFields, ScaleOwnership, json_patch, merge_patch, strategic_merge};
use wherry_schema::{Schema, settle, zero_value};

use crate::boats::{BOAT, BoatVersions};
use crate::{builtin, entries, field_manager};

/// What the server sets or defaults after a patch, which is no part of this crate's work.
const SET_BY_SERVER: &[&str] = &[
    "creationTimestamp",
    "deck",
    "dnsPolicy",
    "generation",
    "imagePullPolicy",
    "managedFields",
    "namespace",
    "progressDeadlineSeconds",
    "protocol",
    "resourceVersion",
    "restartPolicy",
    "revisionHistoryLimit",
    "schedulerName",
    "status",
    "strategy",
    "terminationGracePeriodSeconds",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "uid",
];

#[test]
fn patches_answer_as_upstream_does() {
    let cases: Vec<Value> =
        include_str!("../cases/recorded.jsonl").lines().map(|line| json::parse(line.as_bytes()).unwrap()).collect();
    let mut differences = Vec::new();
    for story in cases.chunk_by(|a, b| a["story"] == b["story"]) {
        let mut live = Value::Null;
        for case in story {
            let (answer, result) = (&case["answer"], replay(case, &live));
            let (expected, found) = match &result {
                Ok(result) => (outcome(case, &live, answer), outcome(case, &live, result)),
                Err(status) => (with_sorted_causes(answer.clone()), with_sorted_causes(status.to_value())),
            };
            if expected != found {
                differences.push(format!("{case}\n   live: {live}\n wanted: {expected}\n  found: {found}"));
            }
            live = match result {
                Ok(scale) if case["subresource"] == "scale" => scaled_parent(&live, &scale),
                _ if answer.kind() == "Status" => live,
                _ => answer.clone(),
            };
        }
    }
    assert!(cases.len() > 200, "the recording is cut short");
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n"));
}

fn replay(case: &Value, stored: &Value) -> Result<Value, Status> {
    let subresource = case["subresource"].text();
    let (api_version, kind) =
        if subresource == "scale" { ("autoscaling/v1", "Scale") } else { (case.api_version(), case.kind()) };
    let schema: &Schema = if kind == "Boat" { &BOAT } else { builtin(api_version, kind) };
    let mut live = match stored {
        Value::Null => zero_value(schema),
        parent if subresource == "scale" => scale_of(parent),
        stored => stored.clone(),
    };
    if !stored.is_null() || kind == "Boat" {
        live.set("apiVersion", api_version);
        live.set("kind", kind);
    }
    let reset =
        ResetFields::exclude(if subresource == "status" { &[&["metadata"], &["spec"]] } else { &[&["status"]] });
    let now = entries(&case["answer"]).items().iter().map(|entry| entry["time"].text()).max().unwrap_or_default();
    let fields =
        FieldManager { subresource, reset: &reset, versions: &BoatVersions, now, ..field_manager(schema, api_version) };

    let (body, manager) = (&case["body"], case["manager"].text());
    let mut patched = match case["verb"].text() {
        "apply" => fields.apply(&live, body, manager, case["force"] == Value::Bool(true))?,
        "create" => body.clone(),
        "json" => json_patch(&live, body)?,
        "merge" => merge_patch(&live, body)?,
        _ => strategic_merge(schema, &live, body)?,
    };
    if case["verb"] != "apply" {
        // The answer stands in for the patched object with its defaults.
        let mut defaulted = if subresource == "scale" { patched.clone() } else { case["answer"].clone() };
        defaulted.entry("metadata").copy_from(patched.metadata(), "managedFields");
        fields.update(&live, &mut defaulted, manager);
        patched.entry("metadata").copy_from(defaulted.metadata(), "managedFields");
    }
    if kind != "Boat" {
        settle(schema, &mut patched).map_err(Status::bad_request)?;
    }
    Ok(patched)
}

fn outcome(case: &Value, live: &Value, object: &Value) -> Value {
    let mut owners = entries(object).clone();
    // Whether such a write keeps its times is settled after defaulting.
    if case["answer"].resource_version() == live.resource_version() {
        let mut untimed = owners.items().to_vec();
        untimed.iter_mut().for_each(|entry| drop(entry.remove("time")));
        untimed.sort_by(Value::total_cmp);
        owners = untimed.into();
    }
    // A Scale is answered without its entries.
    if case["subresource"] == "scale" {
        owners = Value::Null;
    }
    let is_status = case["subresource"] == "status";
    value!({"object": without_server_fields(if is_status { &object["status"] } else { object }), "owners": owners})
}

/// Upstream lists the managers of conflicts in any order.
fn with_sorted_causes(mut status: Value) -> Value {
    if let Some(Value::List(causes)) = status.entry("details").get_mut("causes") {
        causes.make_mut().sort_by(|a, b| a["message"].total_cmp(&b["message"]));
    }
    status
}

fn without_server_fields(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_server_fields).collect(),
        Value::Map(members) => {
            let is_default =
                |key: &str, member: &Value| matches!(key, "labels" | "securityContext") && member.is_zero();
            let kept = members
                .iter()
                .filter(|(key, it)| !it.is_null() && !SET_BY_SERVER.contains(&key.as_str()) && !is_default(key, it));
            Value::Map(kept.map(|(key, member)| (key.clone(), without_server_fields(member))).collect())
        }
        scalar => scalar.clone(),
    }
}

fn deployment_scale() -> ScaleOwnership {
    ScaleOwnership::new([("apps/v1", &["spec", "replicas"][..])])
}

fn scale_of(parent: &Value) -> Value {
    let mut scale = value!({"metadata": {"name": parent.name(), "uid": parent.uid()}, "spec": {"replicas": &parent["spec"]["replicas"]}});
    deployment_scale().to_scale(parent, &mut scale).unwrap();
    scale
}

/// The next request of the story shows whether this is what the server stored.
fn scaled_parent(parent: &Value, scale: &Value) -> Value {
    let mut parent = parent.clone();
    parent.entry("spec").copy_from(&scale["spec"], "replicas");
    deployment_scale().to_parent(scale, &mut parent, "apps/v1").unwrap();
    parent
}
