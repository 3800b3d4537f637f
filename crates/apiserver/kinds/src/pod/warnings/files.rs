//! Files of one volume that would land on each other.

use std::fmt::{self, Display};

use wherry_object::Value;
use wherry_object::gofmt::Quoted;
use wherry_registry::Call;
use wherry_views::View;
use wherry_views::core_v1::{Volume, VolumeProjection};

/// Each file is compared with all before it, so only this many are looked at.
const MAX_FILES: usize = 256;
const MAX_WARNINGS: usize = 32;

#[derive(Clone, Copy)]
struct Origin<'a>(&'static str, Option<&'a str>);

#[derive(Clone, Copy)]
struct File<'a> {
    path: &'a str,
    /// Present in a projected volume, whose files come from several places.
    origin: Option<Origin<'a>>,
}

impl Display for Origin<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)?;
        self.1.map_or(Ok(()), |name| write!(out, " {}", Quoted(name)))
    }
}

impl Display for File<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(self.path).fmt(out)?;
        self.origin.map_or(Ok(()), |origin| write!(out, " ({origin})"))
    }
}

pub(super) fn warn_about_overlaps(call: &Call<'_>, volume: Volume<'_>) {
    let name = volume.name().get();
    let listed = |items| paths_of(items).map(|path| File { path, origin: None });
    if let Some(source) = volume.config_map().if_set() {
        compare(call, name, Origin("ConfigMap", Some(source.name().get())), listed(source.items().raw()));
    } else if let Some(source) = volume.secret().if_set() {
        compare(call, name, Origin("Secret", Some(source.secret_name().get())), listed(source.items().raw()));
    } else if let Some(source) = volume.downward_api().if_set() {
        compare(call, name, Origin("DownwardAPI", None), listed(source.items().raw()));
    } else if let Some(projected) = volume.projected().if_set() {
        if projected.sources().iter().any(|source| source.raw().entries().is_empty()) {
            call.warn(format!("volume {} (Projected) has no sources provided", Quoted(name)));
        }
        compare(call, name, Origin("Projected", None), projected.sources().iter().flat_map(projected_files));
    }
}

fn paths_of(items: &Value) -> impl Iterator<Item = &str> + Clone {
    items.items().iter().map(|item| item["path"].text())
}

fn projected_files(source: VolumeProjection<'_>) -> impl Iterator<Item = File<'_>> + Clone {
    let (origin, items) = if let Some(map) = source.config_map().if_set() {
        (Origin("ConfigMap", Some(map.name().get())), map.items().raw())
    } else if let Some(secret) = source.secret().if_set() {
        (Origin("Secret", Some(secret.name().get())), secret.items().raw())
    } else if let Some(downward) = source.downward_api().if_set() {
        (Origin("DownwardAPI", None), downward.items().raw())
    } else {
        (Origin("ServiceAccountToken", None), Value::null())
    };
    paths_of(items)
        .chain(source.service_account_token().path().opt())
        .map(move |path| File { path, origin: Some(origin) })
}

fn compare<'a>(call: &Call<'_>, volume: &str, origin: Origin<'_>, files: impl Iterator<Item = File<'a>> + Clone) {
    let files = files.take(MAX_FILES).map(|file| File { path: file.path.trim_end_matches('/'), ..file });
    let is_within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let pairs = files
        .clone()
        .enumerate()
        .skip(1)
        .flat_map(|(position, file)| files.clone().take(position).map(move |earlier| (file, earlier)));
    let overlaps =
        pairs.filter(|(file, earlier)| is_within(file.path, earlier.path) || is_within(earlier.path, file.path));
    for (file, earlier) in overlaps.take(MAX_WARNINGS) {
        call.warn(format!("volume {} ({origin}): overlapping paths: {file} with {earlier}", Quoted(volume)));
    }
}
