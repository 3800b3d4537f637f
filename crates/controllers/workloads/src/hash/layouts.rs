//! The Go types that a pod template reaches, as `cargo xtask generate` has listed them.

use std::sync::OnceLock;

use foldhash::HashMap;
use wherry_release::Version;

const TABLE: &str = include_str!("../../generated/layouts.txt");

pub(super) type Layouts = HashMap<&'static str, Layout>;

pub(super) enum Layout {
    Struct(Vec<Field>),
    /// A name for another type.
    Named(&'static str),
}

pub(super) struct Field {
    pub name: &'static str,
    pub type_: &'static str,
    /// None for a struct that JSON inlines.
    pub json: Option<&'static str>,
}

pub(super) fn of(version: Version) -> &'static Layouts {
    static EACH: [OnceLock<Layouts>; Version::ALL.len()] = [const { OnceLock::new() }; Version::ALL.len()];
    EACH[version as usize].get_or_init(|| read(&version.minor().to_string()))
}

fn read(minor: &str) -> Layouts {
    let mut layouts = Layouts::default();
    let mut open_type = None;
    for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
        let fact = |key: &str| line.split('\t').find_map(|fact| fact.strip_prefix(key)?.strip_prefix('='));
        let is_in_release = fact("releases").is_none_or(|releases| releases.split(',').any(|it| it == minor));
        let name = line.trim_start().split('\t').next().unwrap_or_default();
        if !line.starts_with(' ') {
            open_type = is_in_release.then_some(name);
            if is_in_release {
                layouts.insert(name, fact("is").map_or(Layout::Struct(Vec::new()), Layout::Named));
            }
        } else if is_in_release && let Some(Layout::Struct(fields)) = open_type.and_then(|it| layouts.get_mut(it)) {
            fields.push(Field { name, type_: fact("type").unwrap_or_default(), json: fact("json") });
        }
    }
    layouts
}
