//! Looks for the bytes that end a run of plain text, sixteen at a time.

use wide::u8x16;

/// A quote, a backslash or a control character.
#[inline(always)]
fn ends_string(bytes: u8x16) -> u8x16 {
    let is = |byte| bytes.cmp_eq(u8x16::splat(byte));
    is(b'"') | is(b'\\') | bytes.min(u8x16::splat(0x1f)).cmp_eq(bytes)
}

/// Go also escapes HTML's signs, and U+2028 and U+2029, which start with 0xE2.
#[inline(always)]
fn may_need_escape(bytes: u8x16) -> u8x16 {
    let is = |byte| bytes.cmp_eq(u8x16::splat(byte));
    ends_string(bytes) | is(b'<') | is(b'>') | is(b'&') | is(0xE2)
}

#[inline(always)]
fn length_before(bytes: &[u8], is_end: impl Fn(u8x16) -> u8x16) -> usize {
    let (blocks, rest) = bytes.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        let ends = is_end(u8x16::new(*block)).move_mask();
        if ends != 0 {
            return 16 * index + ends.trailing_zeros() as usize;
        }
    }
    let ends = match bytes.last_chunk() {
        Some(last) => is_end(u8x16::new(*last)).move_mask() >> (16 - rest.len()),
        None => is_end(padded(rest)).move_mask(),
    };
    16 * blocks.len() + rest.len().min(ends.trailing_zeros() as usize)
}

fn padded(bytes: &[u8]) -> u8x16 {
    let mut block = [0; 16];
    block[..bytes.len()].copy_from_slice(bytes);
    u8x16::new(block)
}

/// How many bytes at the start stand for themselves in a string that is read.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    length_before(bytes, ends_string)
}

/// How many bytes at the start can be written as they are.
#[inline(always)]
pub(super) fn unescaped_length(bytes: &[u8]) -> usize {
    length_before(bytes, may_need_escape)
}
