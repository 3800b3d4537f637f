//! The conditions of a status.

use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Value, value};

pub(crate) struct Conditions(Vec<Value>);

pub(crate) fn condition(type_: &str, status: &str, reason: &str, message: &str, now: Timestamp) -> Value {
    value!({
        "type": type_,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": format_seconds(now),
    })
}

impl Conditions {
    pub fn of(object: &Value) -> Conditions {
        Conditions(object["status"]["conditions"].items().to_vec())
    }

    /// Null if there is none.
    pub fn get(&self, type_: &str) -> &Value {
        self.0.iter().find(|condition| condition["type"] == type_).unwrap_or(Value::null())
    }

    pub fn is_true(&self, type_: &str) -> bool {
        self.get(type_)["status"] == "True"
    }

    pub fn remove(&mut self, type_: &str) {
        self.0.retain(|condition| condition["type"] != type_);
    }

    /// Keeps the time of the last transition, unless this is one.
    pub fn put(&mut self, mut condition: Value) {
        let Some(present) = self.0.iter_mut().find(|present| present["type"] == condition["type"]) else {
            return self.0.push(condition);
        };
        if present["status"] == condition["status"] {
            condition.copy_from(present, "lastTransitionTime");
        }
        *present = condition;
    }

    /// Like [`Conditions::put`], but it goes to the end of the list.
    pub fn put_last(&mut self, condition: Value) {
        let type_ = condition["type"].clone();
        self.put(condition);
        self.0.sort_by_key(|condition| condition["type"] == type_);
    }

    pub fn to_value(&self) -> Value {
        self.0.iter().collect()
    }
}
