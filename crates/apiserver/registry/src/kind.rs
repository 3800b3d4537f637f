use std::sync::Arc;

use wherry_object::{GroupResource, Str, Value};
use wherry_schema::{DecodeError, Link, Numbers, Schema, builtin};

/// How objects of a kind get their canonical form. The provided methods are those of built-in kinds.
pub trait Form: Send + Sync {
    /// Checks types and prunes. Returns the paths of the unknown fields that it dropped.
    fn decode(&self, schema: &Schema, object: &mut Value, numbers: Numbers) -> Result<Vec<String>, DecodeError> {
        wherry_schema::normalize(schema, object, numbers)
    }

    /// [`Form::decode`] for the result of an apply.
    fn decode_applied(&self, schema: &Schema, object: &mut Value) -> Result<(), DecodeError> {
        self.decode(schema, object, Numbers::Lenient).map(drop)
    }

    fn apply_defaults(&self, _object: &mut Value) {}

    /// Whether a body may name this other version, in which the kind has the same fields.
    fn also_reads(&self, _api_version: &str) -> bool {
        false
    }

    /// The last step before an object is stored.
    fn settle(&self, schema: &Schema, object: &mut Value) -> Result<(), DecodeError> {
        wherry_schema::settle(schema, object)
    }

    /// For a custom kind, the `openAPIV3Schema` to publish.
    fn custom_schema(&self) -> Option<Value> {
        None
    }
}

struct WithoutDefaults;

impl Form for WithoutDefaults {}

/// A type of object in one API version.
#[derive(Clone)]
pub struct Kind {
    pub api_version: Str,
    pub name: Str,
    pub schema: Link,
    pub form: Arc<dyn Form>,
}

impl Kind {
    /// The built-in kind with this schema, without defaults. [`crate::Resource::in_release`] narrows it to a release.
    pub fn builtin(schema: &'static Schema) -> Kind {
        let known = builtin::any().kind_of(schema);
        let (api_version, name) = known.map_or(("v1", schema.short_name()), |known| (known.api_version, known.name));
        let (api_version, name) = (Str::new_static(api_version), Str::new_static(name));
        Kind { api_version, name, schema: Link::Static(schema), form: Arc::new(WithoutDefaults) }
    }

    /// The options of a connection, such as `PodExecOptions`. They come as a query, never as a body.
    pub fn of_options(name: &'static str) -> Kind {
        static ANY: Schema = Schema::of(wherry_schema::Shape::Any);
        Kind { name: Str::new_static(name), ..Kind::builtin(&ANY) }
    }

    pub fn with_form(self, form: impl Form + 'static) -> Kind {
        Kind { form: Arc::new(form), ..self }
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version.split_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    /// The form in which errors name the kind.
    pub fn group_kind(&self) -> GroupResource {
        GroupResource::new(self.group(), self.name.clone())
    }

    /// The same kind in another of a release's API versions, or in its own.
    pub(crate) fn as_in(&self, types: &builtin::Types, api_version: &str) -> Option<Kind> {
        let known = types.kind(api_version, &self.name)?;
        Some(Kind {
            api_version: Str::new_static(known.api_version),
            schema: Link::Static(known.schema),
            ..self.clone()
        })
    }

    /// Custom kinds have no protobuf encoding and no strategic merge.
    pub fn is_custom(&self) -> bool {
        !matches!(self.schema, Link::Static(_))
    }

    /// The object that a create starts from.
    pub fn empty_object(&self) -> Value {
        let mut object = if self.is_custom() { Value::empty_map() } else { wherry_schema::zero_value(&self.schema) };
        self.label(&mut object);
        object
    }

    /// Sets `apiVersion` and `kind`.
    pub fn label(&self, object: &mut Value) {
        object.set("apiVersion", &self.api_version);
        object.set("kind", &self.name);
    }

    /// Prunes and defaults a tree that a patch or a plugin made. Returns the paths of its unknown fields.
    pub fn adopt(&self, object: &mut Value) -> Result<Vec<String>, DecodeError> {
        let unknown = self.form.decode(&self.schema, object, Numbers::Lenient)?;
        self.form.apply_defaults(object);
        Ok(unknown)
    }
}
