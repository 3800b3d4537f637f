//! Takes every base object through its life, with mistakes along the way, and compares with the reference's answers.
//!
//! This is the part of `tools/parity.py` that needs no reference at test time. An accepted mistake is recorded as a
//! checksum of the object, a refused one as its causes.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use wherry_object::{Value, json, value};

use super::answer::{self, Masks};
use super::{files, is_listed, stem, steps};
use crate::api::{Cluster, Connection, workspace};

/// Mistakes are tried on this many fields of each object, evenly spread.
const FIELDS_PER_OBJECT: usize = 8;
/// Addresses, node ports and the names that are generated for pods.
const MASKS: [&str; 3] = [r"10\.96\.\d+\.\d+", r"\b3[0-2]\d{3}\b", r"-[bcdfghjklmnpqrstvwxz2456789]{5}\b"];

#[test]
fn base_objects_answer_as_the_reference_did() {
    let recording = workspace().join("tests/parity/answers.jsonl.gz");
    if std::env::var_os("WHERRY_RECORD").is_some() && is_listed("WHERRY_SCENARIOS", "sweep").unwrap_or(true) {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        sweep(&Cluster::reference(&[])).iter().for_each(|answer| writeln!(packed, "{answer}").unwrap());
        std::fs::write(&recording, packed.finish().unwrap()).unwrap();
    }
    let mut recorded = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(recording).unwrap()).read_to_string(&mut recorded).unwrap();
    let actual = sweep(&Cluster::wherry(&["--in-memory"]));
    assert_eq!(recorded.lines().count(), actual.len(), "the base objects have changed: run `cargo xtask record sweep`");
    let differences = Vec::from_iter(recorded.lines().zip(&actual).filter_map(|(expected, actual)| {
        Some(format!(
            "{}: {}",
            actual["request"].text(),
            answer::difference(&json::parse(expected.as_bytes()).unwrap(), actual)?
        ))
    }));
    assert!(
        differences.is_empty(),
        "{} of {} answers differ:\n{}",
        differences.len(),
        actual.len(),
        differences.join("\n")
    );
}

fn sweep(cluster: &Cluster) -> Vec<Value> {
    let read = |path: &std::path::PathBuf| (stem(path).to_owned(), json::parse(&std::fs::read(path).unwrap()).unwrap());
    let mut bases = Vec::from_iter(files("tests/parity/objects", "json").iter().map(read));
    // Definitions come before their objects, and a stored ServiceCIDR would change what Services get.
    bases.sort_by_key(|(_, object)| (object.kind() != "CustomResourceDefinition", object.kind() == "ServiceCIDR"));
    let mut run =
        Run { connection: cluster.connect(), masks: Masks::new(&MASKS.map(Value::from)), answers: Vec::new() };
    bases.into_iter().for_each(|(name, object)| run.visit(&name, object));
    run.answers
}

struct Run {
    connection: Connection,
    masks: Masks,
    answers: Vec<Value>,
}

impl Run {
    fn visit(&mut self, name: &str, mut object: Value) {
        let root = format!("/{}/{}", if object.api_version() == "v1" { "api" } else { "apis" }, object.api_version());
        let listed = self.ask(value!({"request": format!("GET {root}"), "until": {"code": 200}}));
        let is_stored = |it: &&Value| it["kind"] == object.kind() && it["verbs"].items().contains(&"watch".into());
        let Some(resource) = listed["body"]["resources"].items().iter().find(is_stored) else { return };
        let namespace = Some(object.namespace()).filter(|it| !it.is_empty()).unwrap_or(name).to_owned();
        let scope =
            if resource["namespaced"].is_zero() { String::new() } else { self.prepare_namespace(&namespace, &object) };
        let collection = format!("{root}{scope}/{}", resource["name"].text());
        let url = format!("{collection}/{}", object.name());
        let status = object.remove("status");

        for (mistake, mistaken) in mistakes(&object) {
            self.note(
                &format!("{name}, create, {mistake}"),
                value!({"request": format!("POST {collection}?dryRun=All"), "body": mistaken}),
                true,
            );
        }
        self.note(
            &format!("{name}, create"),
            value!({"request": format!("POST {collection}"), "body": &object}),
            false,
        );
        // The server adds a status of its own to these, at a moment of its choosing.
        if matches!(object.kind(), "CustomResourceDefinition" | "APIService" | "FlowSchema") {
            return;
        }
        let mut stored = self.ask(value!({"request": format!("GET {url}")}))["body"].clone();
        stored.metadata_mut().remove("managedFields");
        for (mistake, mut update) in mistakes(&object).into_iter().step_by(3) {
            update.metadata_mut().insert("resourceVersion", stored.resource_version());
            self.note(
                &format!("{name}, update, {mistake}"),
                value!({"request": format!("PUT {url}?dryRun=All"), "body": update}),
                true,
            );
        }
        if let Some(status) = status {
            stored.set("status", status);
            self.note(
                &format!("{name}, status"),
                value!({"request": format!("PUT {url}/status"), "body": stored}),
                false,
            );
        }
        self.note(&format!("{name}, delete"), value!({"request": format!("DELETE {url}")}), false);
    }

