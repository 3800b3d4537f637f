//! A whole store in one file.
//!
//! The file is [`MAGIC`], the format, the store's revision and the number of rows, then the rows in the order of their
//! revisions, then a CRC-32 of all that. Numbers are 64 bits, least significant first.

use std::sync::Arc;

use wherry_object::Str;

use super::REVISION_GAP;
use super::row::{Row, take_number};
use crate::{Collection, Draft, Key, Object, Revision, Sealer, Store, Write, WriteError};
use wherry_cache::source::Record;

const MAGIC: &[u8] = b"wherry snapshot\n";
const FORMAT: i64 = 1;
const CHUNK_BYTES: usize = 256 << 10;
/// Holds a record for as long as a restore that takes several commits is under way.
const RESTORES: &str = "restores.wherry.internal";
/// Between two reports of progress.
const BATCH_WRITES: usize = 1024;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is not a snapshot of wherry's")]
    Foreign,
    #[error("it was written by a newer wherry: it has format {0}, and this version reads format {FORMAT}")]
    Newer(i64),
    #[error("it is cut off or damaged: its checksum does not hold")]
    Damaged,
    #[error("cannot read {key:?} in {collection:?}: {cause}")]
    Unreadable { collection: String, key: String, cause: String },
}

/// The bytes of a store's file, chunk by chunk. It shows one moment, whatever is written meanwhile.
pub struct Archiving {
    objects: std::vec::IntoIter<(Collection, Arc<Object>)>,
    sealer: Option<Arc<dyn Sealer>>,
    head: Vec<u8>,
    /// Taken when the last chunk is made.
    checksum: Option<crc32fast::Hasher>,
}

impl Store {
    /// What the `sealer` covers is encrypted in the file too.
    pub async fn archive(&self, sealer: Option<Arc<dyn Sealer>>) -> Result<Archiving, String> {
        self.catch_up().await?;
        let revision = self.revision();
        let mut objects = Vec::new();
        for collection in self.collections() {
            let holder = self.holding(&collection);
            holder.confirm_readable(&collection)?;
            let moment = if std::ptr::eq(holder, self) { revision } else { holder.revision() };
            let snapshot = collection.snapshot_at(moment, None).map_err(|error| error.to_string())?;
            objects.extend(snapshot.range(None, None).map(|object| (collection.clone(), object.clone())));
        }
        objects.sort_by_key(|(_, object)| object.revision());
        let numbers = [FORMAT, revision as i64, objects.len() as i64].map(i64::to_le_bytes);
        let head = [MAGIC, numbers.as_flattened()].concat();
        Ok(Archiving { objects: objects.into_iter(), sealer, head, checksum: Some(crc32fast::Hasher::new()) })
    }

    /// Whether a restore broke off, and left only some of its objects.
    pub fn is_half_restored(&self) -> bool {
        !self.collection(RESTORES).snapshot().is_empty()
    }
}

impl Iterator for Archiving {
    type Item = Result<Vec<u8>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut checksum = self.checksum.take()?;
        let mut chunk = std::mem::take(&mut self.head);
        while chunk.len() < CHUNK_BYTES {
            let Some((collection, object)) = self.objects.next() else {
                checksum.update(&chunk);
                chunk.extend(i64::from(checksum.finalize()).to_le_bytes());
                return Some(Ok(chunk));
            };
            match Row::holding(collection.name(), &object.record, &mut Vec::new())
                .sealed(self.sealer.as_deref(), &mut Vec::new())
            {
                Ok(row) => row.append_to(&mut chunk),
                Err(cause) => return Some(Err(cause)),
            }
        }
        checksum.update(&chunk);
        self.checksum = Some(checksum);
        Some(Ok(chunk))
    }
}

/// A file whose format and checksum are in order.
pub struct Archive<'a> {
    pub revision: Revision,
    pub count: usize,
    rows: &'a [u8],
}

/// An archive's objects in the clear, oldest first.
pub struct Contents {
    revision: Revision,
    records: Vec<(Str, Record)>,
}

impl<'a> Archive<'a> {
    pub fn verify(file: &'a [u8]) -> Result<Archive<'a>, ArchiveError> {
        let mut rest = file.strip_prefix(MAGIC).ok_or(ArchiveError::Foreign)?;
        let mut number = || take_number(&mut rest).ok_or(ArchiveError::Damaged);
        if let newer @ 2.. = number()? {
            return Err(ArchiveError::Newer(newer));
        }
        let revision = number()? as Revision;
        let count = number()? as usize;
        let length = rest.len().saturating_sub(size_of::<i64>());
        let rows = rest.split_off(..length).ok_or(ArchiveError::Damaged)?;
        let checksum = crc32fast::hash(&file[..file.len() - rest.len()]);
        (take_number(&mut rest) == Some(checksum.into()))
            .then_some(Archive { revision, count, rows })
            .ok_or(ArchiveError::Damaged)
    }

    pub fn open(mut self, sealer: Option<&dyn Sealer>) -> Result<Contents, ArchiveError> {
        let mut records = Vec::new();
        for _ in 0..self.count {
            let row = Row::take_from(&mut self.rows).ok_or(ArchiveError::Damaged)?;
            let mut buffer = Vec::new();
            let unreadable = |cause| ArchiveError::Unreadable {
                collection: row.collection.into(),
                key: row.key().to_string(),
                cause,
            };
            // A plain record is welcome, whatever the configuration says: a restore is how it gets encrypted.
            let opened = row.opened(sealer.filter(|_| row.is_sealed()), &mut buffer).map_err(unreadable)?;
            records.push((row.collection.into(), opened.to_record()));
        }
        Ok(Contents { revision: self.revision, records })
    }
}

impl Contents {
    pub fn get(&self, collection: &str, key: &Key) -> Option<Draft> {
        let found = self.records.iter().find(|(name, record)| name == collection && record.key == *key);
        found.map(|(_, record)| record.to_draft())
    }

    /// Replaces all that the store holds. The objects get new revisions. An embedded store's are in their old order, and
    /// lie above all that the archived store went on to give out, so that clients list again.
    /// `progress` is told how many are written.
    pub async fn restore(self, store: &Store, mut progress: impl FnMut(usize)) -> Result<(), WriteError> {
        let mut removals = Vec::new();
        for collection in store.collections().into_iter().filter(|it| it.name() != RESTORES) {
            removals.extend(collection.snapshot().range(None, None).map(|object| Write::removing(&collection, object)));
        }
        let count = self.records.len();
        let creation = |(collection, record): (Str, Record)| {
            Write::putting(&store.collection(&collection), record.key.clone(), record.to_draft(), None)
        };
        let creations = self.records.into_iter().map(creation);
        if !store.is_shared() {
            return store
                .write_all_above(
                    self.revision.saturating_add(REVISION_GAP),
                    removals.into_iter().chain(creations).collect(),
                )
                .await
                .map(|_| progress(count));
        }
        let marks = store.collection(RESTORES);
        let key = Key::new("", "unfinished");
        let json = br#"{"metadata":{"resourceVersion":""}}"#.to_vec();
        let draft = Draft { revision_at: json.len() - 3, json, ..Draft::default() };
        let mark = store.write(Write::putting(&marks, key.clone(), draft, marks.get("", &key.name).as_deref())).await?;
        store.write_each(removals).await?;
        let mut creations = creations.peekable();
        let mut written = 0;
        while creations.peek().is_some() {
            let batch = Vec::from_iter(creations.by_ref().take(BATCH_WRITES));
            written += batch.len();
            store.write_each(batch).await?;
            progress(written);
        }
        store.write(Write::removing(&marks, &mark)).await.map(drop)
    }
}
