//! The fields of etcd's v3 protocol that are used here.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Copy, Message)]
pub struct Header {
    #[prost(uint64, tag = 3)]
    pub revision: u64,
}

#[derive(Clone, Message)]
pub struct Entry {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    #[prost(uint64, tag = 3)]
    pub revision: u64,
    #[prost(bytes = "bytes", tag = 5)]
    pub value: Bytes,
}

#[derive(Clone, Message)]
pub struct Range {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    /// Empty for one key.
    #[prost(bytes = "bytes", tag = 2)]
    pub end: Bytes,
    #[prost(uint64, tag = 3)]
    pub limit: u64,
    /// Zero for the latest.
    #[prost(uint64, tag = 4)]
    pub revision: u64,
}

impl Range {
    pub const METHOD: &str = "/etcdserverpb.KV/Range";

    pub fn of(key: impl Into<Bytes>) -> Range {
        Range { key: key.into(), ..Range::default() }
    }
}

#[derive(Clone, Message)]
pub struct Page {
    #[prost(message, required, tag = 1)]
    pub header: Header,
    #[prost(message, repeated, tag = 2)]
    pub entries: Vec<Entry>,
    #[prost(bool, tag = 3)]
    pub has_more: bool,
}

#[derive(Clone, Message)]
pub struct Put {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    pub value: Bytes,
    #[prost(int64, tag = 3)]
    pub lease: i64,
}

/// One of the two.
#[derive(Clone, Message)]
pub struct Operation {
    #[prost(message, optional, tag = 2)]
    pub put: Option<Put>,
    #[prost(message, optional, tag = 3)]
    pub delete: Option<Range>,
}

impl Operation {
    pub fn put(key: Bytes, value: impl Into<Bytes>) -> Operation {
        Operation { put: Some(Put { key, value: value.into(), lease: 0 }), delete: None }
    }

    pub fn delete(key: Bytes) -> Operation {
        Operation { put: None, delete: Some(Range::of(key)) }
    }

    pub fn key(&self) -> &Bytes {
        static NONE: Bytes = Bytes::new();
        self.put.as_ref().map(|put| &put.key).or(self.delete.as_ref().map(|range| &range.key)).unwrap_or(&NONE)
    }
}

/// That a key was last written at a revision. Zero stands for an absent key.
#[derive(Clone, Message)]
pub struct Condition {
    #[prost(int32, tag = 2)]
    target: i32,
    #[prost(bytes = "bytes", tag = 3)]
    key: Bytes,
    #[prost(uint64, optional, tag = 6)]
    revision: Option<u64>,
}

impl Condition {
    pub fn new(key: Bytes, revision: u64) -> Condition {
        const LAST_WRITE: i32 = 2;
        Condition { target: LAST_WRITE, key, revision: Some(revision) }
    }
}

#[derive(Clone, Message)]
pub struct Transaction {
    #[prost(message, repeated, tag = 1)]
    pub conditions: Vec<Condition>,
    #[prost(message, repeated, tag = 2)]
    pub operations: Vec<Operation>,
}

impl Transaction {
    pub const METHOD: &str = "/etcdserverpb.KV/Txn";
}

#[derive(Clone, Message)]
pub struct Outcome {
    #[prost(message, required, tag = 1)]
    pub header: Header,
    #[prost(bool, tag = 2)]
    pub has_succeeded: bool,
}

#[derive(Clone, Message)]
pub struct Watch {
    #[prost(message, required, tag = 1)]
    pub create: WatchedRange,
}

impl Watch {
    pub const METHOD: &str = "/etcdserverpb.Watch/Watch";
}

#[derive(Clone, Message)]
pub struct WatchedRange {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    pub end: Bytes,
    #[prost(uint64, tag = 3)]
    pub first_revision: u64,
    /// Lets etcd split an answer that is too long for one message.
    #[prost(bool, tag = 8)]
    pub takes_fragments: bool,
}

#[derive(Clone, Message)]
pub struct News {
    #[prost(bool, tag = 4)]
    pub is_cancelled: bool,
    #[prost(uint64, tag = 5)]
    pub compacted_at: u64,
    #[prost(string, tag = 6)]
    pub reason: String,
    /// The next message goes on with these events, perhaps in the middle of a revision.
    #[prost(bool, tag = 7)]
    pub is_fragment: bool,
    #[prost(message, repeated, tag = 11)]
    pub events: Vec<Event>,
}

#[derive(Clone, Message)]
pub struct Event {
    #[prost(bool, tag = 1)]
    pub is_delete: bool,
    #[prost(message, required, tag = 2)]
    pub entry: Entry,
}

#[derive(Clone, Message)]
pub struct Grant {
    #[prost(uint64, tag = 1)]
    pub seconds: u64,
}

impl Grant {
    pub const METHOD: &str = "/etcdserverpb.Lease/LeaseGrant";
}

#[derive(Clone, Message)]
pub struct Lease {
    #[prost(int64, tag = 2)]
    pub id: i64,
}

#[derive(Clone, Message)]
pub struct Compaction {
    #[prost(uint64, tag = 1)]
    pub revision: u64,
}

impl Compaction {
    pub const METHOD: &str = "/etcdserverpb.KV/Compact";
}
