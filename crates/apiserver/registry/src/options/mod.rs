//! The options of the verbs, read from a query string and checked.

mod delete;
mod list;
mod write;

use std::borrow::Cow;

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, GroupResource, Status};

pub use delete::DeleteOptions;
pub use list::{ListOptions, VersionMatch};
pub use write::{FieldValidation, WriteOptions};

/// The decoded parameters of a URL.
#[derive(Default)]
pub struct Query<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl Query<'_> {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Upstream takes anything but `0` and `false` for true, nothing at all included.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.all(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>, Status> {
        let refuse =
            |text| Status::bad_request(format_args!("strconv.ParseInt: parsing {}: invalid syntax", Quoted(text)));
        self.all(name).next().map(|text| text.parse().map_err(|_| refuse(text))).transpose()
    }
}

fn check(kind: &str, errs: &FieldErrors) -> Result<(), Status> {
    if errs.is_empty() { Ok(()) } else { Err(Status::invalid(&GroupResource::new("meta.k8s.io", kind), "", errs)) }
}

fn read_dry_run<'a>(errs: &mut FieldErrors, values: impl Iterator<Item = &'a str>) -> bool {
    let values = Vec::from_iter(values);
    if values.iter().any(|value| *value != "All") {
        errs.not_supported(("dryRun", values.clone()), &["All"]);
    }
    !values.is_empty()
}
