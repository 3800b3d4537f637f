/// Consecutive addresses or ports, as numbers. The lowest are left for Services that ask for a particular one.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first: u128,
    pub count: u128,
    /// How many are picked by the server only once all others are gone.
    pub static_count: u128,
}

impl Span {
    /// The static band of a range of `size`: one `share` of it within bounds, or none for a tiny range.
    pub fn static_band(size: u128, share: u128, largest: u128) -> u128 {
        const SMALLEST: u128 = 16;
        if size <= SMALLEST { 0 } else { (size / share).clamp(SMALLEST, largest) }
    }

    pub fn contains(self, number: u128) -> bool {
        number.checked_sub(self.first).is_some_and(|offset| offset < self.count)
    }

    /// Every number once: the dynamic band, then the static one, each from a random place.
    pub fn candidates(self) -> impl Iterator<Item = u128> {
        let low = self.static_count.min(self.count);
        [(low, self.count), (0, low)].into_iter().filter(|(start, end)| start < end).flat_map(move |(start, end)| {
            let middle = fastrand::u128(start..end);
            (middle..end).chain(start..middle).map(move |offset| self.first + offset)
        })
    }
}
