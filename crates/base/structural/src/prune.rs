//! Drops what the schema does not declare.

use wherry_object::{Field, FieldPath, Value};
use wherry_schema::builtin::OBJECT_META;
use wherry_schema::{DecodeError, Numbers, normalize};

use super::{Node, Place};

const MAX_UNKNOWN_FIELDS_NOTED: usize = 100;

struct Pruning {
    /// The paths of the fields that were dropped.
    unknown: Vec<String>,
    keeps_nulls: bool,
}

impl Node {
    /// Also drops nulls that have no meaning, and gives all metadata its canonical form. Returns the unknown fields.
    pub fn prune(&self, value: &mut Value) -> Result<Vec<String>, DecodeError> {
        let mut pruning = Pruning { unknown: Vec::new(), keeps_nulls: false };
        self.prune_at(&Place::Root(&FieldPath::default()), value, false, &mut pruning)?;
        Ok(pruning.unknown)
    }

    /// For the result of an apply, where a null that the schema does not allow is for validation to refuse.
    pub fn prune_keeping_nulls(&self, value: &mut Value) -> Result<(), DecodeError> {
        let mut pruning = Pruning { unknown: Vec::new(), keeps_nulls: true };
        self.prune_at(&Place::Root(&FieldPath::default()), value, false, &mut pruning)
    }

    /// The items of a list that preserves unknown fields preserve theirs.
    fn prune_at(
        &self,
        path: &Place<'_>,
        value: &mut Value,
        preserves: bool,
        pruning: &mut Pruning,
    ) -> Result<(), DecodeError> {
        let preserves = preserves || self.is("x-kubernetes-preserve-unknown-fields");
        match value {
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => {
                *value = Value::Int(*number as i64)
            }
            Value::List(items) => {
                for (index, item) in items.make_mut().iter_mut().enumerate() {
                    self.items.as_deref().unwrap_or(&Node::default()).prune_at(
                        &Place::Index(path, index),
                        item,
                        preserves,
                        pruning,
                    )?;
                }
            }
            Value::Map(map) => {
                let mut outcome = Ok(());
                map.retain(|key, member| {
                    let path = Place::Property(path, key);
                    self.prune_member(&path, key, member, preserves, pruning).unwrap_or_else(|error| {
                        outcome = Err(error);
                        true
                    })
                });
                return outcome;
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the member stays.
    fn prune_member(
        &self,
        path: &Place<'_>,
        key: &str,
        member: &mut Value,
        preserves: bool,
        pruning: &mut Pruning,
    ) -> Result<bool, DecodeError> {
        match self.member(key) {
            Some(node) if member.is_null() => {
                return Ok(pruning.keeps_nulls || node.is("nullable") || node.default_value().is_some());
            }
            _ if self.is_resource && key == "metadata" => prune_metadata(path, member, &mut pruning.unknown)?,
            _ if self.is_resource && matches!(key, "apiVersion" | "kind") => {
                if member.as_str().is_none() {
                    return Err(DecodeError(format!(
                        "{}: Invalid value: {member}: must be a string",
                        path.field_path()
                    )));
                }
            }
            Some(node) => node.prune_at(path, member, false, pruning)?,
            None if preserves => {}
            None if self.keywords.get("additionalProperties").is_some() => {
                Node::default().prune_at(path, member, false, pruning)?
            }
            None => {
                let unknown = &mut pruning.unknown;
                unknown.extend((unknown.len() < MAX_UNKNOWN_FIELDS_NOTED).then(|| path.field_path().to_string()));
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn prune_metadata(path: &Place<'_>, metadata: &mut Value, unknown: &mut Vec<String>) -> Result<(), DecodeError> {
    let dropped = normalize(OBJECT_META, metadata, Numbers::Lenient).map_err(|error| match path {
        Place::Property(Place::Root(_), _) => error,
        _ => DecodeError(format!("{}: Invalid value: {metadata}: {error}", path.field_path())),
    })?;
    let room = MAX_UNKNOWN_FIELDS_NOTED.saturating_sub(unknown.len());
    unknown.extend(dropped.iter().take(room).map(|field| path.field_path().child(field).to_string()));
    Ok(())
}
