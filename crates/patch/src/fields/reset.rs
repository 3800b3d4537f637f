use wherry_object::Str;

use super::element::field_key;
use super::set::FieldSet;

const ANY_ITEM: &str = "*";

/// The fields that an endpoint resets, and so lets no manager own: `status` on the main resource, for one.
#[derive(Clone, Debug, Default)]
pub struct ResetFields {
    paths: Paths,
    keeps_only_these: bool,
}

impl ResetFields {
    pub const fn none() -> ResetFields {
        ResetFields { paths: Paths { ends_here: false, steps: Vec::new() }, keeps_only_these: false }
    }

    /// Nobody may own these fields, or anything in them.
    pub fn exclude(paths: &[&[&str]]) -> ResetFields {
        ResetFields { paths: Paths::new(paths), keeps_only_these: false }
    }

    /// Only these fields may be owned, with what is in them and what leads to them. `*` stands for any list item.
    pub fn only(paths: &[&[&str]]) -> ResetFields {
        ResetFields { paths: Paths::new(paths), keeps_only_these: true }
    }

    pub(crate) fn filter(&self, set: FieldSet) -> FieldSet {
        self.paths.filter(set, self.keeps_only_these)
    }
}

#[derive(Clone, Debug, Default)]
struct Paths {
    ends_here: bool,
    steps: Vec<(Str, Paths)>,
}

impl Paths {
    fn new(paths: &[&[&str]]) -> Paths {
        let mut root = Paths::default();
        for path in paths {
            path.iter().fold(&mut root, |paths, name| paths.step(name)).ends_here = true;
        }
        root
    }

    fn step(&mut self, name: &str) -> &mut Paths {
        let key = if name == ANY_ITEM { name.into() } else { field_key(&name.into()) };
        let at = self.steps.iter().position(|(step, _)| *step == key).unwrap_or_else(|| {
            self.steps.push((key, Paths::default()));
            self.steps.len() - 1
        });
        &mut self.steps[at].1
    }

    fn filter(&self, set: FieldSet, keeps_matches: bool) -> FieldSet {
        if self.ends_here {
            return if keeps_matches { set } else { FieldSet::EMPTY };
        }
        if self.steps.is_empty() && !keeps_matches {
            return set;
        }
        set.map_children(set.has_self(), |key, child| {
            match self.steps.iter().find(|(step, _)| step == key || step == ANY_ITEM) {
                Some((_, below)) => below.filter(child, keeps_matches),
                None if keeps_matches => FieldSet::EMPTY,
                None => child,
            }
        })
    }
}
