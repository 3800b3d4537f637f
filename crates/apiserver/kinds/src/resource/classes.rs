use wherry_views::resource_v1::{DeviceClass, DeviceClassMut};

use super::common::{MAX_ITEMS, checked_items, validate_configuration, validate_selectors};
use crate::pod::resources::is_extended_resource;
use crate::prelude::*;

pub(super) struct Classes(pub Release);

impl Strategy for Classes {
    type View<'a> = DeviceClass<'a>;
    type Edit<'a> = DeviceClassMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[Column::NAME, Column::AGE];

    fn validate(&self, errs: &mut FieldErrors, class: DeviceClass<'_>, _: Option<DeviceClass<'_>>) {
        let spec = class.spec();
        validate_selectors(errs, self.0, spec.selectors());
        for configuration in checked_items(errs, self.0, spec.config(), MAX_ITEMS) {
            validate_configuration(errs, self.0, configuration);
        }
        if spec.extended_resource_name().opt().is_some_and(|name| !is_extended_resource(name)) {
            errs.invalid(spec.extended_resource_name(), "must be a valid extended resource name");
        }
    }

    fn row(&self, class: DeviceClass<'_>, now: Timestamp) -> Row {
        row![class.raw().name(), age(class.raw(), now)]
    }
}
