use wherry_views::Flag;
use wherry_views::core_v1::{ConfigMap, ConfigMapMut};

use crate::prelude::*;

/// The most that a ConfigMap or a Secret may hold.
pub(super) const MAX_DATA_BYTES: usize = 1024 * 1024;
const FROZEN: &str = "field is immutable when `immutable` is set";

pub(super) struct ConfigMaps;

impl Strategy for ConfigMaps {
    type View<'a> = ConfigMap<'a>;
    type Edit<'a> = ConfigMapMut<'a>;

    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Data", "string", Description::Field("io.k8s.api.core.v1.ConfigMap", "data")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, map: ConfigMap<'_>, old: Option<ConfigMap<'_>>) {
        if let Some(old) = old.filter(|old| old.immutable().get()) {
            validate_stays_immutable(errs, map.immutable());
            validate_frozen(errs, map.data(), old.data());
            validate_frozen(errs, map.binary_data(), old.binary_data());
        }
        let mut bytes = 0;
        for (key, text) in map.data().iter() {
            errs.invalid_each((text, key), names::config_map_key(key));
            if map.binary_data().contains_key(key) {
                errs.invalid((text, key), "duplicate of key present in binaryData");
            }
            bytes += text.get().len();
        }
        for (key, blob) in map.binary_data().iter() {
            errs.invalid_each((blob, key), names::config_map_key(key));
            bytes += blob.len();
        }
        if bytes > MAX_DATA_BYTES {
            errs.too_long("[]", MAX_DATA_BYTES);
        }
    }

    fn row(&self, map: ConfigMap<'_>, now: Timestamp) -> Row {
        row![map.raw().name(), map.data().len() + map.binary_data().len(), age(map.raw(), now)]
    }
}

pub(super) fn validate_stays_immutable(errs: &mut FieldErrors, immutable: Flag<'_>) {
    if !immutable.get() {
        errs.forbidden(immutable, FROZEN);
    }
}

pub(super) fn validate_frozen<'a, 'b>(errs: &mut FieldErrors, data: impl View<'a>, old: impl View<'b>) {
    if !data.same_as(old) {
        errs.forbidden(data, FROZEN);
    }
}