    fn prepare_namespace(&mut self, namespace: &str, object: &Value) -> String {
        self.ask(value!({"request": "POST /api/v1/namespaces", "body": {"metadata": {"name": namespace}}}));
        for account in
            ["default", object["spec"]["serviceAccountName"].text()].into_iter().filter(|_| object.kind() == "Pod")
        {
            self.ask(value!({"request": format!("POST /api/v1/namespaces/{namespace}/serviceaccounts"), "body": {"metadata": {"name": account}}}));
        }
        format!("/namespaces/{namespace}")
    }

    fn ask(&mut self, step: Value) -> Value {
        steps::send_until(&mut self.connection, &step)
    }

    fn note(&mut self, title: &str, step: Value, is_brief: bool) {
        let mut answer = self.ask(step);
        answer.remove("warnings");
        if is_brief {
            answer.entry("body").entry("metadata").remove("managedFields");
        }
        let mut answer = self.masks.reduce(answer, None);
        let body = &answer["body"];
        if body["status"] == "Failure" {
            let causes = body["details"]["causes"]
                .items()
                .iter()
                .map(|cause| format!("{} {}", cause["reason"].text(), cause["field"].text()));
            answer.set("body", Value::from_iter(BTreeSet::from_iter(causes)));
        } else if is_brief {
            let mut checksum = flate2::Crc::new();
            checksum.update(&json::to_vec(body));
            answer.set("body", i64::from(checksum.sum()));
        }
        answer.set("request", title);
        self.answers.push(answer);
    }
}

/// Copies of the object with one field removed, or set to something that is likely to be wrong.
fn mistakes(object: &Value) -> Vec<(String, Value)> {
    let mut leaves = Vec::new();
    for (key, member) in
        object.entries().iter().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"))
    {
        collect_leaves(vec![key.into()], member, &mut leaves);
    }
    let mut found = Vec::new();
    for (path, leaf) in leaves.iter().step_by(leaves.len().div_ceil(FIELDS_PER_OBJECT).max(1)) {
        let wrong = match leaf {
            Value::Bool(flag) => Value::Bool(!flag),
            Value::String(_) => "Bad name!".into(),
            _ => Value::Int(-1),
        };
        for replacement in [Value::Null, wrong] {
            let (title, mut copy) = (format!("{} = {replacement}", Value::from(path.clone())), object.clone());
            *path.iter().fold(&mut copy, |value, step| match step.as_int() {
                Some(index) => &mut value.make_list().make_mut()[index as usize],
                None => value.entry(step.text()),
            }) = replacement;
            found.push((title, copy));
        }
    }
    found
}

fn collect_leaves<'a>(path: Vec<Value>, value: &'a Value, leaves: &mut Vec<(Vec<Value>, &'a Value)>) {
    let below = |step: Value| [&path[..], &[step]].concat();
    match value {
        Value::Map(map) => map.iter().for_each(|(key, member)| collect_leaves(below(key.into()), member, leaves)),
        Value::List(items) => {
            items.iter().enumerate().for_each(|(index, item)| collect_leaves(below(index.into()), item, leaves))
        }
        leaf => leaves.push((path, leaf)),
    }
}
