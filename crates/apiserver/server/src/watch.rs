//! A watch on the wire: initial objects, changes and bookmarks, until something ends it.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{self, StreamExt};
use tokio::time::{Instant, Sleep};
use wherry_object::{Status, value};
use wherry_registry::options::ListOptions;
use wherry_registry::{Format, Item, ServedFields, Sight, Watching};
use wherry_schema::protobuf::wire;
use wherry_store::{Event, EventKind, Revision, Watch};
use wherry_transport::WhenWoken;

use crate::encode::{self, Encoder};
use crate::negotiate::{Shape, Wanted};
use crate::watch_limit::OpenWatch;
use crate::{Body, Response, Server, respond};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 64 * 1024;
const EVENTS_PER_TURN: usize = 64;

impl Server {
    pub(crate) fn stream_watch(
        &self,
        watching: Watching,
        options: &ListOptions,
        encoder: Encoder,
        open: OpenWatch,
    ) -> Response {
        let content_type = match encoder.wanted.format {
            Format::Protobuf => "application/vnd.kubernetes.protobuf;stream=watch",
            _ => "application/json",
        };
        // Spread out, so that the watches of one client do not all come back at once.
        let timeout = options.timeout.unwrap_or_else(|| self.config.min_watch_timeout.mul_f64(1.0 + fastrand::f64()));
        let (resource, stopping) = (Arc::clone(&encoder.resource), self.end_of_watch());
        let end = async move {
            tokio::select! {
                () = tokio::time::sleep(timeout) => {}
                () = resource.retirement() => {}
                () = stopping => {}
            }
        };
        let mut frames = Frames { encoder, out: Vec::new(), has_sent_columns: false };
        let changes = watching.changes.inspect_err(|status| frames.error(status)).ok();
        let added = |object| Event { kind: EventKind::Added, object, previous: None };
        let feed = Feed {
            frames,
            pending: watching.initial.into_iter().map(added).collect::<Vec<_>>().into_iter(),
            served_fields: watching.served_fields,
            sight: watching.sight,
            initial_end: watching.initial_end,
            changes,
            next_bookmark: options.allow_bookmarks.then(|| Box::pin(tokio::time::sleep(BOOKMARK_INTERVAL))),
            end: WhenWoken::new(end.boxed()),
            _open: open,
        };
        let chunks =
            stream::unfold(Box::new(feed), |mut feed| async { feed.next_chunk().await.map(|chunk| (Ok(chunk), feed)) });
        respond::with_body(200, content_type, Body::Stream(chunks.boxed()))
    }
}

struct Feed {
    frames: Frames,
    /// Events that are due.
    pending: std::vec::IntoIter<Event>,
    served_fields: ServedFields,
    sight: Option<Box<Sight>>,
    initial_end: Option<Revision>,
    /// Absent once the watch is over.
    changes: Option<Watch>,
    next_bookmark: Option<Pin<Box<Sleep>>>,
    end: WhenWoken<BoxFuture<'static, ()>>,
    _open: OpenWatch,
}

enum Wake {
    Changes,
    BookmarkDue,
    End,
}

