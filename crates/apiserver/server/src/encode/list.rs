//! A list as a head, its items and a tail, so that it never has to be in memory whole.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use wherry_object::{Status, Value, json, value, yaml};
use wherry_registry::{Format, Item, Items, Listing};
use wherry_schema::builtin::tables;
use wherry_schema::protobuf::{self, wire};
use wherry_store::Object;

use super::Encoder;
use crate::filters::Exchange;
use crate::negotiate::{Shape, media_type};
use crate::{Body, Response, respond};

const CHUNK_BYTES: usize = 2 * respond::GZIP_THRESHOLD;
/// Measuring a protobuf list lets other requests run after this many items.
const ITEMS_PER_TURN: usize = 256;

impl Encoder {
    pub async fn list(self, exchange: &Exchange<'_>, listing: Listing) -> Result<Response, Status> {
        if let Some(record) = exchange.context.record.as_ref().filter(|record| record.wants_response()) {
            let items = listing.items.clone().present_all(&self.resource).await?;
            record.response_object(|| self.whole(&listing, &items));
        }
        let content_type = media_type(self.wanted.format);
        let (head, tail) = self.frame(&listing).await?;
        let type_prefix = format!(r#"{{"kind":"{}","apiVersion":"{}","#, self.kind().name, self.kind().api_version);
        let mut chunks =
            Chunks { encoder: self, head, ready: VecDeque::new(), rest: listing.items, tail: Some(tail), type_prefix };
        let first = chunks.next().await?;
        if chunks.tail.is_none() {
            return Ok(respond::bytes(200, content_type, first));
        }
        let others = stream::try_unfold(chunks, |mut chunks| async move {
            Ok(if chunks.tail.is_some() { Some((chunks.next().await?, chunks)) } else { None })
        });
        let log = |cause: &Status| tracing::warn!(cause = ?cause.message, "a list broke off");
        let all = stream::iter([Ok(first)]).chain(others.inspect_err(log));
        Ok(respond::with_body(200, content_type, Body::Stream(all.boxed())))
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
    fn whole(&self, listing: &Listing, items: &[Item]) -> Value {
        let items = (self.names().2, items.iter().map(|item| self.list_item(item)).collect());
        Value::Map(self.members(listing).into_iter().chain([items]).collect())
    }

    /// What comes before and after the items.
    async fn frame(&self, listing: &Listing) -> Result<(Vec<u8>, Vec<u8>), Status> {
        let ((api_version, kind, items_key), members) = (self.names(), self.members(listing));
        Ok(match self.wanted.format {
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
                let length = wire::field_size(metadata.len()) + self.protobuf_length(listing.items.clone()).await?;
                let mut head = Vec::new();
                protobuf::write_envelope_head(&mut head, api_version, kind, length);
                wire::write_bytes(&mut head, 1, &metadata);
                (head, protobuf::ENVELOPE_TAIL.to_vec())
            }
        })
    }

    async fn protobuf_length(&self, mut items: Items) -> Result<usize, Status> {
        let mut length = 0;
        while !items.is_empty() {
            for (turn, items) in items.present_some(&self.resource).await?.chunks(ITEMS_PER_TURN).enumerate() {
                if turn > 0 {
                    tokio::task::yield_now().await;
                }
                length += items.iter().map(|item| wire::field_size(self.message(item).len())).sum::<usize>();
            }
        }
        Ok(length)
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
    ready: VecDeque<Ready>,
    rest: Items,
    tail: Option<Vec<u8>>,
    /// How the stored JSON of a built-in object starts.
    type_prefix: String,
}

/// An item that is next to go out. A converted one waits encoded, which is far smaller than its tree.
enum Ready {
    Stored(Arc<Object>),
    Encoded(Box<[u8]>),
}

impl Chunks {
    async fn next(&mut self) -> Result<Bytes, Status> {
        let mut out = std::mem::take(&mut self.head);
        out.reserve(((self.ready.len() + self.rest.len()) * 1024).min(CHUNK_BYTES + CHUNK_BYTES / 8));
        while out.len() < CHUNK_BYTES {
            if self.ready.is_empty() && !self.rest.is_empty() {
                let items = self.rest.present_some(&self.encoder.resource).await?;
                self.ready = items.into_iter().map(|item| self.prepare(item)).collect();
            }
            match self.ready.pop_front() {
                Some(Ready::Stored(object)) => self.write(&mut out, &Item::Stored(object)),
                Some(Ready::Encoded(bytes)) => out.extend_from_slice(&bytes),
                None => {
                    out.extend(self.tail.take().unwrap_or_default());
                    break;
                }
            }
            if self.encoder.wanted.format == Format::Json && !(self.ready.is_empty() && self.rest.is_empty()) {
                out.push(b',');
            }
        }
        Ok(out.into())
    }

    fn prepare(&self, item: Item) -> Ready {
        if let Item::Stored(object) = item {
            return Ready::Stored(object);
        }
        let mut encoded = Vec::new();
        self.write(&mut encoded, &item);
        Ready::Encoded(encoded.into())
    }

    fn write(&self, out: &mut Vec<u8>, item: &Item) {
        let encoder = &self.encoder;
        let wanted = self.encoder.wanted;
        match (wanted.format, wanted.shape, item) {
            (Format::Protobuf, ..) => {
                let message = encoder.message(item);
                wire::write_length(out, 2, message.len());
                message.append_to(out);
            }
            (Format::Yaml, ..) => out.extend_from_slice(yaml::to_string(&value!([encoder.list_item(item)])).as_bytes()),
            (Format::Json, Shape::Object, Item::Stored(object)) if !wanted.pretty => {
                let json = object.json();
                out.push(b'{');
                json.append_after(
                    if json.starts_with(self.type_prefix.as_bytes()) { self.type_prefix.len() } else { 1 },
                    out,
                );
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
