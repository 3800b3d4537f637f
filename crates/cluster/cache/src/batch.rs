use std::iter::Peekable;

const BATCH_OBJECTS: usize = 256;
/// As trees they take many times this.
const BATCH_BYTES: usize = 1 << 20;

/// As many as may be decoded at once, and at least one. Those without a `weight` do not count.
pub fn next_batch<T>(rest: &mut Peekable<impl Iterator<Item = T>>, weight: impl Fn(&T) -> usize) -> Vec<T> {
    let mut count = 0;
    let mut bytes = 0;
    let mut fits = |item: &T| {
        let has_room = count < BATCH_OBJECTS && bytes < BATCH_BYTES;
        let weight = weight(item);
        count += usize::from(weight > 0);
        bytes += weight;
        has_room
    };
    std::iter::from_fn(|| rest.next_if(&mut fits)).collect()
}
