//! An event as text.

use std::str::FromStr;

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Value, json};

/// Upstream's order, in which people are used to reading a line.
const FIELDS: [&str; 18] = [
    "kind",
    "apiVersion",
    "level",
    "auditID",
    "stage",
    "requestURI",
    "verb",
    "user",
    "impersonatedUser",
    "sourceIPs",
    "userAgent",
    "objectRef",
    "responseStatus",
    "requestObject",
    "responseObject",
    "requestReceivedTimestamp",
    "stageTimestamp",
    "annotations",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Json,
    Legacy,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Format, Self::Err> {
        match text {
            "json" => Ok(Format::Json),
            "legacy" => Ok(Format::Legacy),
            _ => Err("it must be json or legacy"),
        }
    }
}

/// An item of an `EventList` does not repeat its kind.
pub(crate) fn json(event: &Value, is_list_item: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    let fields = &FIELDS[if is_list_item { 2 } else { 0 }..];
    for (field, member) in fields.iter().filter_map(|field| Some((field, event.get(field)?))) {
        out.push(if out.is_empty() { b'{' } else { b',' });
        json::write_string(&mut out, field);
        out.push(b':');
        json::write(&mut out, member);
    }
    out.push(b'}');
    out
}

pub(crate) fn legacy(event: &Value) -> Vec<u8> {
    let or = |value: &Value, absent: &str| value.as_str().unwrap_or(absent).to_owned();
    let groups = |user: &Value, absent: &str| match user["groups"].items() {
        [] => absent.to_owned(),
        groups => gofmt::join(groups.iter().map(|group| Quoted(group.text())), ","),
    };
    let (user, impersonated) = (&event["user"], &event["impersonatedUser"]);
    let fields = [
        ("id", or(&event["auditID"], "")),
        ("stage", or(&event["stage"], "")),
        ("ip", or(&event["sourceIPs"][0], "<unknown>")),
        ("method", or(&event["verb"], "")),
        ("user", or(&user["username"], "<none>")),
        ("groups", groups(user, "<none>")),
        ("as", or(&impersonated["username"], "<self>")),
        ("asgroups", groups(impersonated, "<lookup>")),
        ("user-agent", or(&event["userAgent"], "")),
        ("namespace", or(&event["objectRef"]["namespace"], "<none>")),
        ("uri", or(&event["requestURI"], "")),
        ("response", event["responseStatus"]["code"].as_int().map_or("<deferred>".into(), |code| code.to_string())),
    ];
    let fields = gofmt::join(fields.iter().map(|(name, text)| format!("{name}={}", Quoted(text))), " ");
    format!("{} AUDIT: {fields}", event["requestReceivedTimestamp"].text()).into()
}

/// Without its bodies, and marked so.
pub(crate) fn truncated(event: &Value) -> Value {
    let mut event = event.clone();
    event.remove("requestObject");
    event.remove("responseObject");
    event.entry("annotations").set("audit.k8s.io/truncated", "true");
    event
}
