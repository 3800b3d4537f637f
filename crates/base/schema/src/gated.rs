//! The fields of a built-in kind whose feature gates are off.

use std::collections::BTreeMap;

use wherry_object::{Str, Value};
use wherry_release::{Gate, Release};

use crate::builtin::JSON_SCHEMA;
use crate::{Schema, Shape};

/// For each gate that is off, the ways to its fields.
#[derive(Default)]
pub struct GatedFields(BTreeMap<Gate, Ways>);

/// The steps that lead on from a value. With none, the value is a gated field.
#[derive(Default)]
struct Ways(Vec<(Step, Ways)>);

#[derive(Clone, PartialEq)]
enum Step {
    Field(Str),
    /// Every item of a list, or every value of a map.
    Each,
}

impl GatedFields {
    pub fn of(schema: &Schema, release: Release) -> GatedFields {
        let mut fields = GatedFields::default();
        fields.gather(schema, release, &mut Vec::new());
        fields
    }

    fn gather(&mut self, schema: &Schema, release: Release, path: &mut Vec<Step>) {
        let mut enter = |step, schema: &Schema, gate: Option<Gate>| {
            path.push(step);
            match gate.filter(|gate| !release.has(*gate)) {
                Some(gate) => self.0.entry(gate).or_default().add(path),
                None => self.gather(schema, release, path),
            }
            path.pop();
        };
        match &schema.shape {
            // It contains itself, and has nothing behind a gate that can be off.
            _ if schema.name == JSON_SCHEMA.name => {}
            Shape::List(list) => enter(Step::Each, &list.items, None),
            Shape::Map(values) => enter(Step::Each, values, None),
            Shape::Object(object) => {
                for field in object.fields.iter() {
                    enter(Step::Field(field.name.clone()), &field.schema, field.gate);
                }
            }
            _ => {}
        }
    }

    /// Each gate whose fields `object` has, with the path of the first.
    pub fn used_by(&self, object: &Value) -> impl Iterator<Item = (Gate, String)> {
        self.0.iter().filter(|(_, ways)| ways.reach_into(object)).map(|(gate, ways)| {
            let mut without = object.clone();
            ways.remove_from(&mut without);
            (*gate, wherry_object::changes(object, &without).into_iter().next().map(|it| it.field).unwrap_or_default())
        })
    }

    /// A gate's fields stay if `old` has any of them, so that turning a gate off loses nothing that is stored.
    pub fn drop_from(&self, object: &mut Value, old: Option<&Value>) {
        // An image volume goes whole, with its mounts, which a pod's own rules see to.
        for (_, ways) in self.0.iter().filter(|(gate, _)| **gate != Gate::ImageVolume) {
            if ways.reach_into(object) && !old.is_some_and(|old| ways.reach_into(old)) {
                ways.remove_from(object);
            }
        }
    }
}

impl Ways {
    fn add(&mut self, path: &[Step]) {
        let Some((first, rest)) = path.split_first() else { return };
        // Paths come depth first, so only the last way can share a step.
        let mut next = self.0.pop_if(|(step, _)| step == first).unwrap_or((first.clone(), Ways::default()));
        next.1.add(rest);
        self.0.push(next);
    }

    fn reach_into(&self, value: &Value) -> bool {
        if value.is_null() || self.0.is_empty() {
            return !value.is_null();
        }
        self.0.iter().any(|(step, next)| match step {
            Step::Field(name) => next.reach_into(&value[name.as_str()]),
            Step::Each => value.items().iter().chain(value.entries().values()).any(|member| next.reach_into(member)),
        })
    }

    fn remove_from(&self, value: &mut Value) {
        for (step, next) in &self.0 {
            match (step, &mut *value) {
                (Step::Field(name), Value::Map(map)) if next.0.is_empty() => drop(map.remove(name)),
                (Step::Field(name), value) => {
                    if let Some(member) = value.get_mut(name) {
                        next.remove_from(member);
                    }
                }
                (Step::Each, Value::List(items)) => items.make_mut().iter_mut().for_each(|item| next.remove_from(item)),
                (Step::Each, Value::Map(map)) => map.iter_mut().for_each(|(_, member)| next.remove_from(member)),
                (Step::Each, _) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;
    use wherry_release::Version;

    use super::*;
    use crate::builtin;

    fn pod_fields(version: Version) -> GatedFields {
        GatedFields::of(builtin::of(version).kind("v1", "Pod").unwrap().schema, Release::new(version))
    }

    fn pod() -> Value {
        value!({"spec": {"hostnameOverride": "a", "containers": [{"name": "b"}, {"restartPolicyRules": [{}]}]}})
    }

    #[test]
    fn fields_go_while_their_gates_are_off() {
        let (mut before, mut after) = (pod(), pod());
        pod_fields(Version::V1_34).drop_from(&mut before, None);
        pod_fields(Version::V1_35).drop_from(&mut after, None);
        assert_eq!(before, value!({"spec": {"containers": [{"name": "b"}, {}]}}));
        assert_eq!(after, pod());
    }

    #[test]
    fn a_stored_field_keeps_all_the_fields_of_its_gate() {
        let (mut object, old) = (pod(), value!({"spec": {"initContainers": [{"restartPolicyRules": [{}]}]}}));
        pod_fields(Version::V1_34).drop_from(&mut object, Some(&old));
        assert_eq!(object, value!({"spec": {"containers": [{"name": "b"}, {"restartPolicyRules": [{}]}]}}));
    }
}
