//! The codecs against Go's own bytes, which `cargo xtask generate` records.

#![cfg(test)]

use std::io::{BufRead, BufReader};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wherry_object::{Value, value};
use wherry_schema::protobuf::{self, Envelope};
use wherry_schema::{Numbers, Schema, builtin, decode_bytes, json, normalize, same_meaning, settle};

struct Sample {
    schema: &'static Schema,
    json: String,
    protobuf: Vec<u8>,
}

fn samples() -> Vec<Sample> {
    let packed: &[u8] = include_bytes!("../generated/samples.jsonl.gz");
    let sample = |line: String| {
        let line = parse(&line);
        let object = parse(line["json"].text());
        Sample {
            schema: builtin::of(wherry_release::Version::V1_34)
                .kind(object.api_version(), object.kind())
                .unwrap()
                .schema,
            json: line["json"].text().into(),
            protobuf: decode_bytes(line["protobuf"].text()).unwrap(),
        }
    };
    BufReader::new(flate2::read::GzDecoder::new(packed)).lines().map(|line| sample(line.unwrap())).collect()
}

fn parse(text: &str) -> Value {
    wherry_object::json::parse(text.as_bytes()).unwrap()
}

fn pod() -> &'static Schema {
    builtin::by_kind("v1", "Pod").unwrap()
}

fn normalized(schema: &Schema, mut object: Value) -> Result<(Value, Vec<String>), String> {
    let unknown = normalize(schema, &mut object, Numbers::Exact).map_err(|error| error.0)?;
    Ok((object, unknown))
}

#[test]
fn every_kind_encodes_and_decodes_as_in_go() {
    let samples = samples();
    assert_eq!(samples.len(), 3 * builtin::of(wherry_release::Version::V1_34).kinds.len());
    for Sample { schema, json: text, protobuf: bytes } in samples {
        let (object, unknown) = normalized(schema, parse(&text)).unwrap();
        assert!(unknown.is_empty(), "{unknown:?}");
        assert_eq!(String::from_utf8(json::to_vec(schema, &object)).unwrap(), text);
        assert!(protobuf::encode(schema, &object) == bytes, "{} differs in protobuf: {text}", schema.name);
        let decoded = Envelope::open(&bytes).unwrap().decode(schema).unwrap();
        assert_eq!(normalized(schema, decoded).unwrap().0, object);
    }
}

#[test]
fn normalizing_follows_gos_zero_values_and_reports_unknown_fields() {
    let written = value!({"colour": 1, "spec": {"hostPID": false, "priority": 0, "volumes": [], "containers": [
        {"shade": 2, "resources": {"limits": {"cpu": 0.5}}, "ports": [null]},
    ]}});
    let expected = value!({"metadata": {}, "status": {}, "spec": {"priority": 0, "containers": [
        {"name": "", "resources": {"limits": {"cpu": "500m"}}, "ports": [{"containerPort": 0}]},
    ]}});
    assert_eq!(normalized(pod(), written), Ok((expected, vec!["colour".into(), "spec.containers[0].shade".into()])));
}

#[test]
fn a_mistyped_field_is_named() {
    let error = |spec: Value| normalized(pod(), value!({"spec": spec})).unwrap_err();
    assert_eq!(
        error(value!({"containers": [{"name": 7}]})),
        "json: cannot unmarshal number into Go struct field Container.spec.containers.name of type string",
    );
    assert_eq!(
        error(value!({"priority": 1i64 << 31})),
        "json: cannot unmarshal number 2147483648 into Go struct field PodSpec.spec.priority of type int32",
    );
}

#[test]
fn storage_forgets_that_a_list_was_empty() {
    let mut object = value!({"spec": {"containers": []}});
    settle(pod(), &mut object).unwrap();
    assert_eq!(object["spec"], value!({"containers": null}));
}

#[test]
fn the_revision_goes_into_the_metadata_and_nowhere_else() {
    let schema = Schema::of(wherry_schema::Shape::Any);
    let mut object = value!({"data": {"resourceVersion": ""}, "metadata": {"labels": {"resourceVersion": ""}}});
    let (mut bytes, at) = json::to_vec_for_storage(&schema, &mut object);
    bytes.insert(at, b'7');
    assert_eq!(wherry_object::json::parse(&bytes).unwrap().resource_version(), "7");
}

#[test]
fn meaning_ignores_spelling_but_not_pointers() {
    let same = |left: Value, right: Value| same_meaning(pod(), &value!({"spec": left}), &value!({"spec": right}));
    assert!(same(value!({"overhead": {"memory": "1Ki"}, "volumes": []}), value!({"overhead": {"memory": "1024"}})));
    assert!(!same(value!({"priority": 0}), value!({})));
}

#[test]
fn damaged_protobuf_is_refused_or_decodes_to_something_stable() {
    let samples = samples();
    let config = Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest!(config, |(pick: prop::sample::Index, damage: Vec<(prop::sample::Index, u8)>)| {
        let sample = pick.get(&samples);
        let mut bytes = sample.protobuf.clone();
        damage.iter().take(3).for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let read = |bytes: &[u8]| {
            let mut object = Envelope::open(bytes).ok()?.decode(sample.schema).ok()?;
            settle(sample.schema, &mut object).ok().map(|()| object)
        };
        if let Some(object) = read(&bytes) {
            prop_assert_eq!(read(&protobuf::encode(sample.schema, &object)), Some(object));
        }
    });
}
