/// The labels and selectable fields of an object, so that selectors need not parse it.
///
/// One string of length-prefixed pieces: the labels' section, then the fields' names and values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(Box<str>);

/// Lengths are written six bits a byte, which keeps the whole valid UTF-8.
const DIGIT_BITS: u32 = 6;
const MORE_DIGITS: u8 = 1 << DIGIT_BITS;

impl Attributes {
    pub fn new<'a, 'b>(
        labels: impl Iterator<Item = (&'a str, &'a str)>,
        fields: impl Iterator<Item = (&'b str, &'b str)>,
    ) -> Attributes {
        let mut section = String::new();
        labels.flat_map(<[&str; 2]>::from).for_each(|piece| push_piece(&mut section, piece));
        let mut packed = String::with_capacity(section.len() + 256);
        push_piece(&mut packed, &section);
        fields.flat_map(<[&str; 2]>::from).for_each(|piece| push_piece(&mut packed, piece));
        Attributes(packed.as_str().into())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        pairs(split_piece(&self.0)?.1).find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(split_piece(&self.0).unwrap_or_default().0)
    }

    pub(crate) fn label_bytes(&self) -> usize {
        split_piece(&self.0).unwrap_or_default().0.len()
    }

    pub fn packed(&self) -> &str {
        &self.0
    }

    pub fn from_packed(packed: &str) -> Attributes {
        Attributes(packed.into())
    }
}

fn push_piece(out: &mut String, piece: &str) {
    let mut length = piece.len();
    while length >= usize::from(MORE_DIGITS) {
        out.push(char::from((length as u8 % MORE_DIGITS) | MORE_DIGITS));
        length >>= DIGIT_BITS;
    }
    out.push(char::from(length as u8));
    out.push_str(piece);
}

fn split_piece(packed: &str) -> Option<(&str, &str)> {
    let mut length = 0;
    for (position, digit) in packed.bytes().enumerate() {
        length |= usize::from(digit % MORE_DIGITS).checked_shl(position as u32 * DIGIT_BITS)?;
        if digit < MORE_DIGITS {
            return packed.get(position + 1..)?.split_at_checked(length);
        }
    }
    None
}

fn pairs(mut packed: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (key, rest) = split_piece(packed)?;
        let (value, rest) = split_piece(rest)?;
        packed = rest;
        Some((key, value))
    })
}
