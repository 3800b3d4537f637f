use std::sync::Arc;

use foldhash::HashMap;
use wherry_object::Str;
use wherry_object::selector::{FieldSelector, LabelSelector};

use crate::Object;
use crate::field_index::INDEXED_FIELD;

/// Up to these sizes, a selector is as cheap for the writer to try as a watcher is to wake.
const FEW_TERMS: usize = 8;
const SHORT_VALUE: usize = 256;
const FEW_LABEL_BYTES: usize = 2048;

/// Whether a user may see an object.
pub type Visibility = Arc<dyn Fn(&Object) -> bool + Send + Sync>;

/// Which objects a list or a watch is about.
#[derive(Clone, Default)]
pub struct Filter {
    pub namespace: Option<Str>,
    pub labels: LabelSelector,
    /// A field that an object's attributes lack is empty.
    pub fields: FieldSelector,
    pub visibility: Option<Visibility>,
}

impl Filter {
    pub fn matches(&self, object: &Object) -> bool {
        if !self.is_cheap_for(object) {
            wherry_budget::pace();
        }
        self.namespace.as_ref().is_none_or(|namespace| *namespace == object.key().namespace)
            && self.matches_selectors(object)
            && self.visibility.as_ref().is_none_or(|is_visible| is_visible(object))
    }

    /// True of all in the filter's namespace that [`Filter::matches`], at a cost that no user can raise. For the writer.
    pub(crate) fn may_match(&self, object: &Object) -> bool {
        !self.is_cheap_for(object) || self.matches_selectors(object)
    }

    /// A field and the one value that it has in every matching object, the most telling first.
    pub(crate) fn anchor(&self) -> Option<(Str, Str)> {
        let exact = self.fields.requirements().iter().filter(|it| !it.negated && it.value.len() <= SHORT_VALUE);
        let best = exact.min_by_key(|it| (it.field != "metadata.name", it.field == "metadata.namespace"))?;
        Some((best.field.clone(), best.value.clone()))
    }

    /// Whether [`Collection::snapshot_for`](crate::Collection::snapshot_for) leaves objects out.
    pub fn is_indexed(&self) -> bool {
        self.indexed_value().is_some()
    }

    pub(crate) fn indexed_value(&self) -> Option<&str> {
        self.fields.exact_value(INDEXED_FIELD).filter(|value| !value.is_empty())
    }

    fn is_cheap_for(&self, object: &Object) -> bool {
        let labels = self.labels.requirements();
        let fields = self.fields.requirements();
        labels.len() + fields.len() <= FEW_TERMS
            && fields.iter().all(|requirement| requirement.value.len() <= SHORT_VALUE)
            && (labels.is_empty() || object.attributes().label_bytes() <= FEW_LABEL_BYTES)
    }

    fn matches_selectors(&self, object: &Object) -> bool {
        let attributes = object.attributes();
        let has_labels = if self.labels.requirements().len() <= FEW_TERMS {
            self.labels.matches_with(|key| attributes.label(key))
        } else {
            let labels = HashMap::from_iter(attributes.labels());
            self.labels.matches_with(|key| labels.get(key).copied())
        };
        has_labels && self.fields.matches_with(|name| object.field(name).unwrap_or_default())
    }
}
