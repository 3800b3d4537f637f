//! Protobuf's tags, varints and lengths.

use crate::DecodeError;

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const BYTES: u64 = 2;
const FIXED32: u64 = 5;

#[inline]
fn write_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
fn write_tag(out: &mut Vec<u8>, field: u32, wire_type: u64) {
    write_varint(out, u64::from(field) << 3 | wire_type);
}

pub fn write_int(out: &mut Vec<u8>, field: u32, number: i64) {
    write_tag(out, field, VARINT);
    write_varint(out, number as u64);
}

pub fn write_double(out: &mut Vec<u8>, field: u32, number: f64) {
    write_tag(out, field, FIXED64);
    out.extend_from_slice(&number.to_le_bytes());
}

/// Opens a field whose `length` bytes the caller appends.
#[inline]
pub fn write_length(out: &mut Vec<u8>, field: u32, length: usize) {
    write_tag(out, field, BYTES);
    write_varint(out, length as u64);
}

/// How many bytes a field below 16 takes with `length` bytes in it.
pub fn field_size(length: usize) -> usize {
    1 + (length.max(1).ilog2() / 7 + 1) as usize + length
}

pub fn write_bytes(out: &mut Vec<u8>, field: u32, bytes: &[u8]) {
    write_length(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

/// Writes a field whose length is known only once `fill` has run.
pub fn write_nested(out: &mut Vec<u8>, field: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    write_length(out, field, 0);
    let start = out.len();
    fill(out);
    let length = out.len() - start;
    if length < 0x80 {
        out[start - 1] = length as u8;
    } else {
        widen_length(out, start, length);
    }
}

/// Makes room for a length of several bytes where one byte was left for it, before `start`.
fn widen_length(out: &mut Vec<u8>, start: usize, length: usize) {
    let added = field_size(length) - length - 2;
    out.resize(out.len() + added, 0);
    out.copy_within(start..start + length, start + added);
    for (index, byte) in out[start - 1..start + added].iter_mut().enumerate() {
        *byte = (length >> (7 * index)) as u8 & 0x7f | u8::from(index < added) << 7;
    }
}

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Bytes(&'a [u8]),
}

impl<'a> Payload<'a> {
    pub fn int(self) -> Result<i64, DecodeError> {
        if let Payload::Varint(number) = self { Ok(number as i64) } else { Err(wrong_type("a varint")) }
    }

    pub fn double(self) -> Result<f64, DecodeError> {
        let bytes = if let Payload::Fixed(bytes) = self { bytes.try_into().ok() } else { None };
        bytes.map(f64::from_le_bytes).ok_or_else(|| wrong_type("a double"))
    }

    pub fn bytes(self) -> Result<&'a [u8], DecodeError> {
        if let Payload::Bytes(bytes) = self { Ok(bytes) } else { Err(wrong_type("bytes")) }
    }
}

fn wrong_type(wanted: &str) -> DecodeError {
    DecodeError(format!("proto: wrong wireType: expected {wanted}"))
}

/// The fields of a message, by number. Ends after an error.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn varint(&mut self) -> Result<u64, DecodeError> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(DecodeError("proto: integer overflow".into()))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], DecodeError> {
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        self.0.split_off(..length).ok_or_else(|| DecodeError("unexpected EOF".into()))
    }

    fn field(&mut self) -> Result<(u32, Payload<'a>), DecodeError> {
        let tag = self.varint()?;
        let number = u32::try_from(tag >> 3).ok().filter(|number| *number > 0);
        let number = number.ok_or_else(|| DecodeError(format!("proto: illegal tag {}", tag >> 3)))?;
        let payload = match tag & 7 {
            VARINT => Payload::Varint(self.varint()?),
            FIXED64 => Payload::Fixed(self.take(8)?),
            FIXED32 => Payload::Fixed(self.take(4)?),
            BYTES => Payload::Bytes(self.varint().and_then(|length| self.take(length))?),
            other => return Err(DecodeError(format!("proto: illegal wireType {other}"))),
        };
        Ok((number, payload))
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Result<(u32, Payload<'a>), DecodeError>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.field().inspect_err(|_| self.0 = &[]))
    }
}
