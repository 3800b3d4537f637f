//! Serves a built-in kind, whose rules are written once, in each API version that a release has for it.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, Status, Str, Value};
use wherry_patch::ResetFields;
use wherry_release::Version;
use wherry_schema::Link;
use wherry_schema::builtin::{self, BuiltinKind, Types};
use wherry_store::Object;

use crate::table::{Column, Printer, Row};
use crate::{Call, Converter, Form, Resource, Rules, SubresourceHandler, Traits, Writes, maturity};

/// Between the layout that a kind's rules know and that of one API version.
pub struct Reshape {
    pub api_version: &'static str,
    pub to_rules: fn(&mut Value),
    pub from_rules: fn(&mut Value),
}

impl Resource {
    pub fn with_reshape(self, reshape: &'static Reshape) -> Resource {
        self.with_storage(|stored| stored.reshape = Some(reshape))
    }

    pub fn with_converter(self, converter: impl crate::Converter + 'static) -> Resource {
        self.with_storage(|stored| stored.converter = Some(std::sync::Arc::new(converter)))
    }

    /// A built-in resource in each of the release's versions of its kind, with that release's fields.
    /// Objects are stored in the most mature one. A resource that converts by itself keeps its one version.
    pub fn in_release(self, version: Version) -> Vec<Resource> {
        let types = builtin::of(version);
        let is_same = |known: &&BuiltinKind| {
            known.name == self.kind.name && known.api_version.split_once('/').map_or("", |it| it.0) == self.id.group
        };
        let has_others = self.storage().is_ok_and(|stored| stored.converter.is_none())
            && builtin::any().kinds.iter().filter(is_same).count() > 1;
        if !has_others {
            return Vec::from_iter(self.as_version(types, &self.kind.api_version));
        }
        let known = Vec::from_iter(types.kinds.iter().filter(is_same));
        let rank = |known: &&&BuiltinKind| maturity(known.api_version.rsplit('/').next().unwrap_or_default());
        let Some(&stored) = known.iter().max_by_key(rank) else { return Vec::new() };
        let versions = known.iter().filter_map(|served| {
            let resource = self.as_version(types, served.api_version)?.with_storage(|storage| {
                storage.api_version = Some(Str::new_static(stored.api_version));
                storage.converter = Some(Arc::new(Siblings::new(types, served, stored, storage.reshape)));
            });
            Some(resource.reshaped())
        });
        versions.collect()
    }

    fn as_version(&self, types: &Types, api_version: &str) -> Option<Resource> {
        let mut resource = self.with_kind(self.kind.as_in(types, api_version)?);
        let deprecation = types.kind(api_version, &self.kind.name).and_then(|known| known.deprecation);
        resource.deprecation = resource.deprecation.or(deprecation.map(String::from));
        let own = &resource.kind;
        resource.subresources.retain(|it| it.name != "status" || own.schema.field("status").is_some());
        for kind in resource.subresources.iter_mut().map(|subresource| &mut subresource.kind) {
            let api_version = if kind.name == own.name { api_version } else { &kind.api_version };
            // The options of a connection are no kind of any release.
            if let Some(narrowed) = kind.as_in(types, api_version) {
                *kind = narrowed;
            }
        }
        Some(resource)
    }

    fn reshaped(mut self) -> Resource {
        let reshape = self.storage().ok().and_then(|stored| stored.reshape);
        let Some(reshape) = reshape.filter(|it| self.kind.api_version == it.api_version) else { return self };
        self.kind.form = Arc::new(Reshaped { inner: self.kind.form, reshape });
        for subresource in &mut self.subresources {
            if let SubresourceHandler::Part(writes) = &mut subresource.handler {
                *writes = Arc::new(Reshaped { inner: writes.clone(), reshape });
                subresource.kind = self.kind.clone();
            }
        }
        self.with_storage(|stored| stored.rules = Arc::new(Reshaped { inner: stored.rules.clone(), reshape }))
    }
}

/// Converts for one served version. What is stored may be of any version that was once the most mature.
struct Siblings {
    types: &'static Types,
    served: &'static BuiltinKind,
    stored: &'static BuiltinKind,
    reshape: Option<&'static Reshape>,
    /// How an object of the served version begins.
    beginning: String,
}

