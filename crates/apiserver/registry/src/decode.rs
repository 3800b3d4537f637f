//! From a request's bytes to a pruned and defaulted object.

use std::fmt::Display;

use wherry_object::gofmt::{self, Quoted};
use wherry_object::json::{self, Parsed};
use wherry_object::{Status, Value, yaml};
use wherry_schema::protobuf::Envelope;
use wherry_schema::{Numbers, Schema, Spellings, builtin};

use crate::options::FieldValidation;
use crate::{Call, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Protobuf,
}

impl Format {
    /// The tree as it was written. A protobuf message is read with `schema`, whatever kind its envelope names.
    pub(crate) fn parse(self, schema: &Schema, body: &[u8]) -> Result<Parsed, String> {
        match self {
            Format::Json => json::parse_noting_duplicates(body)
                .map_err(|error| format!("couldn't get version/kind; json parse error: {error}")),
            Format::Yaml => yaml::parse(body).map_err(|error| error.to_string()),
            Format::Protobuf => {
                let envelope = Envelope::open(body).map_err(|error| error.0)?;
                // The release's own schema skips the fields of later ones.
                let named = builtin::by_kind(envelope.api_version, envelope.kind);
                let schema = named.filter(|named| named.name != schema.name).unwrap_or(schema);
                Ok(Parsed { value: envelope.decode(schema).map_err(|error| error.0)?, duplicates: Vec::new() })
            }
        }
    }

    fn spellings(self, schema: &Schema, body: &[u8]) -> Spellings {
        match self {
            Format::Json => Spellings::of_json(schema, body),
            Format::Protobuf => Spellings::of_message(schema, Envelope::open(body).unwrap_or_default().message),
            Format::Yaml => Spellings::default(),
        }
    }

    fn numbers(self) -> Numbers {
        if self == Format::Json { Numbers::Exact } else { Numbers::Lenient }
    }
}

impl Call<'_> {
    /// Decodes the body of a create or an update.
    pub fn decode(&self, format: Format, body: &[u8]) -> Result<Value, Status> {
        wherry_budget::expect_bytes(body.len());
        let kind = self.kind();
        let Parsed { value, duplicates } =
            format.parse(&kind.schema, body).map_err(|cause| unreadable(kind, cause, body))?;
        check_type(kind, &value, body)?;
        *self.notes.spellings.lock() = format.spellings(&kind.schema, body);
        self.accept_with(value, format.numbers(), |unknown| match format {
            Format::Json if !kind.is_custom() => describe_in_order(body, &duplicates, unknown),
            Format::Json => {
                describe_fields("duplicate", &duplicates).chain(describe_fields("unknown", unknown)).collect()
            }
            _ => {
                let repeats = (!duplicates.is_empty()).then(|| yaml::strict_message(&duplicates));
                repeats.into_iter().chain(describe_fields("unknown", unknown)).collect()
            }
        })
    }

    /// Treats a tree of the endpoint's kind as if it had been the request's body.
    pub(crate) fn accept(&self, object: Value, numbers: Numbers) -> Result<Value, Status> {
        self.accept_with(object, numbers, |unknown| describe_fields("unknown", unknown).collect())
    }

    /// `describe` turns the paths of the unknown fields into all that `fieldValidation` is about.
    fn accept_with(
        &self,
        mut object: Value,
        numbers: Numbers,
        describe: impl FnOnce(&[String]) -> Vec<String>,
    ) -> Result<Value, Status> {
        let kind = self.kind();
        kind.label(&mut object);
        let refuse = |cause: &dyn Display| mismatch(kind, &kind.name, kind.version(), cause);
        let forgets_managers = asks_to_forget_managers(&object);
        self.note_empty_lists(&object);
        let unknown = kind.form.decode(&kind.schema, &mut object, numbers).map_err(|error| refuse(&error))?;
        if forgets_managers {
            object.metadata_mut().insert("managedFields", Value::empty_list());
        }
        self.report(describe(&unknown)).map_err(|error| refuse(&error))?;
        let span = self.notes.span(&object);
        kind.form.apply_defaults(&mut object);
        span.end("defaults", &kind.name, &object, None);
        Ok(object)
    }

    /// Takes the object before it is normalized.
    pub(crate) fn note_empty_lists(&self, object: &Value) {
        let fields = self.resource.storage().map_or(&[][..], |storage| storage.rules.traits().counts_empty_lists);
        let is_found = fields.iter().any(|field| has_empty_list(&object["spec"][*field]));
        self.notes.has_empty_list.store(is_found, std::sync::atomic::Ordering::Relaxed);
    }

    /// For the unknown fields in a part of the body that its schema leaves open.
    pub fn report_unknown(&self, paths: &[String]) -> Result<(), Status> {
        self.report(describe_fields("unknown", paths).collect()).map_err(Status::bad_request)
    }

    /// Deals with unknown and duplicate fields as `fieldValidation` asks.
    pub(crate) fn report(&self, remarks: Vec<String>) -> Result<(), String> {
        match self.options.field_validation {
            FieldValidation::Strict if !remarks.is_empty() => {
                return Err(format!("strict decoding error: {}", gofmt::join(remarks, ", ")));
            }
            // YAML's duplicates come as one text with a heading.
            FieldValidation::Warn => remarks
                .iter()
                .flat_map(|remark| remark.trim_start_matches("yaml: unmarshal errors:\n").lines())
                .for_each(|line| self.warn(line.trim())),
            _ => {}
        }
        Ok(())
    }
}

