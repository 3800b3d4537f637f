use std::collections::HashSet;

use wherry_views::node_v1::{RuntimeClass, RuntimeClassMut};

use crate::checks::{require, well_formed};
use crate::pod::{node_label_advice, validate_overhead, validate_tolerations};
use crate::prelude::*;

pub(super) struct RuntimeClasses(pub Release);

impl Strategy for RuntimeClasses {
    type View<'a> = RuntimeClass<'a>;
    type Edit<'a> = RuntimeClassMut<'a>;

    const TRAITS: Traits =
        Traits { create_on_update: true, unconditional_update: false, standard_finalizers: false, ..Traits::DEFAULT };
    const COLUMNS: &'static [Column] =
        &[Column::NAME, Column::new("Handler", "string", Description::text("")), Column::AGE];

    fn validate(&self, errs: &mut FieldErrors, class: RuntimeClass<'_>, old: Option<RuntimeClass<'_>>) {
        if !self.0.is_at_least(Version::V1_36) || require(errs, class.handler()) {
            well_formed(errs, class.handler(), names::dns1123_label);
        }
        validate_overhead(errs, class.overhead().pod_fixed().at(&class.overhead().field_path()));
        validate_labels(errs, class.scheduling().node_selector());
        let tolerations = class.scheduling().tolerations();
        let doubled = FieldPath::new("scheduling.tolerations.tolerations");
        let reported = if self.0.is_at_least(Version::V1_35) { tolerations } else { tolerations.at(&doubled) };
        validate_tolerations(errs, self.0, reported);
        let mut seen = HashSet::new();
        for it in tolerations.iter() {
            if !seen.insert([it.key(), it.operator(), it.value(), it.effect()].map(Text::get)) {
                errs.duplicate(it);
            }
        }
        if let Some(old) = old {
            validate_immutable(errs, class.handler(), old.handler());
        }
    }

    fn warn(&self, call: &Call<'_>, class: RuntimeClass<'_>, _: Option<RuntimeClass<'_>>) {
        let selector = class.scheduling().node_selector();
        for advice in selector.iter().filter_map(|(label, _)| node_label_advice(label)) {
            call.warn(format!("{}: {advice}", selector.field_path()));
        }
    }

    fn row(&self, class: RuntimeClass<'_>, now: Timestamp) -> Row {
        row![class.raw().name(), class.handler().get(), age(class.raw(), now)]
    }
}
