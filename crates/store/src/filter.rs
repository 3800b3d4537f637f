use std::borrow::Cow;
use std::sync::Arc;

use wherry_object::Str;
use wherry_object::selector::{FieldSelector, LabelSelector};

use crate::Object;
use crate::field_index::INDEXED_FIELD;

/// Reads a selectable field that an object's attributes lack.
pub type FieldFallback = Arc<dyn Fn(&Object, &str) -> Str + Send + Sync>;

/// Which objects a list or a watch is about.
#[derive(Clone, Default)]
pub struct Filter {
    pub namespace: Option<Str>,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    /// Without one, a missing field is empty.
    pub field_fallback: Option<FieldFallback>,
}

impl Filter {
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_namespace_and_labels(object)
            && self.fields.matches_with(|name| match (object.field(name), &self.field_fallback) {
                (None, Some(fallback)) => Cow::Owned(fallback(object, name).into()),
                (value, _) => Cow::Borrowed(value.unwrap_or_default()),
            })
    }

    /// True of all that [`Filter::matches`], but never calls the fallback, so the writer can afford it.
    pub(crate) fn may_match(&self, object: &Object) -> bool {
        self.matches_namespace_and_labels(object)
            && self.fields.requirements().iter().all(|requirement| match object.field(&requirement.field) {
                None if self.field_fallback.is_some() => true,
                value => (requirement.value == value.unwrap_or_default()) != requirement.negated,
            })
    }

    /// A field and the one value that it has in every matching object, the most telling first.
    pub(crate) fn anchor(&self) -> Option<(&str, &str)> {
        let exact = |field| Some((field, self.fields.exact_value(field)?));
        let attribute = || {
            let fields = self.fields.requirements().iter().map(|requirement| requirement.field.as_str());
            fields.filter(|field| *field != "metadata.namespace" && self.field_fallback.is_none()).find_map(exact)
        };
        exact("metadata.name")
            .or_else(attribute)
            .or_else(|| Some(("metadata.namespace", self.namespace.as_deref()?)))
            .or_else(|| exact("metadata.namespace"))
    }

    pub(crate) fn indexed_value(&self) -> Option<&str> {
        self.fields.exact_value(INDEXED_FIELD).filter(|value| !value.is_empty() && self.field_fallback.is_none())
    }

    fn matches_namespace_and_labels(&self, object: &Object) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == object.key().namespace)
            && self.labels.matches_with(|key| object.attributes().label(key))
    }
}
