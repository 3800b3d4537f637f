use super::set::FieldSet;

/// The fields that an endpoint resets, and so lets no manager own: `status` on the main resource, for one.
#[derive(Clone, Debug, Default)]
pub struct ResetFields {
    fields: FieldSet,
    is_for_all_versions: bool,
}

impl ResetFields {
    pub const fn none() -> ResetFields {
        ResetFields { fields: FieldSet::EMPTY, is_for_all_versions: true }
    }

    /// Nobody may own these fields, or anything in them.
    pub fn exclude(paths: &[&[&str]]) -> ResetFields {
        let fields = FieldSet::union_all(paths.iter().map(|path| FieldSet::of_path(path)));
        ResetFields { fields, is_for_all_versions: true }
    }

    /// As for a custom kind: an owner in another version than the request's loses what the request would have changed.
    #[must_use]
    pub fn in_own_version(self) -> ResetFields {
        ResetFields { is_for_all_versions: false, ..self }
    }

    pub(crate) fn in_other_versions(&self) -> &ResetFields {
        static NONE: ResetFields = ResetFields::none();
        if self.is_for_all_versions { self } else { &NONE }
    }

    pub(crate) fn filter(&self, set: FieldSet) -> FieldSet {
        without_all_below(set, &self.fields)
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
