use std::marker::PhantomData;

use wherry_object::{Str, Value};
use wherry_schema::{Field, Numbers, Omit, Schema, Shape, normalize, zero_value};

use crate::View;

/// A mutable view. Its `view()` reads, and its other methods give a [`Slot`] for each field.
pub trait Edit<'a> {
    fn of(value: &'a mut Value) -> Self;

    fn raw_mut(&mut self) -> &mut Value;
}

/// What a [`Slot`] holds, unless it is an object: a scalar, a list or a map.
pub struct Plain;
pub struct Items<T>(PhantomData<T>);
pub struct Entries<T>(PhantomData<T>);

/// One field of an object, present or not. Writes keep the object normalized.
pub struct Slot<'a, T> {
    owner: &'a mut Value,
    field: &'static Field,
    content: PhantomData<T>,
}

impl<'a, T> Slot<'a, T> {
    #[doc(hidden)]
    #[inline]
    pub fn new(owner: &'a mut Value, field: &'static Field) -> Self {
        Slot { owner, field, content: PhantomData }
    }

    /// Setting null clears the field.
    pub fn set(self, value: impl Into<Value>) {
        write(self.owner, self.field, value.into());
    }

    /// Sets a field that has Go's zero value: nil for a pointer, otherwise empty, 0 or false.
    #[inline]
    pub fn default(self, value: impl Into<Value>) {
        if is_zero(self.owner, self.field) {
            self.set(value);
        }
    }

    /// Gives the field Go's zero value.
    pub fn clear(self) {
        self.set(Value::Null);
    }

    /// Makes the field what `source` shows, absent included.
    pub fn copy_from<'b>(self, source: impl View<'b>) {
        self.set(source.raw());
    }

    #[inline]
    fn present(self) -> Option<&'a mut Value> {
        self.owner.get_mut(&self.field.name).filter(|value| !value.is_null())
    }

    fn change(self, change: impl FnOnce(&mut Value)) {
        if let Some(value) = self.owner.get_mut(&self.field.name) {
            change(value);
            if value.is_zero() && self.field.omit == Omit::Zero {
                self.owner.remove(&self.field.name);
            }
        }
    }
}

fn is_zero(owner: &Value, field: &Field) -> bool {
    let current = owner.member(&field.name);
    if matches!(field.omit, Omit::Nil | Omit::NilAsNull) { current.is_null() } else { current.is_zero() }
}

fn write(owner: &mut Value, field: &Field, value: Value) {
    let value = match field.omit {
        Omit::Never if value.is_null() => zero_value(&field.schema),
        _ => normalized(&field.schema, value),
    };
    if field.omit == Omit::Zero && value.is_zero() || field.omit == Omit::Nil && value.is_null() {
        owner.remove(&field.name);
    } else {
        owner.set(field.name.clone(), value);
    }
}

fn normalized(schema: &Schema, mut value: Value) -> Value {
    if matches!(value, Value::Map(_) | Value::List(_)) {
        // A value of the wrong type is left as it is, and refused when the object is settled for storage.
        let unknown = normalize(schema, &mut value, Numbers::Lenient);
        debug_assert_eq!(unknown, Ok(Vec::new()), "a rule wrote {value}");
    }
    value
}

impl<'a, T: Edit<'a>> Slot<'a, T> {
    /// The object, which is created if it is absent.
    pub fn ensure(self) -> T {
        let value = self.owner.entry(&self.field.name);
        if value.is_null() {
            *value = zero_value(&self.field.schema);
            // An outline's field has no shape to tell this.
            value.make_map();
        }
        T::of(value)
    }

    #[inline]
    pub fn if_set(self) -> Option<T> {
        self.present().map(T::of)
    }
}

impl<T> Slot<'_, Items<T>> {
    pub fn push(self, item: impl Into<Value>) {
        let item = match &self.field.schema.shape {
            Shape::List(list) => normalized(&list.items, item.into()),
            _ => item.into(),
        };
        self.owner.entry(&self.field.name).make_list().push(item);
    }

    pub fn retain(self, mut keep: impl FnMut(&Value) -> bool) {
        self.change(|list| {
            if let Some(items) = list.as_list_mut() {
                items.retain(|item| keep(item));
            }
        });
    }
}

impl<'a, T: Edit<'a>> Slot<'a, Items<T>> {
    #[inline]
    pub fn iter_mut(self) -> impl Iterator<Item = T> {
        self.present().and_then(Value::as_list_mut).map_or(&mut [][..], |items| items.make_mut()).iter_mut().map(T::of)
    }

    #[inline]
    pub fn for_each(self, edit: impl FnMut(T)) {
        self.iter_mut().for_each(edit);
    }
}

impl<'a, T> Slot<'a, Entries<T>> {
    pub fn insert(self, key: impl Into<Str>, value: impl Into<Value>) {
        self.owner.entry(&self.field.name).set(key, value);
    }

    pub fn remove(self, key: &str) {
        self.change(|map| drop(map.remove(key)));
    }

    pub fn iter_mut(self) -> impl Iterator<Item = (&'a Str, &'a mut Value)> {
        self.present().and_then(Value::as_map_mut).into_iter().flat_map(|map| map.iter_mut())
    }
}
