//! Patterns with anchors, as `validate.pattern` has them.

mod anchor;
pub mod scalar;
mod walk;

pub use anchor::Anchor;
use scalar::Scalar;
pub use walk::Miss;
use wherry_object::{Str, Value};

use crate::wildcard;

pub enum Pattern {
    Scalar(Scalar),
    /// The one pattern that all elements must match.
    Each(Box<Pattern>),
    /// A list of lists, or the patterns of an existence anchor.
    Positional(Vec<Pattern>),
    /// In the order in which they are checked.
    Map(Vec<Member>),
}

pub struct Member {
    anchor: Option<Anchor>,
    key: Str,
    /// Keys of labels and annotations may hold wildcards.
    is_wildcard: bool,
    pattern: Pattern,
}

impl Pattern {
    pub fn compile(source: &Value) -> Pattern {
        Pattern::compile_under(source, ["", ""])
    }

    /// `parents` are the two keys above `source`.
    fn compile_under(source: &Value, parents: [&str; 2]) -> Pattern {
        match source {
            Value::Map(map) => {
                let mut members: Vec<Member> =
                    map.iter().map(|(key, item)| Member::compile(key, item, parents)).collect();
                // Local anchors come first. Then come members that hold anchors, backwards, and then the plain ones.
                let (local, rest): (Vec<_>, Vec<_>) = members.drain(..).partition(Member::is_local_anchor);
                let (holding, plain): (Vec<_>, Vec<_>) = rest.into_iter().partition(Member::holds_anchor);
                Pattern::Map(local.into_iter().chain(holding.into_iter().rev()).chain(plain).collect())
            }
            Value::List(items) => match items.first() {
                None | Some(Value::List(_)) => Pattern::Positional(items.iter().map(Pattern::compile).collect()),
                Some(first) => Pattern::Each(Pattern::compile(first).into()),
            },
            scalar => Pattern::Scalar(Scalar::compile(scalar)),
        }
    }

    fn holds_anchor(&self) -> bool {
        match self {
            Pattern::Scalar(_) => false,
            Pattern::Each(pattern) => pattern.holds_anchor(),
            Pattern::Positional(patterns) => patterns.iter().any(Pattern::holds_anchor),
            Pattern::Map(members) => members.iter().any(Member::holds_anchor),
        }
    }
}

impl Member {
    fn compile(written: &str, source: &Value, parents: [&str; 2]) -> Member {
        let (anchor, key) = match Anchor::split(written) {
            (Some(Anchor::AddIfAbsent), _) => (None, written),
            split => split,
        };
        let pattern = match (anchor, source) {
            (Some(Anchor::Existence), Value::List(items)) => {
                Pattern::Positional(items.iter().map(Pattern::compile).collect())
            }
            _ => Pattern::compile_under(source, [parents[1], key]),
        };
        let is_wildcard = matches!(parents, ["metadata", "labels" | "annotations"]) && wildcard::is_pattern(key);
        Member { anchor, key: key.into(), is_wildcard, pattern }
    }

    fn is_local_anchor(&self) -> bool {
        self.anchor.is_some_and(|anchor| anchor != Anchor::Global)
    }

    fn holds_anchor(&self) -> bool {
        self.anchor.is_some() || self.pattern.holds_anchor()
    }
}
