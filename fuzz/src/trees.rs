//! Value trees, as several targets need them.

use std::fs;

use wherry_object::{Value, json};

/// The objects of the parity sweep, which cover every built-in kind that can be written.
pub fn base_objects() -> Vec<Value> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/parity/objects")).unwrap();
    files.map(|file| json::parse(&fs::read(file.unwrap().path()).unwrap()).unwrap()).collect()
}

/// Equal, but for `1.0` and `1`, which are written alike.
pub fn are_alike(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| are_alike(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.0 == b.0 && are_alike(a.1, b.1))
        }
        (Value::Float(_), _) | (_, Value::Float(_)) => left.as_float() == right.as_float(),
        _ => left == right,
    }
}

#[track_caller]
pub fn assert_survives_json(tree: &Value) {
    let read = json::parse_stored(&json::to_vec(tree));
    assert!(read.as_ref().is_ok_and(|read| are_alike(read, tree)), "{tree} came back as {read:?}");
}
