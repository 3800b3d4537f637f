//! Bytes as their difference from other bytes.
//!
//! A delta is a series of runs. Each is three `u32`s, for a literal's length and for the start and the length of a
//! piece of the base, and then the literal, which comes before that piece.

/// What the base is indexed by.
const WINDOW: usize = size_of::<u64>();
const HEAD: usize = 3 * size_of::<u32>();
/// A shorter match saves no more than its run costs.
const SHORTEST_MATCH: usize = 2 * HEAD;
const INDEX_BITS: u32 = 11;

/// Where some of a base's windows are. A long match has one of them in it, and is extended from there both ways.
struct Index([u32; 1 << INDEX_BITS]);

impl Index {
    fn of(base: &[u8]) -> Index {
        let mut index = Index([0; _]);
        let stride = (2 * base.len() / index.0.len()).max(2 * WINDOW);
        for (number, piece) in base.chunks(stride).enumerate() {
            if let Some(window) = piece.first_chunk() {
                index.0[Index::slot(window)] = (number * stride) as u32;
            }
        }
        index
    }

    fn slot(window: &[u8; WINDOW]) -> usize {
        (u64::from_le_bytes(*window).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - INDEX_BITS)) as usize
    }
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let words = std::iter::zip(left.as_chunks::<WINDOW>().0, right.as_chunks::<WINDOW>().0);
    let whole = WINDOW * words.take_while(|(left, right)| left == right).count();
    whole + std::iter::zip(&left[whole..], &right[whole..]).take_while(|(left, right)| left == right).count()
}

fn push_run(delta: &mut Vec<u8>, literal: &[u8], start: usize, length: usize) {
    for number in [literal.len(), start, length] {
        delta.extend_from_slice(&(number as u32).to_ne_bytes());
    }
    delta.extend_from_slice(literal);
}

/// None if it would take more than `most` bytes. The work is linear in the lengths, which must fit a `u32`.
pub(crate) fn encode(base: &[u8], bytes: &[u8], most: usize) -> Option<Vec<u8>> {
    let index = Index::of(base);
    let mut delta = Vec::with_capacity(most.min(1024));
    // How far each has been matched.
    let mut done = 0;
    let mut done_in_base = 0;
    let mut at = 0;
    while let Some(window) = bytes[at..].first_chunk() {
        // Most differences, such as UIDs and times, keep their length.
        let starts = [done_in_base + (at - done), index.0[Index::slot(window)] as usize];
        let found = starts.into_iter().find_map(|start| {
            let rest = base.get(start..).filter(|rest| rest.first_chunk() == Some(window))?;
            let length = common_prefix(rest, &bytes[at..]);
            (length >= SHORTEST_MATCH).then_some((start, length))
        });
        if let Some((start, length)) = found {
            let earlier = std::iter::zip(base[..start].iter().rev(), bytes[done..at].iter().rev());
            let earlier = earlier.take_while(|(left, right)| left == right).count();
            push_run(&mut delta, &bytes[done..at - earlier], start - earlier, earlier + length);
            at += length;
            done = at;
            done_in_base = start + length;
        } else if delta.len() + (at - done) > most {
            return None;
        } else {
            at += 1;
        }
    }
    if done < bytes.len() {
        push_run(&mut delta, &bytes[done..], 0, 0);
    }
    (delta.len() <= most).then_some(delta)
}

/// What `delta` stands for: each literal, with the piece of the base after it.
pub(crate) fn runs<'a>(base: &'a [u8], mut delta: &'a [u8]) -> impl Iterator<Item = [&'a [u8]; 2]> {
    std::iter::from_fn(move || {
        let (head, rest) = delta.split_first_chunk::<HEAD>()?;
        let [literal, start, length] = [0, 1, 2].map(|it| u32::from_ne_bytes(head.as_chunks().0[it]) as usize);
        let (literal, rest) = rest.split_at(literal);
        delta = rest;
        Some([literal, &base[start..start + length]])
    })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn text(random: &mut Rng, length: usize, letters: u8) -> Vec<u8> {
        std::iter::repeat_with(|| random.u8(..letters)).take(length).collect()
    }

    #[test]
    fn any_edits_are_undone_and_cost_about_their_size() {
        for seed in 0..2000 {
            let random = &mut Rng::with_seed(seed);
            let letters = random.choice([1, 2, 255]).unwrap();
            let length = random.choice([0, 5, 100, 4000, 20_000]).unwrap();
            let base = text(random, length, letters);
            let mut bytes = base.clone();
            let edits = random.usize(..8);
            for _ in 0..edits {
                let start = random.usize(..=bytes.len());
                let end = bytes.len().min(start + random.usize(..40));
                let length = random.usize(..40);
                bytes.splice(start..end, text(random, length, letters));
            }
            let delta = encode(&base, &bytes, usize::MAX).unwrap();
            assert_eq!(Vec::from_iter(runs(&base, &delta).flatten()).concat(), bytes, "seed {seed}");
            assert!(letters < 255 || delta.len() <= 120 * (edits + 1), "seed {seed}: {} bytes", delta.len());
        }
    }

    #[test]
    fn unrelated_bytes_have_no_delta() {
        let random = &mut Rng::with_seed(0);
        assert_eq!(encode(&text(random, 4000, 255), &text(random, 4000, 255), 1000), None);
    }
}
