//! The refusal of an apply that would change other managers' fields.

use std::fmt::Write;

use wherry_object::gofmt::Quoted;
use wherry_object::{Cause, Reason, Status};

use super::entries::{Entry, Operation};
use crate::fields::{Element, FieldSet};

/// Each conflict repeats its path and owner, so a full list could be far larger than the object.
const MAX_LISTED_BYTES: usize = 1 << 20;

pub(super) struct Conflict<'a> {
    pub owner: &'a Entry,
    pub fields: FieldSet,
}

pub(super) fn refuse_conflicts(mut conflicts: Vec<Conflict<'_>>) -> Result<(), Status> {
    if conflicts.is_empty() {
        return Ok(());
    }
    conflicts.sort_by(|a, b| a.owner.owner().cmp(&b.owner.owner()));
    let count: usize = conflicts.iter().map(|conflict| conflict.fields.count()).sum();
    let mut list = List { causes: Vec::new(), room: MAX_LISTED_BYTES };
    let mut lines = Vec::new();
    for conflict in &conflicts {
        let (owner, listed) = (show_owner(conflict.owner), list.causes.len());
        list.add(&conflict.fields, &mut String::new(), &format!("conflict with {owner}"));
        lines.push(format!("conflicts with {owner}:"));
        lines.extend(list.causes[listed..].iter().map(|cause| format!("- {}", cause.field)));
    }
    if list.causes.len() < count {
        lines.push(format!("and {} more", count - list.causes.len()));
    }
    let message = match list.causes.as_slice() {
        [only] if count == 1 => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        _ => format!("Apply failed with {count} conflicts: {}", lines.join("\n")),
    };
    let mut status = Status::new(Reason::Conflict, message);
    status.details_mut().causes = list.causes;
    Err(status)
}

struct List {
    causes: Vec<Cause>,
    room: usize,
}

impl List {
    /// Lists the fields directly below `path` before any deeper ones.
    fn add(&mut self, fields: &FieldSet, path: &mut String, message: &str) {
        let parsed = fields.children().filter_map(|(key, child)| Some((Element::parse(key).ok()??, child)));
        let mut children: Vec<_> = parsed.collect();
        children.sort_by(|a, b| a.0.compare(&b.0));
        for (step, _) in children.iter().filter(|(_, child)| child.has_self()) {
            if self.room == 0 {
                return;
            }
            let field = format!("{path}{step}");
            self.room = self.room.saturating_sub(field.len() + message.len());
            self.causes.push(Cause { reason: "FieldManagerConflict".into(), message: message.into(), field });
        }
        let length = path.len();
        for (step, child) in children.iter().filter(|(_, child)| child.has_children()) {
            let _ = write!(path, "{step}");
            self.add(child, path, message);
            path.truncate(length);
        }
    }
}

fn show_owner(owner: &Entry) -> String {
    let mut shown = Quoted(&owner.manager).to_string();
    if !owner.subresource.is_empty() {
        let _ = write!(shown, " with subresource {}", Quoted(&owner.subresource));
    }
    if owner.operation == Operation::Update {
        let _ = write!(shown, " using {}", owner.api_version);
    }
    shown
}
