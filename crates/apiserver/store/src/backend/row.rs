//! One change as a row of the database, or of an archive.

use std::time::{Duration, SystemTime};

use rusqlite::{Statement, params};

use crate::{Attributes, Key, Packed, Revision, SEALED_PREFIX, Sealer};
use wherry_cache::source::Change;
use wherry_cache::source::Record;

pub(super) const TABLE: &str = "CREATE TABLE changes (
    revision INTEGER PRIMARY KEY,
    collection TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    expires_ms INTEGER,
    revision_at INTEGER NOT NULL,
    attributes TEXT NOT NULL,
    json BLOB
)";
pub(super) const INSERT: &str = "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
pub(super) const SELECT: &str = "SELECT * FROM changes ORDER BY revision";

/// No UTF-8 holds it.
const AFTER_ATTRIBUTES: u8 = 0xff;

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub revision: i64,
    pub collection: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    expires_ms: Option<i64>,
    revision_at: i64,
    attributes: &'a str,
    /// Absent for a delete.
    json: Option<&'a [u8]>,
}

impl<'a> Row<'a> {
    pub fn of(collection: &'a str, change: &'a Change, buffer: &'a mut Vec<u8>) -> Row<'a> {
        let row = Row::holding(collection, &change.object.record, buffer);
        if change.deleted { Row { attributes: "", json: None, ..row } } else { row }
    }

    /// The record's JSON is put together in `buffer`.
    pub fn holding(collection: &'a str, record: &'a Record, buffer: &'a mut Vec<u8>) -> Row<'a> {
        buffer.clear();
        record.json.append_to(buffer);
        let since_epoch = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Row {
            revision: record.revision as i64,
            collection,
            namespace: &record.key.namespace,
            name: &record.key.name,
            expires_ms: record.expires.map(|time| since_epoch(time).as_millis() as i64),
            revision_at: record.revision_at as i64,
            attributes: record.attributes.packed(),
            json: Some(buffer),
        }
    }

    /// Returns the row, and whether its checksum holds.
    pub fn read(columns: &'a rusqlite::Row<'_>) -> rusqlite::Result<(Row<'a>, bool)> {
        let row = Row {
            revision: columns.get(0)?,
            collection: columns.get_ref(1)?.as_str()?,
            namespace: columns.get_ref(2)?.as_str()?,
            name: columns.get_ref(3)?.as_str()?,
            expires_ms: columns.get(5)?,
            revision_at: columns.get(6)?,
            attributes: columns.get_ref(7)?.as_str()?,
            json: columns.get_ref(8)?.as_blob_or_null()?,
        };
        let intact = columns.get::<_, i64>(4)? == row.checksum();
        Ok((row, intact))
    }

    pub fn insert(&self, statement: &mut Statement<'_>) -> rusqlite::Result<()> {
        let Row { revision, collection, namespace, name, expires_ms, revision_at, attributes, json } = self;
        let checksum = self.checksum();
        let values =
            params![revision, collection, namespace, name, checksum, expires_ms, revision_at, attributes, json];
        statement.execute(values).map(drop)
    }

    pub fn append_to(&self, out: &mut Vec<u8>) {
        for number in [self.revision, self.expires_ms.unwrap_or(-1), self.revision_at] {
            out.extend(number.to_le_bytes());
        }
        let texts = [self.collection, self.namespace, self.name, self.attributes].map(str::as_bytes);
        for piece in texts.into_iter().chain([self.json.unwrap_or_default()]) {
            out.extend((piece.len() as i64).to_le_bytes());
            out.extend_from_slice(piece);
        }
    }

    pub fn take_from(bytes: &mut &'a [u8]) -> Option<Row<'a>> {
        let (revision, expires_ms, revision_at) = (take_number(bytes)?, take_number(bytes)?, take_number(bytes)?);
        let mut piece = || take_number(bytes).and_then(|length| bytes.split_off(..usize::try_from(length).ok()?));
        let mut text = || str::from_utf8(piece()?).ok();
        let (collection, namespace, name, attributes) = (text()?, text()?, text()?, text()?);
        let expires_ms = Some(expires_ms).filter(|ms| *ms >= 0);
        Some(Row { revision, collection, namespace, name, expires_ms, revision_at, attributes, json: Some(piece()?) })
    }

    pub fn insert_sealed(&self, statement: &mut Statement<'_>, sealer: Option<&dyn Sealer>) -> rusqlite::Result<()> {
        let mut buffer = Vec::new();
        let sealed = self.sealed(sealer, &mut buffer);
        sealed.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?.insert(statement)
    }

    /// The row, encrypted into `buffer` if its collection is. Labels are then encrypted with the object.
    pub fn sealed(self, sealer: Option<&dyn Sealer>, buffer: &'a mut Vec<u8>) -> Result<Row<'a>, String> {
        let Some((sealer, json)) = sealer.filter(|it| it.covers(self.collection)).zip(self.json) else {
            return Ok(self);
        };
        let plain = [self.attributes.as_bytes(), &[AFTER_ATTRIBUTES], json].concat();
        *buffer = sealer.seal(self.collection, &self.key(), &plain)?;
        Ok(Row { attributes: "", json: Some(buffer), ..self })
    }

    pub fn is_sealed(&self) -> bool {
        self.json.is_some_and(|stored| stored.starts_with(SEALED_PREFIX))
    }

    /// The row in the clear, which may borrow from `buffer`.
    pub fn opened(self, sealer: Option<&dyn Sealer>, buffer: &'a mut Vec<u8>) -> Result<Row<'a>, String> {
        let Some(stored) = self.json else { return Ok(self) };
        match (sealer, self.is_sealed()) {
            (None, true) => Err("it is encrypted, and --encryption-provider-config is not given".into()),
            (Some(sealer), true) => {
                *buffer = sealer.open(self.collection, &self.key(), stored)?;
                let mut parts = buffer.splitn(2, |byte| *byte == AFTER_ATTRIBUTES);
                let attributes = parts.next().and_then(|packed| str::from_utf8(packed).ok());
                let (attributes, json) = attributes.zip(parts.next()).ok_or("it was encrypted with another key")?;
                Ok(Row { attributes, json: Some(json), ..self })
            }
            (Some(sealer), false) if sealer.covers(self.collection) => {
                sealer.open(self.collection, &self.key(), stored).map(|_| self)
            }
            (_, false) => Ok(self),
        }
    }

    pub fn is_stale(&self, sealer: &dyn Sealer) -> bool {
        self.json.is_some_and(|stored| sealer.is_stale(self.collection, stored))
    }

    pub fn key(&self) -> Key {
        Key::new(self.namespace, self.name)
    }

    pub fn is_delete(&self) -> bool {
        self.json.is_none()
    }

    pub fn to_record(self) -> Record {
        Record {
            key: self.key(),
            revision: self.revision as Revision,
            json: Packed::of_json(self.namespace, self.json.unwrap_or_default()),
            revision_at: self.revision_at as usize,
            attributes: Attributes::from_packed(self.attributes),
            expires: self
                .expires_ms
                .and_then(|ms| SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms as u64))),
        }
    }

    fn checksum(&self) -> i64 {
        let mut sum = crc32fast::Hasher::new();
        for number in [self.revision, self.expires_ms.unwrap_or(-1), self.revision_at] {
            sum.update(&number.to_le_bytes());
        }
        for text in [self.collection, self.namespace, self.name, self.attributes] {
            sum.update(text.as_bytes());
            sum.update(&[0xff]);
        }
        sum.update(self.json.unwrap_or(&[0xff]));
        sum.finalize().into()
    }
}

pub(super) fn take_number(bytes: &mut &[u8]) -> Option<i64> {
    Some(i64::from_le_bytes(bytes.split_off(..size_of::<i64>())?.try_into().ok()?))
}
