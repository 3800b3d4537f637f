use wherry_views::resource_v1::{DeviceClass, DeviceClassMut};

use super::common::{MAX_ITEMS, validate_configuration, validate_selectors};
use crate::checks::limit_items;
use crate::prelude::*;

pub(super) struct Classes;

impl Strategy for Classes {
    type View<'a> = DeviceClass<'a>;
    type Edit<'a> = DeviceClassMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[Column::NAME, Column::AGE];

    fn prepare(&self, _: &Call<'_>, mut class: DeviceClassMut<'_>, _: Option<DeviceClass<'_>>) {
        // DRAExtendedResource is off.
        class.spec().ensure().extended_resource_name().clear();
    }

    fn validate(&self, errs: &mut FieldErrors, class: DeviceClass<'_>, _: Option<DeviceClass<'_>>) {
        validate_selectors(errs, class.spec().selectors());
        limit_items(errs, class.spec().config(), MAX_ITEMS);
        class.spec().config().iter().for_each(|configuration| validate_configuration(errs, configuration));
    }

    fn row(&self, class: DeviceClass<'_>, now: Timestamp) -> Row {
        row![class.raw().name(), age(class.raw(), now)]
    }
}
