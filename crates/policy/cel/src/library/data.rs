//! Encodings, hashes, times and random text. Those that classic policies have too are computed by the same code.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use wherry_cel::library::{Implementation, Invocation, Library};
use wherry_cel::{EvalError, Instant, Meter, Price, Val};
use wherry_object::time::Timestamp;
use wherry_object::{Value, json, value, yaml};

type Computed<'a> = Result<Val<'a>, EvalError>;

/// Parsing or hashing a byte takes about as long as allocating this many.
const WORK_PER_BYTE: usize = 8;

fn classic<'a>(call: &Invocation<'a, '_>, function: &str, argument: &str) -> Computed<'a> {
    call.meter.work(WORK_PER_BYTE * (argument.len() + 1024))?;
    call.ask_host_with(function, &[argument.into()])
}

fn parsed<'a, E: std::fmt::Display>(call: &Invocation<'a, '_>, parse: fn(&[u8]) -> Result<Value, E>) -> Computed<'a> {
    call.meter.work(WORK_PER_BYTE * call.text(0)?.len())?;
    Val::copy_of(&with_doubles(&parse(call.text(0)?.as_bytes()).map_err(EvalError::new)?), call.meter)
}

/// Kyverno decodes every number as a double, and policies do arithmetic on that. Integers that would be rounded stay.
fn with_doubles(value: &Value) -> Value {
    match value {
        Value::Int(number) if number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => Value::Float(*number as f64),
        Value::List(_) => value.items().iter().map(with_doubles).collect(),
        Value::Map(members) => Value::Map(members.iter().map(|(key, it)| (key.clone(), with_doubles(it))).collect()),
        _ => value.clone(),
    }
}

fn marshal<'a>(call: &Invocation<'a, '_>) -> Computed<'a> {
    Ok(call.values_from(0)?.pop().unwrap_or_default().to_string().into())
}

fn instant(call: &Invocation<'_, '_>) -> Result<Instant, EvalError> {
    if let Val::Timestamp(instant) = &call.args[0] { Ok(*instant) } else { Err(EvalError::no_such_overload()) }
}

/// Go counts the multiples of a duration from the start of year 1.
fn truncate<'a>(call: &Invocation<'a, '_>) -> Computed<'a> {
    const YEAR_ONE_TO_EPOCH: i128 = 62_135_596_800_000_000_000;
    let (moment, &Val::Duration(step)) = (instant(call)?, &call.args[1]) else {
        return Err(EvalError::no_such_overload());
    };
    moment.shifted(-((moment.unix_nanos() + YEAR_ONE_TO_EPOCH) % i128::from(step.max(1)))).map(Val::Timestamp)
}

/// Pairs a field of each object in one list with a field of the object at the same place in another.
fn zip_fields<'a>(call: &Invocation<'a, '_>) -> Computed<'a> {
    let (keys, values) = (call.list(0)?, call.list(1)?);
    if keys.len() != values.len() {
        let (first, second) = (keys.len(), values.len());
        return Err(EvalError::new(format_args!(
            "listObjToMap must take lists of equal length. list1: {first}, list2: {second}"
        )));
    }
    call.meter.work(2 * Meter::ITEM * keys.len())?;
    let field = |object: Val<'a>, name: usize| match object {
        Val::Map(object) => object.get(&call.args[name]).unwrap_or(Ok(Val::Null)),
        _ => Err(EvalError::no_such_overload()),
    };
    let entries = keys.iter().zip(values.iter()).map(|(key, value)| Ok((field(key?, 2)?, field(value?, 3)?)));
    Val::map(entries.collect::<Result<_, EvalError>>()?)
}

/// The library under whose name a function is offered too.
fn prefix_of(function: &str) -> Option<&'static str> {
    match function {
        "sha1" | "sha256" | "md5" => Some("hash"),
        "random" => Some("random"),
        "listObjToMap" => Some("transform"),
        "parseServiceAccount" => Some("user"),
        _ => None,
    }
}

pub(super) fn declare(library: &mut Library) {
    let functions: [(&str, &str, Implementation); 16] = [
        ("sha1", "string -> string", |call| classic(call, "sha1", call.text(0)?)),
        ("sha256", "string -> string", |call| classic(call, "sha256", call.text(0)?)),
        ("md5", "string -> string", |call| classic(call, "md5", call.text(0)?)),
        ("random", "string -> string; -> string", |call| {
            classic(call, "random", if call.args.is_empty() { "[0-9a-z]{8}" } else { call.text(0)? })
        }),
        ("x509.decode", "string -> dyn", |call| classic(call, "x509_decode", call.text(0)?)),
        ("json.unmarshal", "dyn -> dyn", |call| parsed(call, json::parse)),
        ("json.marshal", "dyn -> string", marshal),
        ("json.encode", "dyn -> string", marshal),
        ("yaml.parse", "string -> dyn", |call| parsed(call, |text| yaml::parse(text).map(|it| it.value))),
        ("time.now", "-> timestamp", |_| {
            Instant::default().shifted(Timestamp::now().as_nanosecond()).map(Val::Timestamp)
        }),
        ("time.toCron", "timestamp -> string", |call| classic(call, "time_to_cron", &instant(call)?.to_string())),
        ("time.truncate", "timestamp, duration -> timestamp", truncate),
        ("listObjToMap", "list(dyn), list(dyn), string, string -> map(dyn, dyn)", zip_fields),
        ("base64.encode", "bytes -> string", |call| match &call.args[0] {
            Val::Bytes(bytes) => Ok(BASE64_STANDARD.encode(bytes).into()),
            _ => Err(EvalError::no_such_overload()),
        }),
        ("base64.decode", "string -> bytes", |call| {
            let bytes = BASE64_STANDARD_NO_PAD.decode(call.text(0)?.trim_end_matches('='));
            bytes
                .map(|bytes| Val::Bytes(bytes.into()))
                .map_err(|cause| EvalError::new(format_args!("illegal base64 data: {cause}")))
        }),
        ("parseServiceAccount", "string -> map(string, string)", |call| {
            let account = call.text(0)?.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
            let (namespace, name) = account.unwrap_or_default();
            Val::copy_of(&value!({"Name": name, "Namespace": namespace}), call.meter)
        }),
    ];
    for (name, signatures, run) in functions {
        library.function(name, signatures, Price::UNIT, run);
        if let Some(prefix) = prefix_of(name) {
            library.function(&format!("{prefix}.{name}"), signatures, Price::UNIT, run);
        }
    }
    // Kyverno lets `orValue` follow what is there for certain. The evaluator passes such a value through.
    let plain = ["string", "bool", "int", "list(T)", "map(K, V)"].map(|ty| format!("{ty}, {ty} -> {ty}"));
    library.method("orValue", &plain.join(";"), Price::UNIT, |call| Ok(call.args[0].clone()));
}
