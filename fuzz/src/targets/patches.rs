//! An object on the first line. Each further line is a write: a letter for its verb, one for its manager, and its body.

#[path = "../../../crates/base/patch/tests/it/boats.rs"]
mod boats;

use wherry_object::{Value, json, value};
use wherry_patch::{
    FieldManager, ResetFields, json_patch, managed_fields_are_valid, merge_patch, overlay, strategic_merge,
};
use wherry_schema::{builtin, settle, zero_value};

use crate::Target;
use crate::trees::assert_survives_json;

pub const TARGET: Target = Target {
    name: "patches",
    check,
    examples,
    words: r#"null, {}, [], "a":null, "name":"a", {"name":"b"}, "$patch":"delete", "$patch":"replace", "$patch":"merge",
        {"$patch":"replace"}, "$retainKeys":["name"], $setElementOrder/ $deleteFromPrimitiveList/ finalizers containers
        "add" "remove" "replace" "move" "copy" "test" "from":"/spec", /- /0 /-1 ~0 ~1 /metadata/managedFields/0
        "managedFields":[{}], fieldsV1 "f:spec":{}, ".":{}, "i:0":{}, "v:1":{}, "k:{\"name\":\"a\"}":{}, Apply Update"#,
};

/// Each recorded write, on the object that it met.
fn examples() -> Vec<Vec<u8>> {
    let recorded = include_str!("../../../crates/base/patch/tests/cases/recorded.jsonl");
    let cases = Vec::from_iter(recorded.lines().map(|line| json::parse(line.as_bytes()).unwrap()));
    let mut examples = Vec::new();
    for story in cases.chunk_by(|a, b| a["story"] == b["story"]) {
        let mut live = &value!({"apiVersion": story[0].api_version(), "kind": story[0].kind()});
        for case in story {
            let verb = if case["force"] == Value::Bool(true) { "force" } else { case["verb"].text() };
            examples.push(format!("{live}\n{verb:.1}{:1.1}{}", case["manager"].text(), case["body"]).into_bytes());
            if case["answer"].kind() == case.kind() {
                live = &case["answer"];
            }
        }
    }
    examples
}

fn check(input: &[u8]) {
    let mut lines = input.split(|byte| *byte == b'\n');
    let Some(mut live @ Value::Map(_)) = lines.next().and_then(|line| json::parse(line).ok()) else { return };
    let (api_version, reset) = (live.api_version().to_owned(), ResetFields::exclude(&[&["status"]]));
    let schema = builtin::by_kind(&api_version, live.kind()).unwrap_or(&boats::BOAT);
    let fields = FieldManager {
        schema,
        api_version: &api_version,
        subresource: "",
        reset: &reset,
        versions: &boats::BoatVersions,
        now: "2030-01-01T00:00:00Z",
    };
    if api_version.is_empty() || settle(schema, &mut live).is_err() {
        return;
    }
    fields.update(&zero_value(schema), &mut live, "creator");
    for line in lines {
        if let [verb, manager, body @ ..] = line
            && let Ok(body) = json::parse(body)
            && let Some(written) = write(fields, &live, *verb, &char::from(*manager).to_string(), &body)
        {
            assert_eq!(managed_fields_are_valid(&written), Ok(()));
            assert_survives_json(&written);
            live = written;
        }
    }
}

fn write(fields: FieldManager<'_>, live: &Value, verb: u8, manager: &str, body: &Value) -> Option<Value> {
    let mut patched = match verb {
        b'a' | b'f' => {
            let mut applied = fields.apply(live, body, manager, verb == b'f').ok()?;
            let again = fields.apply(&applied, body, manager, false);
            assert!(again.as_ref().err().is_none_or(|refusal| refusal.code != 409), "{again:?}");
            return settle(fields.schema, &mut applied).ok().map(|()| applied);
        }
        b'j' => json_patch(live, body).ok()?,
        b'm' => merge_patch(live, body).ok()?,
        b's' => strategic_merge(fields.schema, live, body).ok()?,
        b'o' => overlay(fields.schema, live, body, false).ok()?,
        _ => body.clone(),
    };
    patched.as_map()?;
    settle(fields.schema, &mut patched).ok()?;
    fields.update(live, &mut patched, manager);
    Some(patched)
}
