use wherry_object::{Quantity, Value};

use crate::{Omit, Schema, Shape};

/// Upstream's semantic equality: quantities compare by amount, and an empty list or map equals none.
pub fn same_meaning(schema: &Schema, left: &Value, right: &Value) -> bool {
    left == right || means_the_same(schema, left, right)
}

fn means_the_same(schema: &Schema, left: &Value, right: &Value) -> bool {
    match &schema.shape {
        Shape::Object(object) => {
            let (left, right) = (left.entries(), right.entries());
            let mut keys = left.keys().chain(right.keys().filter(|key| left.find(key).is_none()));
            left.is_same(right)
                || keys.all(|key| {
                    let [left, right] = [left, right].map(|map| map.find(key).unwrap_or(Value::null()));
                    let Some(field) = object.field(key) else { return left == right };
                    let is_pointer = matches!(field.omit, Omit::Nil | Omit::NilAsNull);
                    (!is_pointer || left.is_null() == right.is_null()) && means_the_same(&field.schema, left, right)
                })
        }
        Shape::List(list) => {
            let (left, right) = (left.items(), right.items());
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| means_the_same(&list.items, a, b))
        }
        Shape::Map(values) => {
            let (left, right) = (left.entries(), right.entries());
            left.len() == right.len()
                && left.iter().zip(right).all(|(a, b)| a.0 == b.0 && means_the_same(values, a.1, b.1))
        }
        _ if left == right => true,
        Shape::Quantity => {
            let amount = |value: &Value| Quantity::parse(value.as_str().unwrap_or("0")).ok();
            amount(left).is_some_and(|left| Some(left) == amount(right))
        }
        Shape::Any | Shape::Raw => false,
        _ => (left.is_null() || right.is_null()) && left.is_zero() && right.is_zero(),
    }
}
