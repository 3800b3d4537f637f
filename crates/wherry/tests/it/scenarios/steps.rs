//! Sends a scenario's requests.

use std::time::{Duration, Instant};

use wherry_object::{Value, json};

use super::answer::{self, Masks, at};
use super::stage::Stage;
use crate::api::{Cluster, Connection};

const PATIENCE: Duration = Duration::from_secs(30);

/// The answer to each step, reduced to what two correct servers agree on.
pub fn run(cluster: &Cluster, scenario: &Value, mut stage: Stage) -> Vec<Value> {
    let (mut connection, masks) = (cluster.connect(), Masks::new(scenario["masks"].items()));
    let webhooks = stage.webhooks.take();
    let mut exchange = |step: &Value| {
        let mut answer = send(&mut connection, step);
        let reviews = webhooks.as_ref().map(|it| it.take_reviews()).unwrap_or_default();
        let chosen = step["reviews"].items().iter().map(|path| (path.text(), at(&reviews, path.text())));
        answer.set("reviews", Value::Map(chosen.collect()));
        answer
    };
    let mut answers = Vec::new();
    for written in scenario["steps"].items() {
        let step = stage.fill_in(written);
        let answer = repeat_until(&step, || exchange(&step));
        stage.keep(step["name"].text(), answer["body"].clone());
        let mut answer = masks.reduce(answer, step.get("only"));
        answer.set("request", &written["request"]);
        answers.push(answer);
    }
    answers
}

pub fn send_until(connection: &mut Connection, step: &Value) -> Value {
    repeat_until(step, || send(connection, step))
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

fn send(connection: &mut Connection, step: &Value) -> Value {
    let authorization = match step["as"].text() {
        "" => "Bearer admin-token".into(),
        "anonymous" => String::new(),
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
    answer::read(connection.send(step["request"].text(), &headers, bytes).unwrap())
}
