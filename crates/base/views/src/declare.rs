/// Lets errors point at a view. `$zero` is the value shown for one that is absent.
#[doc(hidden)]
#[macro_export]
macro_rules! field_of_view {
    ($name:ident $(<$member:ident>)?, $zero:expr) => {
        impl<'a $(, $member: $crate::View<'a>)?> wherry_object::Field for $name<'a $(, $member)?> {
            fn field_path(&self) -> wherry_object::FieldPath {
                self.0.field_path()
            }

            fn field_value(&self) -> wherry_object::Value {
                let value = $crate::View::raw(*self);
                if value.is_null() { $zero } else { value.clone() }
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! view {
    ($(#[$doc:meta])* $name:ident, $schema:expr, $zero:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a>(pub(crate) $crate::Node<'a>);

        impl<'a> $crate::View<'a> for $name<'a> {
            fn schema() -> &'static wherry_schema::Schema {
                $schema
            }

            #[inline]
            fn wrap(node: $crate::Node<'a>) -> Self {
                $name(node)
            }

            #[inline]
            fn into_node(self) -> $crate::Node<'a> {
                self.0
            }
        }

        $crate::field_of_view!($name, $zero);
    };
}

/// Declares both views of an object type, from the lines that a build script writes. `$read` takes a node to the
/// field with a `$step`, and `$index` is the field's place in `$fields`.
#[macro_export]
macro_rules! views {
    ($name:ident $mutable:ident: $schema:path, $fields:path, $read:path;
     $($method:ident $step:literal $index:literal: $view:ty, $slot:ty;)*) => {
        $crate::view!($name, &$schema, wherry_object::Value::Null);

        #[allow(clippy::should_implement_trait, reason = "methods are named after the API's fields")]
        impl<'a> $name<'a> {
            $(#[inline]
            pub fn $method(self) -> $view {
                $crate::View::wrap($read(self.0, $step))
            })*
        }

        pub struct $mutable<'a>(&'a mut wherry_object::Value);

        impl<'a> $crate::Edit<'a> for $mutable<'a> {
            fn of(value: &'a mut wherry_object::Value) -> Self {
                $mutable(value)
            }

            fn raw_mut(&mut self) -> &mut wherry_object::Value {
                self.0
            }
        }

        #[allow(clippy::wrong_self_convention, reason = "methods are named after the API's fields")]
        impl $mutable<'_> {
            #[inline]
            pub fn view(&self) -> $name<'_> {
                $crate::View::of(self.0)
            }

            /// A shorter borrow, to pass on by value.
            #[inline]
            pub fn reborrow(&mut self) -> $mutable<'_> {
                $mutable(self.0)
            }

            $(#[inline]
            pub fn $method<'s>(&'s mut self) -> $crate::Slot<'s, $slot> {
                $crate::Slot::new(self.0, &$fields[$index])
            })*
        }
    };
}
