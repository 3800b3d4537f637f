use wherry_views::storage_v1::{CSIStorageCapacity, CSIStorageCapacityMut};

use super::CSI_TRAITS;
use crate::checks::well_formed;
use crate::pod::{has_invalid_values, node_label_advice};
use crate::prelude::*;

pub(super) struct Capacities;

impl Strategy for Capacities {
    type View<'a> = CSIStorageCapacity<'a>;
    type Edit<'a> = CSIStorageCapacityMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: false, ..CSI_TRAITS };

    fn validate(&self, errs: &mut FieldErrors, report: CSIStorageCapacity<'_>, old: Option<CSIStorageCapacity<'_>>) {
        let invalid_values = old.is_some_and(|old| has_invalid_values(old.node_topology()));
        validate_label_selector(
            errs,
            report.node_topology(),
            SelectorLeniency { invalid_values, unknown_operators: false },
        );
        well_formed(errs, report.storage_class_name(), names::dns1123_subdomain);
        if report.capacity().get().sign() < 0 {
            errs.invalid(report.capacity(), NOT_NEGATIVE);
        }
        if let Some(old) = old {
            validate_immutable(errs, report.node_topology(), old.node_topology());
            validate_immutable(errs, report.storage_class_name(), old.storage_class_name());
        }
    }

    fn warn(&self, call: &Call<'_>, report: CSIStorageCapacity<'_>, _: Option<CSIStorageCapacity<'_>>) {
        let topology = report.node_topology();
        for label in topology.match_expressions().iter().map(|rule| rule.key()) {
            if let Some(advice) = node_label_advice(label.get()) {
                call.warn(format!("{}: {label} is {advice}", label.field_path()));
            }
        }
        for (label, _) in topology.match_labels().iter() {
            if let Some(advice) = node_label_advice(label) {
                call.warn(format!("{}: {advice}", topology.match_labels().field_path().child(label)));
            }
        }
    }
}
