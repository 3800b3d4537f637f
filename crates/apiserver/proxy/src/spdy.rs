//! As much of a SPDY/3.1 client as remote commands need. Kubernetes' implementation has no flow control, and its
//! replies carry no headers that matter, so none are decompressed.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use tokio::io::{AsyncRead, AsyncReadExt};

const CONTROL: u32 = 0x8003_0000;
const SYN_STREAM: u16 = 1;
const SYN_REPLY: u16 = 2;
const RST_STREAM: u16 = 3;
const PING: u16 = 6;
const FIN: u8 = 1;
/// A longer frame gets its room as it arrives.
const USUAL_FRAME_BYTES: usize = 32 << 10;

#[derive(Debug, PartialEq)]
pub(crate) enum Frame {
    Data { stream: u32, bytes: Vec<u8>, is_last: bool },
    Accepted(u32),
    Reset(u32),
    Ping(u32),
    Other,
}

/// A frame's length has 24 bits, which bounds what is read.
pub(crate) async fn read(source: &mut (impl AsyncRead + Unpin)) -> io::Result<Frame> {
    let (first, second) = (source.read_u32().await?, source.read_u32().await?);
    let length = (second & 0xff_ffff) as usize;
    let mut bytes = Vec::with_capacity(length.min(USUAL_FRAME_BYTES));
    if source.take(length as u64).read_to_end(&mut bytes).await? < length {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "early eof"));
    }
    let id = bytes.first_chunk().map_or(0, |id| u32::from_be_bytes(*id));
    Ok(match (first >> 31, first as u16) {
        (0, _) => Frame::Data { stream: first, bytes, is_last: second.to_be_bytes()[0] & FIN != 0 },
        (_, SYN_REPLY) => Frame::Accepted(id),
        (_, RST_STREAM) => Frame::Reset(id),
        (_, PING) => Frame::Ping(id),
        _ => Frame::Other,
    })
}

fn frame(first: u32, flags: u8, payload: &[u8]) -> Vec<u8> {
    [&first.to_be_bytes(), &(u32::from(flags) << 24 | payload.len() as u32).to_be_bytes(), payload].concat()
}

/// `bytes` must be under 16 MiB.
pub(crate) fn data(stream: u32, bytes: &[u8], is_last: bool) -> Vec<u8> {
    frame(stream, if is_last { FIN } else { 0 }, bytes)
}

pub(crate) fn ping(id: u32) -> Vec<u8> {
    frame(CONTROL | u32::from(PING), 0, &id.to_be_bytes())
}

/// Opens streams. Their headers share one compression context, for which SPDY's dictionary is optional.
pub(crate) struct Opener(ZlibEncoder<Vec<u8>>);

impl Opener {
    pub fn new() -> Opener {
        Opener(ZlibEncoder::new(Vec::new(), Compression::none()))
    }

    pub fn open(&mut self, stream: u32, stream_type: &str) -> io::Result<Vec<u8>> {
        self.0.write_all(&1u32.to_be_bytes())?;
        for text in ["streamtype", stream_type] {
            self.0.write_all(&(text.len() as u32).to_be_bytes())?;
            self.0.write_all(text.as_bytes())?;
        }
        self.0.flush()?;
        // No associated stream, priority or slot.
        let payload = [&stream.to_be_bytes()[..], &[0; 6], &std::mem::take(self.0.get_mut())].concat();
        Ok(frame(CONTROL | u32::from(SYN_STREAM), 0, &payload))
    }
}
