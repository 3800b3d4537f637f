//! A list as a head, its items and a tail, so that it never has to be in memory whole.

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use wherry_object::{Value, json, value, yaml};
use wherry_registry::{Format, Item, Listing};
use wherry_schema::builtin::tables;
use wherry_schema::protobuf::{self, wire};

use super::Encoder;
use crate::filters::Exchange;
use crate::negotiate::{Shape, media_type};
use crate::{Body, Response, respond};

const CHUNK_BYTES: usize = 2 * respond::GZIP_THRESHOLD;
/// Measuring a protobuf list lets other requests run after this many items.
const ITEMS_PER_TURN: usize = 256;

impl Encoder {
    pub async fn list(self, exchange: &Exchange<'_>, listing: Listing) -> Response {
        exchange.audit(|record| record.response_object(|| self.whole(&listing)));
        let content_type = media_type(self.wanted.format);
        let (head, tail) = self.frame(&listing).await;
        let type_prefix = format!(r#"{{"kind":"{}","apiVersion":"{}","#, self.kind().name, self.kind().api_version);
        let mut chunks =
            Chunks { encoder: self, head, items: listing.items.into_iter(), tail: Some(tail), type_prefix };
        let first = chunks.next().unwrap_or_default();
        if chunks.tail.is_none() {
            return respond::bytes(200, content_type, first);
        }
        respond::with_body(200, content_type, Body::Stream(stream::iter([first].into_iter().chain(chunks)).boxed()))
    }

    /// The version and the kind of the list, and the key of its items.
    fn names(&self) -> (&str, &str, &'static str) {
        match self.wanted.shape {
            Shape::Object => (self.kind().api_version.as_str(), self.resource.list_kind.as_str(), "items"),
            Shape::Metadata => (self.wanted.meta_version, "PartialObjectMetadataList", "items"),
            Shape::Table(_) => (self.wanted.meta_version, "Table", "rows"),
        }
    }

    /// All but the items.
    fn members(&self, listing: &Listing) -> Vec<(&'static str, Value)> {
        let (api_version, kind, _) = self.names();
        let mut members =
            vec![("kind", Value::from(kind)), ("apiVersion", api_version.into()), ("metadata", listing.metadata())];
        members.extend((kind == "Table").then(|| ("columnDefinitions", self.column_definitions())));
        members
    }

    /// For the audit log.
    fn whole(&self, listing: &Listing) -> Value {
        let items = (self.names().2, listing.items.iter().map(|item| self.list_item(item)).collect());
        Value::Map(self.members(listing).into_iter().chain([items]).collect())
    }

    /// What comes before and after the items.
    async fn frame(&self, listing: &Listing) -> (Vec<u8>, Vec<u8>) {
        let ((api_version, kind, items_key), members) = (self.names(), self.members(listing));
        match self.wanted.format {
            Format::Json => {
                let members: String = members.iter().map(|(key, value)| format!("\"{key}\":{value},")).collect();
                let mut head = super::finish(format!("{{{members}\"{items_key}\":[]}}").into_bytes(), self.wanted);
                let mut tail = head.split_off(head.iter().rposition(|byte| *byte == b']').unwrap_or(0));
                if self.wanted.pretty && !listing.items.is_empty() {
                    tail.splice(..0, *b"\n  ");
                }
                (head, tail)
            }
            Format::Yaml => {
                let (before, after): (Vec<_>, Vec<_>) = members.into_iter().partition(|(key, _)| *key < items_key);
                let text = |members: Vec<_>| {
                    if members.is_empty() {
                        String::new()
                    } else {
                        yaml::to_string(&Value::Map(members.into_iter().collect()))
                    }
                };
                let empty = if listing.items.is_empty() { " []" } else { "" };
                (format!("{}{items_key}:{empty}\n", text(before)).into_bytes(), text(after).into_bytes())
            }
            Format::Protobuf => {
                let metadata = protobuf::encode_message(&tables::META_V1_LISTMETA, &listing.metadata());
                let mut length = wire::field_size(metadata.len());
                for (turn, items) in listing.items.chunks(ITEMS_PER_TURN).enumerate() {
                    if turn > 0 {
                        tokio::task::yield_now().await;
                    }
                    length += items.iter().map(|item| wire::field_size(self.message(item).len())).sum::<usize>();
                }
                let mut head = Vec::new();
                protobuf::write_envelope_head(&mut head, api_version, kind, length);
                wire::write_bytes(&mut head, 1, &metadata);
                (head, protobuf::ENVELOPE_TAIL.to_vec())
            }
        }
    }

    /// The items of a built-in list do not repeat their kind.
    fn list_item(&self, item: &Item) -> Value {
        let mut object = item.to_value();
        match self.wanted.shape {
            Shape::Object if !self.kind().is_custom() => {
                object.make_map().retain(|key, _| key != "kind" && key != "apiVersion")
            }
            Shape::Object => {}
            Shape::Metadata => return self.metadata_of(&object),
            Shape::Table(row_object) => return self.row_of(&object, row_object),
        }
        object
    }
}

struct Chunks {
    encoder: Encoder,
    head: Vec<u8>,
    items: std::vec::IntoIter<Item>,
    tail: Option<Vec<u8>>,
    /// How the stored JSON of a built-in object starts.
    type_prefix: String,
}

impl Iterator for Chunks {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        self.tail.as_ref()?;
        let mut out = std::mem::take(&mut self.head);
        out.reserve((self.items.len() * 1024).min(CHUNK_BYTES + CHUNK_BYTES / 8));
        while out.len() < CHUNK_BYTES {
            let Some(item) = self.items.next() else {
                out.extend(self.tail.take().unwrap_or_default());
                break;
            };
            self.write(&mut out, &item);
            if self.encoder.wanted.format == Format::Json && self.items.len() > 0 {
                out.push(b',');
            }
        }
        Some(out.into())
    }
}

impl Chunks {
    fn write(&self, out: &mut Vec<u8>, item: &Item) {
        let (encoder, wanted) = (&self.encoder, self.encoder.wanted);
        match (wanted.format, wanted.shape, item) {
            (Format::Protobuf, ..) => wire::write_bytes(out, 2, &encoder.message(item)),
            (Format::Yaml, ..) => out.extend_from_slice(yaml::to_string(&value!([encoder.list_item(item)])).as_bytes()),
            (Format::Json, Shape::Object, Item::Stored(object)) if !wanted.pretty => {
                let json = object.json();
                out.push(b'{');
                out.extend_from_slice(json.strip_prefix(self.type_prefix.as_bytes()).unwrap_or(&json[1..]));
            }
            (Format::Json, shape, _) => {
                let schema = if shape == Shape::Object { &encoder.kind().schema } else { &super::ANY };
                let compact = wherry_schema::json::to_vec(schema, &encoder.list_item(item));
                if !wanted.pretty {
                    return out.extend(compact);
                }
                for line in json::to_vec_indented(&compact).split(|byte| *byte == b'\n') {
                    out.extend_from_slice(b"\n    ");
                    out.extend_from_slice(line);
                }
            }
        }
    }
}
