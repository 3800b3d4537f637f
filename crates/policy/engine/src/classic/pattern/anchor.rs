/// The marks around a key of a pattern or a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `(key)`
    Condition,
    /// `<(key)`
    Global,
    /// `X(key)`
    Negation,
    /// `+(key)`
    AddIfAbsent,
    /// `=(key)`
    Equality,
    /// `^(key)`
    Existence,
}

impl Anchor {
    /// The anchor, if there is one, and the key inside it.
    pub fn split(written: &str) -> (Option<Anchor>, &str) {
        let parts = written.trim().strip_suffix(')').and_then(|open| open.split_once('('));
        let anchored = parts.filter(|(_, key)| !key.is_empty()).and_then(|(mark, key)| {
            let anchor = match mark {
                "" => Anchor::Condition,
                "<" => Anchor::Global,
                "X" => Anchor::Negation,
                "+" => Anchor::AddIfAbsent,
                "=" => Anchor::Equality,
                "^" => Anchor::Existence,
                _ => return None,
            };
            Some((Some(anchor), key))
        });
        anchored.unwrap_or((None, written))
    }

    pub fn of(written: &str) -> Option<Anchor> {
        Anchor::split(written).0
    }
}