impl Feed {
    async fn next_chunk(&mut self) -> Option<Bytes> {
        loop {
            if let Err(status) = self.write_pending().await {
                self.frames.error(&status);
                (self.pending, self.initial_end, self.changes) = Default::default();
            }
            if !self.frames.out.is_empty() {
                return Some(std::mem::take(&mut self.frames.out).into());
            }
            let (changes, mut events) = (self.changes.as_mut()?, Vec::new());
            let wake = poll_fn(|context| {
                if self.end.poll_unpin(context).is_ready() {
                    return Wake::End.into();
                }
                if self.next_bookmark.as_mut().is_some_and(|timer| timer.poll_unpin(context).is_ready()) {
                    return Wake::BookmarkDue.into();
                }
                // A watcher that was too slow is closed. It resumes from its last event, or learns that it cannot.
                let polled = match (changes.poll_events(context, &mut events, EVENTS_PER_TURN), &mut self.sight) {
                    (Poll::Pending, Some(sight)) => sight.poll_events(context, &mut events),
                    (polled, _) => polled,
                };
                polled.map(|result| result.map_or(Wake::End, |()| Wake::Changes))
            });
            let wake = wake.await;
            if matches!(wake, Wake::End) {
                // What was committed before the end, such as the deletions that preceded a definition's, still goes out.
                let _ = poll_fn(|context| changes.poll_events(context, &mut events, usize::MAX)).now_or_never();
            }
            if let Some(timer) =
                self.next_bookmark.as_mut().filter(|_| events.is_empty() && !matches!(wake, Wake::Changes))
            {
                timer.as_mut().reset(Instant::now() + BOOKMARK_INTERVAL);
                self.frames.bookmark(changes.progress(), false);
            }
            self.pending = events.into_iter();
            if matches!(wake, Wake::End) {
                self.changes = None;
            }
        }
    }

    async fn write_pending(&mut self) -> Result<(), Status> {
        while self.frames.out.len() < CHUNK_BYTES {
            let Some(mut event) = self.pending.next() else {
                if let Some(revision) = self.initial_end.take() {
                    self.frames.bookmark(revision, true);
                }
                break;
            };
            if let Some(sight) = &mut self.sight {
                let Some(told) = sight.tell(event) else { continue };
                event = told;
            }
            let resource = &self.frames.encoder.resource;
            if !self.served_fields.is_empty() {
                let Some(narrowed) = Box::pin(self.served_fields.narrow(resource, event)).await? else { continue };
                event = narrowed;
            }
            self.frames.out.reserve(event.object.json().len() + 64);
            let item = resource.storage()?.present(event.object).await?;
            self.frames.object(event_type(event.kind), &item);
        }
        Ok(())
    }
}

fn event_type(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Added => "ADDED",
        EventKind::Modified => "MODIFIED",
        EventKind::Deleted => "DELETED",
    }
}

struct Frames {
    encoder: Encoder,
    out: Vec<u8>,
    has_sent_columns: bool,
}

impl Frames {
    fn object(&mut self, event_type: &str, item: &Item) {
        let with_columns = !std::mem::replace(&mut self.has_sent_columns, true);
        frame(&mut self.out, self.encoder.wanted.format, event_type, |out| self.encoder.write(out, item, with_columns));
    }

    fn bookmark(&mut self, revision: Revision, ends_initial_events: bool) {
        let mut object = self.encoder.kind().empty_object();
        object.metadata_mut().insert("resourceVersion", revision.to_string());
        if ends_initial_events {
            object.metadata_mut().insert("annotations", value!({"k8s.io/initial-events-end": "true"}));
        }
        if ends_initial_events || !matches!(self.encoder.wanted.shape, Shape::Table(_)) {
            self.object("BOOKMARK", &Item::Tree(object));
        }
    }

    fn error(&mut self, status: &Status) {
        let format = self.encoder.wanted.format;
        let mut encoded = encode::document(&status.to_value(), Wanted { format, ..Wanted::default() });
        encoded.pop_if(|last| format == Format::Json && *last == b'\n');
        frame(&mut self.out, format, "ERROR", |out| out.extend(encoded));
    }
}

/// A line of JSON, or a protobuf message behind its length.
fn frame(out: &mut Vec<u8>, format: Format, event_type: &str, write_object: impl FnOnce(&mut Vec<u8>)) {
    if format == Format::Protobuf {
        let start = out.len();
        out.extend_from_slice(&[0; 4]);
        wire::write_bytes(out, 1, event_type.as_bytes());
        wire::write_nested(out, 2, |out| wire::write_nested(out, 1, write_object));
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    } else {
        for part in [r#"{"type":""#, event_type, r#"","object":"#] {
            out.extend_from_slice(part.as_bytes());
        }
        write_object(out);
        out.extend_from_slice(b"}\n");
    }
}
