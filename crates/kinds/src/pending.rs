//! Kinds that are stored and served, but whose own rules are not written yet.

use wherry_views::*;

use crate::prelude::*;

macro_rules! pending {
    ($context:ident; $($module:ident $view:ident $edit:ident $plural:literal $status:literal $(. $option:ident $arguments:tt)*;)*) => {
        vec![$({
            struct Pending;

            impl Strategy for Pending {
                type View<'a> = $module::$view<'a>;
                type Edit<'a> = $module::$edit<'a>;
                const HAS_STATUS: bool = $status;

                fn validate(&self, _: &mut FieldErrors, _: Self::View<'_>, _: Option<Self::View<'_>>) {}
            }

            Resource::stored(&$context.store, $plural, Pending)$(.$option $arguments)*
        }),*]
    };
}

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    pending! { context;
        apiextensions_v1 CustomResourceDefinition CustomResourceDefinitionMut "customresourcedefinitions" true .short_names(&["crd", "crds"]).category("api-extensions");

    }
}
