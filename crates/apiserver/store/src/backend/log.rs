//! Looks for damage in SQLite's write-ahead log, which SQLite takes for the log's end.
//!
//! The layout is that of <https://www.sqlite.org/fileformat.html#the_write_ahead_log>. A commit is synced before the
//! next begins. So where a commit has a successor, a bad frame up to that commit is no torn write.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::database::PAGE_BYTES;
use super::folder::LOG;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

type Checksum = [u32; 2];

/// Names damage that has whole commits behind it.
pub(super) fn find_damage(path: &Path) -> io::Result<Option<String>> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let mut header = [0; HEADER_BYTES];
    if !fill(&mut file, &mut header)? {
        return Ok(None);
    }
    let mut previous = stored_checksum(&header[24..]);
    let is_intact = |is_big_endian| checksum([0, 0], &header[..24], is_big_endian) == previous;
    let byte_order = [false, true].into_iter().find(|order| is_intact(*order));
    let is_big_endian = byte_order.unwrap_or(cfg!(target_endian = "big"));
    let mut damaged = byte_order.is_none().then(|| "the header".to_owned());
    // Frames with another salt are left from before the last checkpoint.
    let mut salt = byte_order.map(|_| header[16..24].to_vec());
    let mut frame = vec![0; FRAME_HEADER_BYTES + PAGE_BYTES as usize];
    let mut follows_commit = false;
    let mut number = 0;
    while fill(&mut file, &mut frame)? {
        number += 1;
        let (head, page) = frame.split_at(FRAME_HEADER_BYTES);
        let is_current = *salt.get_or_insert_with(|| head[8..16].to_vec()) == head[8..16];
        let stored = stored_checksum(&head[16..]);
        let is_valid =
            is_current && checksum(checksum(previous, &head[..8], is_big_endian), page, is_big_endian) == stored;
        match &damaged {
            Some(place) if is_valid && follows_commit => {
                return Ok(Some(format!("{place} of the write-ahead log {LOG} is damaged, and commits follow it")));
            }
            None if !is_valid => damaged = Some(format!("frame {number}")),
            _ => {}
        }
        follows_commit = is_current && head[4..8] != [0; 4];
        previous = stored;
    }
    Ok(None)
}

/// False at the end of the file.
fn fill(file: &mut File, buffer: &mut [u8]) -> io::Result<bool> {
    match file.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

fn stored_checksum(bytes: &[u8]) -> Checksum {
    let (words, _) = bytes.as_chunks();
    [u32::from_be_bytes(words[0]), u32::from_be_bytes(words[1])]
}

fn checksum([mut first, mut second]: Checksum, bytes: &[u8], is_big_endian: bool) -> Checksum {
    let word = |bytes| if is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
    for &[a, b, c, d, e, f, g, h] in bytes.as_chunks().0 {
        first = first.wrapping_add(word([a, b, c, d])).wrapping_add(second);
        second = second.wrapping_add(word([e, f, g, h])).wrapping_add(first);
    }
    [first, second]
}