/// Here alone an empty list means something else than none, so it has to outlive normalizing.
pub(crate) fn asks_to_forget_managers(object: &Value) -> bool {
    object.metadata()["managedFields"].as_list().is_some_and(<[Value]>::is_empty)
}

fn has_empty_list(value: &Value) -> bool {
    value.as_list().is_some_and(<[Value]>::is_empty)
        || value.items().iter().chain(value.entries().values()).any(has_empty_list)
}

pub(crate) fn describe_fields(fault: &str, paths: &[String]) -> impl Iterator<Item = String> {
    paths.iter().map(move |path| format!("{fault} field {}", Quoted(path)))
}

/// In the order of the document, as Go's decoder meets them.
fn describe_in_order(document: &[u8], duplicates: &[String], unknown: &[String]) -> Vec<String> {
    let remarks = Vec::from_iter(describe_fields("duplicate", duplicates).chain(describe_fields("unknown", unknown)));
    if remarks.len() < 2 {
        return remarks;
    }
    let repeats = duplicates.iter().map(|path| (path.as_str(), 1));
    let wanted = Vec::from_iter(repeats.chain(unknown.iter().map(|path| (path.as_str(), 0))));
    let mut placed = Vec::from_iter(json::offsets(document, &wanted).into_iter().zip(remarks));
    placed.sort_by_key(|(offset, _)| *offset);
    placed.into_iter().map(|(_, remark)| remark).collect()
}

fn unreadable(kind: &Kind, cause: impl Display, body: &[u8]) -> Status {
    let start = &body[..body.len().min(30)];
    let more = if start.len() < body.len() { " ..." } else { "" };
    let summary = match start {
        [] => "<empty>".into(),
        [b'{', ..] => format!("{}{more}", String::from_utf8_lossy(start)),
        _ => data_encoding::HEXLOWER.encode(start) + more,
    };
    Status::bad_request(format_args!(
        "the object provided is unrecognized (must be of type {}): {cause} ({summary})",
        kind.name
    ))
}

fn mismatch(kind: &Kind, written_kind: &str, written_version: &str, cause: &dyn Display) -> Status {
    let version = Quoted(written_version);
    Status::bad_request(format_args!(
        "{written_kind} in version {version} cannot be handled as a {}: {cause}",
        kind.name
    ))
}

/// A built-in kind may leave out `apiVersion` and `kind`, but not contradict the path.
fn check_type(kind: &Kind, object: &Value, body: &[u8]) -> Result<(), Status> {
    let unrecognized = |cause: &str| unreadable(kind, cause, body);
    let mistyped = |found: &Value, place: &str| {
        unrecognized(&format!(
            "couldn't get version/kind; json parse error: json: cannot unmarshal {} into Go {place}",
            found.type_name()
        ))
    };
    if !matches!(object, Value::Map(_) | Value::Null) {
        return Err(mistyped(object, "value of type struct"));
    }
    if let Some(key) =
        ["apiVersion", "kind"].into_iter().find(|key| !matches!(object[*key], Value::Null | Value::String(_)))
    {
        return Err(mistyped(&object[key], &format!("struct field .{key} of type string")));
    }
    let (api_version, name) = match (object.api_version(), object.kind()) {
        (_, "") if kind.is_custom() => {
            return Err(unrecognized(&format!("Object 'Kind' is missing in '{}'", String::from_utf8_lossy(body))));
        }
        (api_version, name) => (
            if api_version.is_empty() && !kind.is_custom() { &kind.api_version } else { api_version },
            if name.is_empty() { &kind.name } else { name },
        ),
    };
    if (api_version == kind.api_version || kind.form.also_reads(api_version)) && name == kind.name {
        return Ok(());
    }
    let version = api_version.rsplit('/').next().unwrap_or_default();
    if api_version.matches('/').count() > 1 {
        return Err(unrecognized(&format!("unexpected GroupVersion string: {api_version}")));
    }
    if api_version != kind.api_version && (kind.is_custom() || builtin::by_kind(api_version, name).is_some()) {
        return Err(Status::bad_request(format_args!(
            "the API version in the data ({api_version}) does not match the expected API version ({})",
            kind.api_version
        )));
    }
    if kind.is_custom() {
        let mut errs = wherry_object::FieldErrors::new();
        errs.invalid(("kind", name), format_args!("must be {}", kind.name));
        return Err(Status::invalid(&wherry_object::GroupResource::new(kind.group(), name), object.name(), &errs));
    }
    if builtin::by_kind(api_version, name).is_some() {
        let group = Some(kind.group().split('.').next().unwrap_or_default()).filter(|group| !group.is_empty());
        let cause =
            format!("converting ({version}.{name}) to ({}.{}): unknown conversion", group.unwrap_or("core"), kind.name);
        return Err(mismatch(kind, name, version, &cause));
    }
    let cause = format!(
        "no kind {} is registered for version {} in scheme \"pkg/api/legacyscheme/scheme.go:30\"",
        Quoted(name),
        Quoted(api_version)
    );
    Err(mismatch(kind, name, version, &cause))
}
