//! `gzip.compress` and `gzip.decompress`.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use wherry_cel::library::{Invocation, Library};
use wherry_cel::{EvalError, Price, Val};

/// Deflating or inflating a byte takes about as long as allocating this many.
const WORK_PER_BYTE: usize = 8;
const CHUNK: u64 = 64 << 10;

/// Pays as it goes, since a few bytes can stand for gigabytes.
fn read_all(call: &Invocation<'_, '_>, mut source: impl Read) -> Result<Vec<u8>, EvalError> {
    let mut bytes = Vec::new();
    loop {
        match source.by_ref().take(CHUNK).read_to_end(&mut bytes).map_err(EvalError::new)? {
            0 => return Ok(bytes),
            count => call.meter.work(WORK_PER_BYTE * count)?,
        }
    }
}

pub(super) fn declare(library: &mut Library) {
    library.function("gzip.compress", "dyn -> bytes", Price::UNIT, |call| {
        let text = call.text(0)?;
        call.meter.work(WORK_PER_BYTE * text.len() + CHUNK as usize)?;
        Ok(Val::Bytes(read_all(call, GzEncoder::new(text.as_bytes(), Compression::default()))?.into()))
    });
    library.function("gzip.decompress", "bytes -> string", Price::UNIT, |call| {
        let Val::Bytes(packed) = &call.args[0] else { return Err(EvalError::no_such_overload()) };
        call.meter.work(WORK_PER_BYTE * packed.len() + CHUNK as usize)?;
        Ok(Val::copied(&String::from_utf8_lossy(&read_all(call, MultiGzDecoder::new(&packed[..]))?)))
    });
}
