//! Reduces an answer to what two correct servers agree on.

use bytes::Bytes;
use regex::Regex;
use wherry_object::{Value, json, value, yaml};
use wherry_schema::protobuf::{self, Envelope};
use wherry_schema::{Numbers, builtin, normalize};

/// What a server makes up. Times before 2025 are the scenario's own.
const MADE_UP: [(&str, &str); 7] = [
    (r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}", "<uid>"),
    (r"20(2[5-9]|[3-9]\d)-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<time>"),
    (r#""(resourceVersion|continue)":"[^"]+""#, r#""$1":"<token>""#),
    (r"(generated-|kube-api-access-)[a-z0-9]{5}", "$1<suffix>"),
    (r"eyJ[\w-]+\.[\w-]+\.[\w-]+", "<jwt>"),
    (r#""\d+[smhdy](\d+[smhd])?""#, r#""<age>""#),
    (r"selfType\d+", "selfType"),
];

/// The code, the warnings and the body. A watch's body is the list of its events.
pub fn read(response: http::Response<Bytes>) -> Value {
    let bytes = response.body();
    let lines =
        || bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(|line| json::parse(line).ok());
    let body = match response.headers().get("content-type").map(|value| value.to_str().unwrap()) {
        Some("application/yaml") => yaml::parse(bytes).unwrap().value,
        Some(protobuf::MEDIA_TYPE) => {
            let envelope = Envelope::open(bytes).unwrap();
            let schema = builtin::by_kind(envelope.api_version, envelope.kind).unwrap();
            let mut object = envelope.decode(schema).unwrap();
            normalize(schema, &mut object, Numbers::Exact).unwrap();
            object
        }
        _ => match json::parse_stored(bytes) {
            Ok(object) if !bytes.starts_with(br#"{"type":""#) => object,
            _ => lines().collect::<Option<Value>>().unwrap_or_else(|| Value::from(&*String::from_utf8_lossy(bytes))),
        },
    };
    let mut warnings = Vec::from_iter(
        response.headers().get_all("warning").iter().map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()),
    );
    warnings.sort();
    value!({"code": i64::from(response.status().as_u16()), "body": body, "warnings": warnings})
}

/// What stands at a dotted path. A number picks a list's item, and `*` all of them.
pub fn at(value: &Value, path: &str) -> Value {
    match path.split_once('.').unwrap_or((path, "")) {
        ("", _) => value.clone(),
        ("*", rest) => value.items().iter().map(|item| at(item, rest)).collect(),
        (step, rest) => at(step.parse().map_or_else(|_| &value[step], |index: usize| &value[index]), rest),
    }
}

pub fn member_mut<'a>(value: &'a mut Value, step: &str) -> &'a mut Value {
    match step.parse::<usize>() {
        Ok(index) => &mut value.make_list().make_mut()[index],
        Err(_) => value.entry(step),
    }
}

pub struct Masks(Vec<(Regex, &'static str)>);

impl Masks {
    pub fn new(own: &[Value]) -> Masks {
        let all = MADE_UP.into_iter().chain(own.iter().map(|pattern| (pattern.text(), "0")));
        Masks(all.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)).collect())
    }

    pub fn reduce(&self, mut answer: Value, only: Option<&Value>) -> Value {
        settle_order(&mut answer);
        if let Some(paths) = only {
            let chosen = paths.items().iter().map(|path| (path.text(), at(&answer["body"], path.text())));
            answer.set("body", Value::Map(chosen.collect()));
        }
        answer.make_map().retain(|_, value| !value.is_zero());
        let text =
            self.0.iter().fold(answer.to_string(), |text, (pattern, mask)| pattern.replace_all(&text, *mask).into());
        json::parse_stored(text.as_bytes()).unwrap()
    }
}

/// Sorts what comes in no fixed order, and drops prose and what the causes already say.
fn settle_order(value: &mut Value) {
    if value.kind() == "Status" && value["reason"] == "Invalid" && !value["details"]["causes"].is_zero() {
        value.remove("message");
    }
    match value {
        Value::List(items) => {
            for item in items.make_mut() {
                settle_order(item);
            }
        }
        Value::Map(map) => {
            for (key, member) in map.iter_mut() {
                match (key.as_str(), &mut *member) {
                    ("causes", Value::List(causes)) => {
                        let mut sorted = causes.to_vec();
                        sorted.sort_by(Value::total_cmp);
                        sorted.dedup();
                        *member = sorted.into();
                    }
                    ("managedFields", Value::List(entries)) => {
                        entries
                            .make_mut()
                            .sort_by_key(|it| format!("{}{}{}", it["manager"], it["operation"], it["subresource"]));
                    }
                    ("columnDefinitions", Value::List(columns)) => {
                        for column in columns.make_mut().iter_mut() {
                            drop(column.remove("description"));
                        }
                    }
                    _ => settle_order(member),
                }
            }
        }
        _ => {}
    }
}

/// The first place at which two answers differ.
pub fn difference(expected: &Value, actual: &Value) -> Option<String> {
    if expected["code"] != actual["code"] {
        return Some(format!("\n  expected {expected}\n  but got  {actual}"));
    }
    difference_below("", expected, actual)
}

fn difference_below(path: &str, expected: &Value, actual: &Value) -> Option<String> {
    match (expected, actual) {
        _ if expected == actual => None,
        (Value::Map(left), Value::Map(right)) => left
            .keys()
            .chain(right.keys())
            .find_map(|key| difference_below(&format!("{path}.{key}"), &expected[&**key], &actual[&**key])),
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| difference_below(&format!("{path}.{index}"), &left[index], &right[index]))
        }
        _ => Some(format!("at {path}\n  expected {expected}\n  but got  {actual}")),
    }
}
