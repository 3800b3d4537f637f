use super::set::FieldSet;

/// The fields that an endpoint resets, and so lets no manager own: `status` on the main resource, for one.
#[derive(Clone, Debug, Default)]
pub struct ResetFields(FieldSet);

impl ResetFields {
    pub const fn none() -> ResetFields {
        ResetFields(FieldSet::EMPTY)
    }

    /// Nobody may own these fields, or anything in them.
    pub fn exclude(paths: &[&[&str]]) -> ResetFields {
        ResetFields(FieldSet::union_all(paths.iter().map(|path| FieldSet::of_path(path))))
    }

    pub(crate) fn filter(&self, set: FieldSet) -> FieldSet {
        without_all_below(set, &self.0)
    }
}

fn without_all_below(set: FieldSet, unwanted: &FieldSet) -> FieldSet {
    if unwanted.has_self() {
        FieldSet::EMPTY
    } else if unwanted.is_empty() || set.is_empty() {
        set
    } else {
        set.map_children(set.has_self(), |key, child| without_all_below(child, &unwanted.child(key)))
    }
}
