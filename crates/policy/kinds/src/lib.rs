//! The kinds of Kyverno 1.19: their names, versions, columns and schemas. Knows nothing of what they do.
//!
//! Invariant: a schema stays text until its kind is first used.

mod cel;
mod classic;
mod reports;

pub use reports::OPEN_REPORTS;
use wherry_structural::{Bundled, Outline};

const OUTLINE: Outline = Outline(&[
    include_str!("../outlines/shared.txt"),
    include_str!("../outlines/classic.txt"),
    include_str!("../outlines/supporting.txt"),
    include_str!("../outlines/cel.txt"),
]);

const fn in_category(group: &'static str) -> Bundled {
    Bundled { categories: &["kyverno"], ..Bundled::of(group, OUTLINE) }
}

pub fn kinds() -> impl Iterator<Item = &'static Bundled> {
    classic::KINDS.iter().chain(cel::KINDS).chain(reports::KINDS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_schema_expands() {
        for kind in super::kinds().chain(super::OPEN_REPORTS) {
            for version in kind.versions {
                let schema = kind.schema(version).unwrap_or_else(|error| panic!("{}: {error}", kind.kind));
                assert!(schema["properties"].entries().len() > 3, "{}", kind.kind);
            }
        }
    }
}
