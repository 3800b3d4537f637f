use std::collections::{HashMap, HashSet};

use wherry_views::storage_v1::{CSINode, CSINodeDriver, CSINodeMut};

use super::CSI_TRAITS;
use crate::checks::require;
use crate::prelude::*;
use crate::volume::sources::validate_csi_driver_name;

const MAX_NODE_ID_LENGTH: usize = 256;

pub(super) struct CsiNodes(pub Release);

impl Strategy for CsiNodes {
    type View<'a> = CSINode<'a>;
    type Edit<'a> = CSINodeMut<'a>;

    const TRAITS: Traits = CSI_TRAITS;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Drivers", "integer", Description::text("How many drivers the node has")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, node: CSINode<'_>, old: Option<CSINode<'_>>) {
        let (drivers, mut seen) = (node.spec().drivers(), HashSet::new());
        for driver in drivers.iter() {
            validate_driver(errs, self.0, driver);
            if !seen.insert(driver.name().get()) {
                errs.duplicate(driver.name());
            }
        }
        let Some(old) = old else { return };
        let former: HashMap<_, _> = old.spec().drivers().iter().map(|driver| (driver.name().get(), driver)).collect();
        for driver in drivers.iter() {
            let Some(&old) = former.get(driver.name().get()) else { continue };
            let is_same = driver.node_id().same_as(old.node_id())
                && driver.topology_keys().same_as(old.topology_keys())
                && (driver.allocatable().same_as(old.allocatable())
                    || self.0.has(Gate::MutableCSINodeAllocatableCount));
            if !is_same {
                errs.invalid((drivers, driver.raw()), IMMUTABLE);
            }
        }
    }

    fn row(&self, node: CSINode<'_>, now: Timestamp) -> Row {
        row![node.raw().name(), node.spec().drivers().len(), age(node.raw(), now)]
    }
}

fn validate_driver(errs: &mut FieldErrors, release: Release, driver: CSINodeDriver<'_>) {
    validate_csi_driver_name(errs, release, driver.name());
    if require(errs, driver.node_id()) && driver.node_id().get().len() > MAX_NODE_ID_LENGTH {
        errs.invalid(driver.node_id(), format_args!("must be {MAX_NODE_ID_LENGTH} characters or less"));
    }
    validate_not_negative(errs, driver.allocatable().count());
    // Upstream reports a topology key's faults at the driver.
    let mut seen = HashSet::new();
    for key in driver.topology_keys().texts() {
        if key.is_empty() {
            errs.required(driver, "");
        }
        if !seen.insert(key) {
            errs.duplicate((driver, key));
        }
        errs.invalid_each((driver, key), names::qualified_name(key));
    }
}