impl Siblings {
    fn new(
        types: &'static Types,
        served: &'static BuiltinKind,
        stored: &'static BuiltinKind,
        reshape: Option<&'static Reshape>,
    ) -> Siblings {
        let beginning = format!(r#"{{"kind":"{}","apiVersion":"{}""#, served.name, served.api_version);
        Siblings { types, served, stored, reshape, beginning }
    }

    fn convert(&self, mut object: Value, target: &BuiltinKind) -> Result<Value, Status> {
        if object.api_version() == target.api_version {
            return Ok(object);
        }
        match self.reshape {
            Some(reshape) if object.api_version() == reshape.api_version => (reshape.to_rules)(&mut object),
            Some(reshape) if target.api_version == reshape.api_version => (reshape.from_rules)(&mut object),
            _ => {}
        }
        object.set("apiVersion", Value::literal(target.api_version));
        wherry_schema::settle(target.schema, &mut object).map_err(Status::internal)?;
        Ok(object)
    }
}

#[async_trait]
impl Converter for Siblings {
    fn serves_as_stored(&self, object: &Object) -> bool {
        object.json().starts_with(self.beginning.as_bytes())
    }

    async fn to_served(&self, stored: Vec<Value>) -> Result<Vec<Value>, Status> {
        stored.into_iter().map(|object| self.convert(object, self.served)).collect()
    }

    async fn to_stored(&self, served: Value) -> Result<(Value, Link), Status> {
        // A field that the most mature version has shed keeps its object in the version that has it.
        let is_own =
            self.reshape.is_none() && wherry_schema::first_lacking_field(self.stored.schema, &served).is_some();
        let target = if is_own { self.served } else { self.stored };
        Ok((self.convert(served, target)?, Link::Static(target.schema)))
    }

    fn view(&self, served: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status> {
        let Some(target) = self.types.kind(api_version, self.served.name) else { return Ok(None) };
        Ok(Some((self.convert(served.clone(), target)?, Link::Static(target.schema))))
    }
}

/// Shows rules the layout that they know.
struct Reshaped<T: ?Sized> {
    inner: Arc<T>,
    reshape: &'static Reshape,
}

impl<T: ?Sized> Reshaped<T> {
    fn shown(&self, object: &Value) -> Value {
        let mut shown = object.clone();
        (self.reshape.to_rules)(&mut shown);
        shown
    }

    fn edit(&self, object: &mut Value, edit: impl FnOnce(&mut Value)) {
        (self.reshape.to_rules)(object);
        edit(object);
        (self.reshape.from_rules)(object);
    }
}

impl Form for Reshaped<dyn Form> {
    fn apply_defaults(&self, object: &mut Value) {
        self.edit(object, |object| self.inner.apply_defaults(object));
    }
}

impl<T: Writes + ?Sized> Writes for Reshaped<T> {
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.edit(object, |object| self.inner.prepare(call, object, old.map(|old| self.shown(old)).as_ref()));
    }

    fn validate(&self, call: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        self.inner.validate(call, errs, &self.shown(object), old.map(|old| self.shown(old)).as_ref());
    }

    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.edit(object, |object| self.inner.conclude(call, object, old.map(|old| self.shown(old)).as_ref()));
    }

    fn reset_fields(&self, release: wherry_release::Version) -> &ResetFields {
        self.inner.reset_fields(release)
    }
}

impl Printer for Reshaped<dyn Rules> {
    fn columns(&self) -> &[Column] {
        self.inner.columns()
    }

    fn row(&self, object: &Value, now: Timestamp) -> Row {
        self.inner.row(&self.shown(object), now)
    }
}

impl Rules for Reshaped<dyn Rules> {
    fn traits(&self) -> &Traits {
        self.inner.traits()
    }

    fn selectable_field(&self, label: &str) -> Result<Str, String> {
        self.inner.selectable_field(label)
    }

    fn selectable_values(&self, object: &Value) -> Vec<(&'static str, Str)> {
        self.inner.selectable_values(&self.shown(object))
    }
}
