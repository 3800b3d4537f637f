//! Chooses the form of an answer from `Accept`, and reads a body's from `Content-Type`.

use http::HeaderName;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, USER_AGENT};
use http::request::Parts;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Reason, Status};
use wherry_registry::options::Query;
use wherry_registry::{Format, Kind, PatchType};
use wherry_schema::protobuf;

pub(crate) fn header(head: &Parts, name: HeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(crate) fn media_type(format: Format) -> &'static str {
    match format {
        Format::Json => "application/json",
        Format::Yaml => "application/yaml",
        Format::Protobuf => protobuf::MEDIA_TYPE,
    }
}

fn formats(is_custom: bool) -> &'static [Format] {
    if is_custom { &[Format::Json, Format::Yaml] } else { &[Format::Json, Format::Yaml, Format::Protobuf] }
}

fn list_media_types(formats: &[Format]) -> String {
    gofmt::join(formats.iter().copied().map(media_type), ", ")
}

fn unsupported(accepted: String) -> Status {
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
    Status::new(Reason::UnsupportedMediaType, message)
}

fn content_type(head: &Parts) -> &str {
    header(head, CONTENT_TYPE).split(';').next().unwrap_or_default().trim()
}

pub(crate) fn body_format(head: &Parts, is_custom: bool) -> Result<Format, Status> {
    let (given, formats) = (content_type(head), formats(is_custom));
    let found = formats.iter().find(|format| given.is_empty() || media_type(**format).eq_ignore_ascii_case(given));
    found.copied().ok_or_else(|| unsupported(list_media_types(formats)))
}

pub(crate) fn patch_type(head: &Parts, kind: &Kind) -> Result<PatchType, Status> {
    let types = PatchType::ALL.into_iter().filter(|it| !kind.is_custom() || *it != PatchType::Strategic);
    let found = types.clone().find(|it| it.media_type() == content_type(head));
    found.ok_or_else(|| unsupported(gofmt::join(types.map(PatchType::media_type), ", ")))
}

/// One of the alternatives in `Accept`.
pub(crate) struct Offer<'a> {
    pub media_type: &'a str,
    parameters: &'a str,
}

impl<'a> Offer<'a> {
    /// The most wanted first.
    pub fn all(head: &'a Parts) -> Vec<Offer<'a>> {
        let accept = Some(header(head, ACCEPT)).filter(|accept| !accept.is_empty()).unwrap_or("*/*");
        let mut offers = Vec::from_iter(accept.split(',').map(|offer| {
            let (media_type, parameters) = offer.split_once(';').unwrap_or((offer, ""));
            Offer { media_type: media_type.trim(), parameters }
        }));
        let rank = |offer: &Offer<'_>| {
            let quality = offer.parameter("q").parse().map_or(1000, |quality: f32| (quality * 1000.0) as i64);
            (std::cmp::Reverse(quality), offer.media_type.matches('*').count())
        };
        offers.sort_by_cached_key(rank);
        offers
    }

    pub fn parameter(&self, name: &str) -> &'a str {
        let mut pairs = self.parameters.split_terminator([';']).filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| key.trim() == name).map_or("", |(_, value)| value.trim())
    }

    pub fn format(&self) -> Option<Format> {
        match self.media_type {
            "*/*" | "application/*" => Some(Format::Json),
            given => formats(false).iter().copied().find(|format| media_type(*format) == given),
        }
    }
}

/// What stands in an answer for each object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Object,
    Metadata,
    Table(RowObject),
}

/// What a table's row carries besides its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowObject {
    None,
    Metadata,
    Object,
}

#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub format: Format,
    pub shape: Shape,
    /// The version of a table or of partial metadata.
    pub meta_version: &'static str,
    pub pretty: bool,
    pub gzip: bool,
}

impl Default for Wanted {
    fn default() -> Wanted {
        Wanted {
            format: Format::Json,
            shape: Shape::Object,
            meta_version: "meta.k8s.io/v1",
            pretty: false,
            gzip: false,
        }
    }
}

impl Wanted {
    fn plain(head: &Parts, query: &Query<'_>, format: Format) -> Wanted {
        let pretty = match query.text("pretty") {
            "" => ["curl", "Wget", "Mozilla"].iter().any(|person| header(head, USER_AGENT).starts_with(person)),
            given => matches!(given, "1" | "t" | "T" | "true" | "True" | "TRUE"),
        };
        Wanted { format, pretty, gzip: accepts_gzip(head), ..Wanted::default() }
    }

    /// For an error, or a document that has one shape only.
    pub fn for_errors(head: &Parts, query: &Query<'_>) -> Wanted {
        let offers = Offer::all(head);
        let format = offers.iter().filter(|offer| offer.parameter("as").is_empty()).find_map(Offer::format);
        Wanted::plain(head, query, format.unwrap_or(Format::Json))
    }

    /// `verb` decides between a list's shapes and an object's.
    pub fn new(head: &Parts, query: &Query<'_>, kind: &Kind, verb: &str, has_table: bool) -> Result<Wanted, Status> {
        let is_list = matches!(verb, "list" | "deletecollection");
        for offer in Offer::all(head) {
            let Some(format) = offer.format().filter(|format| verb != "watch" || *format != Format::Yaml) else {
                continue;
            };
            let meta_version = match (offer.parameter("as"), offer.parameter("g"), offer.parameter("v")) {
                ("", "", "") if formats(kind.is_custom()).contains(&format) => {
                    return Ok(Wanted::plain(head, query, format));
                }
                (_, "meta.k8s.io", "v1") => "meta.k8s.io/v1",
                (_, "meta.k8s.io", "v1beta1") => "meta.k8s.io/v1beta1",
                _ => continue,
            };
            let shape = match offer.parameter("as") {
                "Table" if has_table && format != Format::Protobuf => Shape::Table(row_object(query)?),
                asked @ ("PartialObjectMetadata" | "PartialObjectMetadataList")
                    if asked.ends_with("List") != is_list =>
                {
                    let message = format!(
                        "you requested {asked}, but the requested object is {}a list",
                        if is_list { "" } else { "not " }
                    );
                    return Err(Status::new(Reason::NotAcceptable, message));
                }
                "PartialObjectMetadata" | "PartialObjectMetadataList" => Shape::Metadata,
                _ => continue,
            };
            return Ok(Wanted { shape, meta_version, ..Wanted::plain(head, query, format) });
        }
        let message =
            format!("only the following media types are accepted: {}", list_media_types(formats(kind.is_custom())));
        Err(Status::new(Reason::NotAcceptable, message))
    }
}

pub(crate) fn accepts_gzip(head: &Parts) -> bool {
    header(head, ACCEPT_ENCODING).split(',').any(|encoding| encoding.trim() == "gzip")
}

fn row_object(query: &Query<'_>) -> Result<RowObject, Status> {
    match query.text("includeObject") {
        "" | "Metadata" => Ok(RowObject::Metadata),
        "None" => Ok(RowObject::None),
        "Object" => Ok(RowObject::Object),
        other => Err(Status::bad_request(format_args!(
            "Unable to convert to Table as requested: includeObject: Invalid value: {}: must be 'Metadata', 'Object', 'None', or empty",
            Quoted(other)
        ))),
    }
}
