//! Sends a scenario's requests.

use std::time::{Duration, Instant};

use wherry_object::{Value, json};

use super::answer::{self, Masks, at};
use super::stage::Stage;
use crate::api::{Cluster, Connection};
use crate::support::Client;

const PATIENCE: Duration = Duration::from_secs(30);

/// The answer to each step, reduced to what two correct servers agree on.
pub fn run(cluster: &Cluster, scenario: &Value, mut stage: Stage) -> Vec<Value> {
    let mut connection = cluster.connect();
    let masks = Masks::new(scenario["masks"].items());
    let mut answers = Vec::new();
    for written in scenario["steps"].items() {
        let step = stage.fill_in(written);
        if let Some(claims) = step.get("sign") {
            stage.keep(step["name"].text(), stage.sign(claims, step.get("forged").is_some()));
            continue;
        }
        for (name, contents) in step["files"].entries() {
            stage.write(name, &wherry_object::yaml::to_string(contents));
        }
        let certificate = step.get("certificate").map(|name| stage.certificates[name.text()].clone());
        let mut own = certificate
            .map(|it| Connection::open(&Client { certificate: Some(it), ..cluster.client.clone() }).unwrap());
        let answer = repeat_until(&step, || exchange(own.as_mut().unwrap_or(&mut connection), &step, &stage));
        stage.keep(step["name"].text(), answer["body"].clone());
        let mut answer = masks.reduce(answer, step.get("only"));
        answer.set("request", &written["request"]);
        answers.push(answer);
    }
    answers
}

/// The answer, with whatever else the step wants to compare.
fn exchange(connection: &mut Connection, step: &Value, stage: &Stage) -> Value {
    let response = send(connection, step);
    let header = |name: &str| response.headers().get(name).map_or("", |text| text.to_str().unwrap());
    let headers = step["answerHeaders"].items().iter().map(Value::text);
    let headers =
        Value::Map(headers.map(|name| (name, stage.owner_of(header(name)).unwrap_or(header(name)))).collect());
    let events = step["audit"].as_int().map(|count| audit_events(stage, header("audit-id"), count as usize));
    let reviews = stage.webhooks.as_ref().map(|it| it.take_reviews()).unwrap_or_default();
    let reviews = step["reviews"].items().iter().map(|path| (path.text(), at(&reviews, path.text())));
    let mut answer = answer::read(response);
    answer.set("reviews", Value::Map(reviews.collect()));
    answer.set("headers", headers);
    answer.set("audit", events);
    answer
}

/// A request's events in `audit.log`, once there are `count` of them.
fn audit_events(stage: &Stage, id: &str, count: usize) -> Value {
    let read = || {
        let log = stage.read("audit.log");
        let mut events = Vec::from_iter(
            log.lines().filter(|line| line.contains(id)).filter_map(|line| json::parse(line.as_bytes()).ok()),
        );
        for annotations in events.iter_mut().filter_map(|event| event.get_mut("annotations")) {
            annotations.make_map().retain(|key, _| !key.starts_with("apiserver.latency.k8s.io/"));
        }
        events
    };
    let began = Instant::now();
    while read().len() < count && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
    }
    read().into()
}

pub fn send_until(connection: &mut Connection, step: &Value) -> Value {
    repeat_until(step, || answer::read(send(connection, step)))
}

fn repeat_until(step: &Value, mut exchange: impl FnMut() -> Value) -> Value {
    let began = Instant::now();
    let mut answer = exchange();
    let is_awaited = |answer: &Value| step["until"].entries().iter().all(|(path, wanted)| at(answer, path) == *wanted);
    while !is_awaited(&answer) && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
        answer = exchange();
    }
    answer
}

fn send(connection: &mut Connection, step: &Value) -> http::Response<bytes::Bytes> {
    let authorization = match step["as"].text() {
        _ if step.get("token").is_some() => format!("Bearer {}", step["token"].text()),
        "" if step.get("certificate").is_none() => "Bearer admin-token".into(),
        "" | "anonymous" => String::new(),
        user => format!("Bearer {user}-token"),
    };
    let content_type = match step["type"].text() {
        "" if step["request"].text().starts_with("PATCH") => "application/merge-patch+json",
        "" => "application/json",
        "json" => "application/json-patch+json",
        "strategic" => "application/strategic-merge-patch+json",
        "apply" => "application/apply-patch+yaml",
        other => other,
    };
    let accept = match step["accept"].text() {
        shape if shape.starts_with(char::is_uppercase) => format!("application/json;as={shape};v=v1;g=meta.k8s.io"),
        other => other.into(),
    };
    let mut headers =
        Vec::from_iter(step["headers"].entries().iter().map(|(name, value)| (name.as_str(), value.text())));
    for (name, value) in [("authorization", &*authorization), ("content-type", content_type), ("accept", &accept)] {
        if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
            headers.push((name, value));
        }
    }
    let mut body = step["body"].clone();
    for (path, value) in step["set"].entries() {
        *path.split('.').fold(&mut body, answer::member_mut) = value.clone();
    }
    let bytes = match &body {
        Value::Null => Vec::new(),
        Value::String(text) => text.as_bytes().to_vec(),
        object => json::to_vec(object),
    };
    connection.send(step["request"].text(), &headers, bytes).unwrap()
}
