//! Objects in the format and shape that a client asked for.

mod list;
mod table;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use wherry_object::{Value, json, value, yaml};
use wherry_registry::{Format, Item, Kind, Outcome, Resource, Subresource};
use wherry_schema::builtin::{self, tables};
use wherry_schema::{Schema, Shape as SchemaShape, protobuf};
use wherry_store::Packed;

use crate::filters::Exchange;
use crate::negotiate::{Shape, Wanted, media_type};
use crate::{Response, respond};

static ANY: Schema = Schema::of(SchemaShape::Any);

/// A `Status` or a discovery document.
pub(crate) fn document(document: &Value, wanted: Wanted) -> Vec<u8> {
    let api_version = Some(document.api_version()).filter(|version| !version.is_empty()).unwrap_or("v1");
    finish(tree(builtin::by_kind(api_version, document.kind()).unwrap_or(&ANY), document, wanted.format), wanted)
}

fn tree(schema: &Schema, value: &Value, format: Format) -> Vec<u8> {
    match format {
        Format::Json => wherry_schema::json::to_vec(schema, value),
        Format::Yaml => yaml::to_string(value).into_bytes(),
        Format::Protobuf => protobuf::encode(schema, value),
    }
}

fn finish(mut encoded: Vec<u8>, wanted: Wanted) -> Vec<u8> {
    match wanted.format {
        Format::Json if wanted.pretty => encoded = json::to_vec_indented(&encoded),
        Format::Json => encoded.push(b'\n'),
        _ => {}
    }
    encoded
}

pub(crate) struct Encoder {
    version: wherry_release::Version,
    pub resource: Arc<Resource>,
    /// The kind of a subresource that has one of its own.
    other_kind: Option<Kind>,
    pub wanted: Wanted,
}

impl Encoder {
    pub fn new(
        version: wherry_release::Version,
        resource: Arc<Resource>,
        subresource: Option<&Subresource>,
        wanted: Wanted,
    ) -> Encoder {
        let other_kind = subresource.map(|it| &it.kind).filter(|kind| kind.name != resource.kind.name).cloned();
        Encoder { version, resource, other_kind, wanted }
    }

    pub fn kind(&self) -> &Kind {
        self.other_kind.as_ref().unwrap_or(&self.resource.kind)
    }

    pub fn object(&self, exchange: &Exchange<'_>, Outcome { code, item }: Outcome) -> Response {
        let wanted = self.wanted;
        exchange.audit(|record| match (&item, wanted.shape) {
            (Item::Tree(status), _) if status.kind() == "Status" => record.response_status(status),
            (_, Shape::Object) => record.response_object(|| item.to_value()),
            (_, Shape::Metadata) => record.response_object(|| self.metadata_of(&item.to_value())),
            (_, Shape::Table(row_object)) => {
                record.response_object(|| self.table_of(&item.to_value(), row_object, true))
            }
        });
        let body = match &item {
            Item::Tree(status) if status.kind() == "Status" && status.api_version() == "v1" => {
                document(status, wanted).into()
            }
            Item::Stored(object)
                if (wanted.format, wanted.shape, wanted.pretty) == (Format::Json, Shape::Object, false) =>
            {
                let mut line = Vec::with_capacity(object.json().len() + 1);
                object.json().append_to(&mut line);
                line.push(b'\n');
                Bytes::from(line)
            }
            _ => {
                let mut out = Vec::new();
                self.write(&mut out, &item, true);
                finish(out, wanted).into()
            }
        };
        respond::bytes(code, media_type(wanted.format), body)
    }

    /// Appends one object as a document of its own. A watch sends a table's columns only once.
    pub fn write(&self, out: &mut Vec<u8>, item: &Item, with_columns: bool) {
        let (format, kind) = (self.wanted.format, self.kind());
        match (self.wanted.shape, format, item) {
            (Shape::Object, Format::Json, Item::Stored(object)) => object.json().append_to(out),
            (Shape::Object, Format::Protobuf, _) => {
                let message = self.message(item);
                protobuf::write_envelope_head(out, &kind.api_version, &kind.name, message.len());
                message.append_to(out);
                out.extend_from_slice(protobuf::ENVELOPE_TAIL);
            }
            (Shape::Object, ..) => out.extend(tree(&kind.schema, &item.to_value(), format)),
            (Shape::Metadata, ..) => {
                out.extend(tree(&tables::META_V1_PARTIALOBJECTMETADATA, &self.metadata_of(&item.to_value()), format));
            }
            (Shape::Table(row_object), ..) => {
                out.extend(tree(&ANY, &self.table_of(&item.to_value(), row_object, with_columns), format))
            }
        }
    }

    /// An object's protobuf message, without the envelope.
    fn message<'a>(&self, item: &'a Item) -> Cow<'a, Packed> {
        let encode = |object: &Value| protobuf::encode_message(&self.kind().schema, object);
        match (self.wanted.shape, item) {
            (Shape::Metadata, _) => Cow::Owned(Packed::whole(protobuf::encode_message(
                &tables::META_V1_PARTIALOBJECTMETADATA,
                &item.to_value(),
            ))),
            (_, Item::Stored(object)) => object.alternate(|| {
                let schema = &self.kind().schema;
                wherry_schema::Spellings::of_json(schema, &object.json().bytes())
                    .restore_message(schema, encode(&object.parse()))
            }),
            (_, Item::Tree(object)) => Cow::Owned(Packed::whole(encode(object))),
        }
    }

    fn metadata_of(&self, object: &Value) -> Value {
        value!({"kind": "PartialObjectMetadata", "apiVersion": self.wanted.meta_version, "metadata": object.metadata()})
    }
}
