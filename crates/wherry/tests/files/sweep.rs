//! Takes every base object through its life, with mistakes along the way, and compares with the reference's answers.
//!
//! This is the part of `cargo xtask parity` that needs no reference at test time. An accepted mistake is recorded as a
//! checksum of the object, a refused one as its causes.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Failed, Trial};
use wherry_object::{Value, json, value};

use crate::api::{Cluster, Connection, workspace};
use crate::scenarios::answer::{self, Masks};
use crate::scenarios::steps;
use crate::{expect_no, files, is_recording, stem};

const OBJECTS: &str = "tests/parity/objects";
/// Each of these is valid only in some releases, or with some gates.
const GATED: &str = "tests/parity/gated";
/// Mistakes are tried on this many fields of each object, evenly spread.
const FIELDS_PER_OBJECT: usize = 8;
/// Addresses, node ports and the names that are generated for pods.
const MASKS: [&str; 3] = [r"10\.96\.\d+\.\d+", r"\b3[0-2]\d{3}\b", r"-[bcdfghjklmnpqrstvwxz2456789]{5}\b"];

/// Objects depend on those before them, so all go through one server, and each test compares its own answers.
struct Setting {
    release: &'static str,
    has_gates: bool,
    actual: OnceLock<Vec<Value>>,
    recorded: OnceLock<Vec<Value>>,
}

impl Setting {
    fn name(&self) -> String {
        format!("{}{}", self.release, if self.has_gates { "-gates" } else { "" })
    }

    fn flags(&self) -> Vec<String> {
        let gates = std::fs::read_to_string(workspace().join("tests/parity/gates.txt")).unwrap();
        let gates = gates.lines().find_map(|line| line.strip_prefix(self.release)).unwrap().trim();
        match self.has_gates {
            true => vec!["--runtime-config=api/all=true".into(), format!("--feature-gates={gates}")],
            false => Vec::new(),
        }
    }

    /// Gates change nothing for most objects, so a run with them takes only those that they are for.
    fn objects(&self) -> Vec<PathBuf> {
        let usual = if self.has_gates { Vec::new() } else { files(OBJECTS, "json") };
        [usual, files(GATED, "json")].concat()
    }

    fn actual(&self) -> &[Value] {
        self.actual.get_or_init(|| {
            let flags =
                [self.flags(), vec![format!("--emulated-version={}", self.release), "--in-memory".into()]].concat();
            sweep(&Cluster::wherry(&Vec::from_iter(flags.iter().map(String::as_str))), &self.objects())
        })
    }
}

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (release, has_gates) in ["1.34", "1.35", "1.36"].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let setting = Arc::new(Setting { release, has_gates, actual: OnceLock::new(), recorded: OnceLock::new() });
        for path in setting.objects() {
            let (name, setting) = (format!("sweep::{}::{}", setting.name(), stem(&path)), setting.clone());
            tests.push(Trial::test(name, move || compare(&setting, stem(&path))));
        }
    }
    tests
}

fn recorded(setting: &Setting) -> Vec<Value> {
    let recording = workspace().join(format!("tests/parity/answers/{}.jsonl.gz", setting.name()));
    if is_recording() {
        let (mut packed, flags) =
            (flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best()), setting.flags());
        let reference = Cluster::reference_of(setting.release, &Vec::from_iter(flags.iter().map(String::as_str)));
        for answer in sweep(&reference, &setting.objects()) {
            writeln!(packed, "{answer}").unwrap();
        }
        std::fs::write(&recording, packed.finish().unwrap()).unwrap();
    }
    let mut lines = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(recording).unwrap()).read_to_string(&mut lines).unwrap();
    lines.lines().map(|line| json::parse(line.as_bytes()).unwrap()).collect()
}

fn compare(setting: &Setting, name: &str) -> Result<(), Failed> {
    let is_own = |answer: &&Value| answer["request"].text().split(',').next() == Some(name);
    let expected = Vec::from_iter(setting.recorded.get_or_init(|| recorded(setting)).iter().filter(is_own));
    let actual = Vec::from_iter(setting.actual().iter().filter(is_own));
    if expected.len() != actual.len() {
        return Err(
            "there are other answers than were recorded: if the object changed, run `cargo xtask record sweep`".into(),
        );
    }
    let mut differences = Vec::new();
    for (expected, actual) in expected.into_iter().zip(actual) {
        if let Some(difference) = answer::difference(expected, actual) {
            differences.push(format!("{}: {difference}", actual["request"].text()));
        }
    }
    expect_no(&differences)
}

fn sweep(cluster: &Cluster, objects: &[PathBuf]) -> Vec<Value> {
    let read = |path: &PathBuf| (stem(path).to_owned(), json::parse(&std::fs::read(path).unwrap()).unwrap());
    let mut bases = Vec::from_iter(objects.iter().map(read));
    // Definitions come before their objects, and a stored ServiceCIDR would change what Services get.
    bases.sort_by_key(|(_, object)| (object.kind() != "CustomResourceDefinition", object.kind() == "ServiceCIDR"));
    let mut run =
        Run { connection: cluster.connect(), masks: Masks::new(&MASKS.map(Value::from)), answers: Vec::new() };
    for (name, object) in bases {
        run.visit(&name, object);
    }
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
        let is_custom = object.api_version().contains("example.com/");
        let listed =
            self.ask(value!({"request": format!("GET {root}"), "until": is_custom.then(|| value!({"code": 200}))}));
        let is_stored = |it: &&Value| it["kind"] == object.kind() && it["verbs"].items().contains(&"watch".into());
        let Some(resource) = listed["body"]["resources"].items().iter().find(is_stored) else {
            return self.answers.push(value!({"request": format!("{name}, is not stored")}));
        };
        let namespace = if object.namespace().is_empty() { name } else { object.namespace() }.to_owned();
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
        if stored.kind() == "Status" {
            return;
        }
        stored.metadata_mut().remove("managedFields");
        for (mistake, mut update) in mistakes(&object).into_iter().step_by(3) {
            loop {
                update.metadata_mut().insert("resourceVersion", stored.resource_version());
                self.note(
                    &format!("{name}, update, {mistake}"),
                    value!({"request": format!("PUT {url}?dryRun=All"), "body": &update}),
                    true,
                );
                if self.answers.last().is_none_or(|answer| answer["code"] != value!(409)) {
                    break;
                }
                // The server writes to some objects at a moment of its choosing, as when it pings a LeaseCandidate.
                let current = self.ask(value!({"request": format!("GET {url}")}));
                if current["body"].resource_version() == stored.resource_version() {
                    break;
                }
                stored.metadata_mut().insert("resourceVersion", current["body"].resource_version());
                self.answers.pop();
            }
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
            let title = format!("{} = {replacement}", Value::from(path.clone()));
            let mut copy = object.clone();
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
        Value::Map(map) => {
            for (key, member) in map.iter() {
                collect_leaves(below(key.into()), member, leaves);
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_leaves(below(index.into()), item, leaves);
            }
        }
        leaf => leaves.push((path, leaf)),
    }
}
