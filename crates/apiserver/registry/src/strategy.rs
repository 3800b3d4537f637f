//! The typed rules of a built-in kind, and the adapters that erase their types for the pipeline.

use std::sync::{Arc, OnceLock};

use wherry_object::gofmt::Quoted;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, Str, Value, format_str};
use wherry_patch::ResetFields;
use wherry_schema::{DecodeError, Numbers, Omit, Schema, same_meaning, zero_value};
use wherry_store::Store;
use wherry_views::{Edit, View};

use crate::table::{Column, DEFAULT_COLUMNS, Printer, Row};
use crate::{Call, Form, Kind, Resource, Rules, Stored, Subresource, SubresourceHandler, Traits, Writes};

/// States only what is special about a kind. Metadata, dry runs, conflicts and finalizers belong to the pipeline.
///
/// `old` is absent on a create.
pub trait Strategy: Send + Sync + 'static {
    type View<'a>: View<'a>;
    type Edit<'a>: Edit<'a>;

    const TRAITS: Traits = Traits::DEFAULT;
    /// Whether there is a `/status`. If so, a create starts with an empty status, an update keeps the old one, and
    /// a status update keeps everything else but the metadata.
    const HAS_STATUS: bool = false;
    /// Whether a create may bring its own status even so.
    const CREATES_WITH_STATUS: bool = false;
    /// Whether `generation` starts at 1 and grows with [`Strategy::is_new_generation`].
    const HAS_GENERATION: bool = false;
    /// The fields that nobody comes to own through the resource itself.
    const RESETS: &'static [&'static [&'static str]] = if Self::HAS_STATUS { &[&["status"]] } else { &[] };
    /// The fields that nobody comes to own through `/status`.
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"]];
    /// The lists that get a default only when they are absent, and not when they are empty.
    const EMPTY_IS_SET: &'static [&'static [&'static str]] = &[];
    /// The fields that selectors may use, besides the name and namespace.
    const FIELDS: &'static [&'static str] = &[];
    /// Values that are kept beside the stored object too, but that selectors reach only through an alias.
    const PRIVATE_FIELDS: &'static [&'static str] = &[];
    /// Other names that selectors may use, each with the field that it stands for.
    const FIELD_ALIASES: &'static [(&'static str, &'static str)] = &[];
    const COLUMNS: &'static [Column] = DEFAULT_COLUMNS;

    /// In place of [`Strategy::TRAITS`], where they depend on the release.
    fn traits(&self) -> &Traits {
        const { &Self::TRAITS }
    }

    /// In place of [`Strategy::COLUMNS`], where they depend on the release.
    fn columns(&self) -> &[Column] {
        Self::COLUMNS
    }

    fn apply_defaults(&self, _object: Self::Edit<'_>) {}

    /// Sets what the server owns. The fields that the schema marks with a gate are gone by now, if it is off.
    fn prepare(&self, _call: &Call<'_>, _object: Self::Edit<'_>, _old: Option<Self::View<'_>>) {}

    fn is_new_generation(&self, object: Self::View<'_>, old: Self::View<'_>) -> bool {
        let spec = Self::View::schema().member("spec");
        spec.is_some_and(|spec| !same_meaning(spec, &object.raw()["spec"], &old.raw()["spec"]))
    }

    fn validate(&self, errs: &mut FieldErrors, object: Self::View<'_>, old: Option<Self::View<'_>>);

    /// Runs once the object is valid.
    fn warn(&self, _call: &Call<'_>, _object: Self::View<'_>, _old: Option<Self::View<'_>>) {}

    fn canonicalize(&self, _object: Self::Edit<'_>) {}

    fn prepare_status(&self, _call: &Call<'_>, _object: Self::Edit<'_>, _old: Self::View<'_>) {}

    fn validate_status(&self, _errs: &mut FieldErrors, _object: Self::View<'_>, _old: Self::View<'_>) {}

    fn warn_status(&self, _call: &Call<'_>, _object: Self::View<'_>, _old: Self::View<'_>) {}

    /// The value of one of [`Strategy::FIELDS`], where it is not simply what stands at that path.
    fn field(&self, _object: Self::View<'_>, _name: &str) -> Option<Str> {
        None
    }

    /// Whether selectors may use this one of [`Strategy::FIELDS`] in the release that is served.
    fn offers_field(&self, _name: &str) -> bool {
        true
    }

    /// Why a selector cannot use a field that is not one of [`Strategy::FIELDS`].
    fn unknown_field(&self, label: &str) -> String {
        format!("field label not supported: {label}")
    }

    /// The cells under [`Strategy::COLUMNS`].
    fn row(&self, object: Self::View<'_>, _now: Timestamp) -> Row {
        Row::of_default_columns(object.raw())
    }

    /// See [`Rules::grace_period`].
    fn grace_period(&self, _object: Self::View<'_>, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// See [`Rules::begin_deletion`].
    fn begin_deletion(&self, _object: Self::Edit<'_>) {}

    /// See [`Rules::is_held`].
    fn is_held(&self, _object: Self::View<'_>) -> bool {
        false
    }
}

/// For a status update that may not change the metadata either.
pub fn keep_metadata(object: &mut Value, old: &Value) {
    for key in ["labels", "annotations", "finalizers", "ownerReferences", "generation", "deletionTimestamp"] {
        object.entry("metadata").copy_from(old.metadata(), key);
    }
}

/// A subresource that updates a part of the object, as `/finalize` or `/resize` does.
pub trait Part: Send + Sync + 'static {
    type View<'a>: View<'a>;
    type Edit<'a>: Edit<'a>;

    const VERBS: &'static [&'static str] = &["get", "patch", "update"];

    fn reset_fields(&self) -> ResetFields;

    /// Puts back everything that this subresource may not change.
    fn prepare(&self, call: &Call<'_>, object: Self::Edit<'_>, old: Self::View<'_>);

    fn validate(&self, errs: &mut FieldErrors, object: Self::View<'_>, old: Self::View<'_>);

    fn warn(&self, _call: &Call<'_>, _object: Self::View<'_>, _old: Self::View<'_>) {}
}

impl Resource {
    /// A built-in, cluster-scoped resource. It has `/status` if the strategy says so.
    pub fn stored<S: Strategy>(store: &Store, plural: &'static str, strategy: S) -> Resource {
        let erased = Arc::new(Erased { strategy, resets: OnceLock::new() });
        let kind = Kind { form: erased.clone(), ..Kind::builtin(S::View::schema()) };
        let collection = store.collection(&wherry_object::GroupResource::new(kind.group(), plural).to_string());
        let resource = Resource::new(plural, kind, crate::Handler::Stored(Stored::new(collection, erased.clone())));
        if !S::HAS_STATUS {
            return resource;
        }
        let status = ErasedStatus { main: erased, resets: OnceLock::new() };
        resource.with_writes("status", &["get", "patch", "update"], Arc::new(status))
    }

    pub fn with_part<P: Part>(self, name: &'static str, part: P) -> Resource {
        self.with_writes(name, P::VERBS, Arc::new(ErasedPart { part, resets: OnceLock::new() }))
    }

    pub fn with_writes(self, name: &'static str, verbs: &'static [&'static str], writes: Arc<dyn Writes>) -> Resource {
        let kind = self.kind.clone();
        self.with_subresource(Subresource { name, kind, verbs, handler: SubresourceHandler::Part(writes) })
    }
}

struct Erased<S> {
    strategy: S,
    resets: OnceLock<ResetFields>,
}

impl<S: Strategy> Form for Erased<S> {
    fn decode(&self, schema: &Schema, object: &mut Value, numbers: Numbers) -> Result<Vec<String>, DecodeError> {
        let is_empty = |path: &&&[&str]| path.iter().fold(&*object, |value, key| &value[*key]).as_list() == Some(&[]);
        let empty = Vec::from_iter(S::EMPTY_IS_SET.iter().filter(is_empty));
        let unknown = wherry_schema::normalize(schema, object, numbers)?;
        for path in empty {
            *path.iter().fold(&mut *object, |value, key| value.entry(key)) = Value::empty_list();
        }
        Ok(unknown)
    }

    fn apply_defaults(&self, object: &mut Value) {
        self.strategy.apply_defaults(Edit::of(object));
    }
}

impl<S: Strategy> Writes for Erased<S> {
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        match old {
            Some(old) if S::HAS_STATUS => object.copy_from(old, "status"),
            None if S::HAS_STATUS && !S::CREATES_WITH_STATUS => {
                let status = call.resource.kind.schema.field("status").filter(|field| field.omit == Omit::Never);
                match status {
                    Some(status) => object.set("status", zero_value(&status.schema)),
                    None => drop(object.remove("status")),
                }
            }
            _ => {}
        }
        if S::HAS_GENERATION && old.is_none() {
            object.metadata_mut().insert("generation", 1);
        }
        self.strategy.prepare(call, Edit::of(object), old.map(View::of));
        if let Some(old) = old
            && S::HAS_GENERATION
            && (self.strategy.is_new_generation(View::of(object), View::of(old))
                || call.notes.has_empty_list.load(std::sync::atomic::Ordering::Relaxed))
        {
            object.metadata_mut().insert("generation", old.generation().saturating_add(1));
        }
    }

    fn validate(&self, _: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        self.strategy.validate(errs, View::of(object), old.map(View::of));
    }

    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.strategy.warn(call, View::of(object), old.map(View::of));
        self.strategy.canonicalize(Edit::of(object));
    }

    fn reset_fields(&self, _: wherry_release::Version) -> &ResetFields {
        self.resets.get_or_init(|| ResetFields::exclude(S::RESETS))
    }
}

impl<S: Strategy> Printer for Erased<S> {
    fn columns(&self) -> &[Column] {
        self.strategy.columns()
    }

    fn row(&self, object: &Value, now: Timestamp) -> Row {
        self.strategy.row(View::of(object), now)
    }
}

impl<S: Strategy> Rules for Erased<S> {
    fn traits(&self) -> &Traits {
        self.strategy.traits()
    }

    fn selectable_field(&self, label: &str) -> Result<Str, String> {
        let alias = S::FIELD_ALIASES.iter().find(|(alias, _)| *alias == label).map(|(_, field)| field);
        match alias.or_else(|| S::FIELDS.iter().find(|field| **field == label && self.strategy.offers_field(label))) {
            Some(field) => Ok(Str::new_static(field)),
            None if S::FIELDS.is_empty() => Err(format!(
                "{} is not a known field selector: only \"metadata.name\", \"metadata.namespace\"",
                Quoted(label)
            )),
            None => Err(self.strategy.unknown_field(label)),
        }
    }

    fn selectable_values(&self, object: &Value) -> Vec<(&'static str, Str)> {
        let value = |name| {
            self.strategy.field(View::of(object), name).unwrap_or_else(|| text_at(S::View::schema(), object, name))
        };
        S::FIELDS.iter().chain(S::PRIVATE_FIELDS).map(|&name| (name, value(name))).collect()
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        self.strategy.grace_period(View::of(object), requested)
    }

    fn begin_deletion(&self, object: &mut Value) {
        self.strategy.begin_deletion(Edit::of(object));
    }

    fn is_held(&self, object: &Value) -> bool {
        self.strategy.is_held(View::of(object))
    }
}

/// The scalar at a dotted path as text. One that was left out for being zero still reads as `0` or `false`.
fn text_at(schema: &Schema, object: &Value, path: &str) -> Str {
    // As a set of characters, the dot is found without a call, which pays on such short texts.
    let keys = path.split(['.']);
    let value = match keys.clone().fold(object, |value, key| &value[key]) {
        Value::Null => {
            let mut parents = keys;
            let last = parents.next_back().unwrap_or_default();
            let owner = parents.try_fold(schema, Schema::member);
            let field = owner.and_then(|owner| owner.field(last)).filter(|field| field.omit == Omit::Zero);
            field.map_or(Value::literal(""), |field| zero_value(&field.schema))
        }
        present => present.clone(),
    };
    if let Value::String(text) = value { text } else { format_str!("{value}") }
}

struct ErasedStatus<S> {
    main: Arc<Erased<S>>,
    resets: OnceLock<ResetFields>,
}

impl<S: Strategy> Writes for ErasedStatus<S> {
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        let Some(old) = old else { return };
        let written = std::mem::replace(object, old.clone());
        object.copy_from(&written, "metadata");
        object.copy_from(&written, "status");
        self.main.strategy.prepare_status(call, Edit::of(object), View::of(old));
    }

    fn validate(&self, _: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        self.main.strategy.validate_status(errs, View::of(object), View::of(old.unwrap_or(Value::null())));
    }

    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.main.strategy.warn_status(call, View::of(object), View::of(old.unwrap_or(Value::null())));
    }

    fn reset_fields(&self, _: wherry_release::Version) -> &ResetFields {
        self.resets.get_or_init(|| ResetFields::exclude(S::STATUS_RESETS))
    }
}

struct ErasedPart<P> {
    part: P,
    resets: OnceLock<ResetFields>,
}

impl<P: Part> Writes for ErasedPart<P> {
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.part.prepare(call, Edit::of(object), View::of(old.unwrap_or(Value::null())));
    }

    fn validate(&self, _: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        self.part.validate(errs, View::of(object), View::of(old.unwrap_or(Value::null())));
    }

    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        self.part.warn(call, View::of(object), View::of(old.unwrap_or(Value::null())));
    }

    fn reset_fields(&self, _: wherry_release::Version) -> &ResetFields {
        self.resets.get_or_init(|| self.part.reset_fields())
    }
}
