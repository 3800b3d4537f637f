use std::time::Duration;

use wherry_object::gofmt::Quoted;
use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_object::{FieldErrors, Status};
use wherry_store::Revision;

use super::{Query, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionMatch {
    Exact,
    NotOlderThan,
}

/// The options of a list, a watch or the deletion of a collection.
#[derive(Clone, Default)]
pub struct ListOptions {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    /// Absent for the latest state, 0 for any.
    pub revision: Option<Revision>,
    pub version_match: Option<VersionMatch>,
    pub limit: Option<usize>,
    pub continue_token: String,
    pub send_initial_events: Option<bool>,
    pub allow_bookmarks: bool,
    pub timeout: Option<Duration>,
}

impl ListOptions {
    pub fn parse(query: &Query<'_>, is_watch: bool) -> Result<ListOptions, Status> {
        let positive = |name| Ok::<_, Status>(query.int(name)?.filter(|number| *number > 0).map(i64::unsigned_abs));
        let mut options = ListOptions {
            labels: LabelSelector::parse(query.text("labelSelector")).map_err(Status::bad_request)?,
            fields: FieldSelector::parse(query.text("fieldSelector")).map_err(Status::bad_request)?,
            revision: None,
            version_match: match query.text("resourceVersionMatch") {
                "Exact" => Some(VersionMatch::Exact),
                "NotOlderThan" => Some(VersionMatch::NotOlderThan),
                _ => None,
            },
            limit: positive("limit")?.and_then(|limit| limit.try_into().ok()),
            continue_token: query.text("continue").into(),
            send_initial_events: query.flag("sendInitialEvents"),
            allow_bookmarks: query.flag("allowWatchBookmarks").unwrap_or(false),
            timeout: positive("timeoutSeconds")?.map(Duration::from_secs),
        };
        let mut errs = FieldErrors::new();
        if is_watch {
            options.validate_watch(&mut errs, query)
        } else {
            options.validate_list(&mut errs, query)
        }
        check("ListOptions", &errs)?;
        options.revision = ListOptions::parse_revision(query)?;
        Ok(options)
    }

    pub fn parse_revision(query: &Query<'_>) -> Result<Option<Revision>, Status> {
        match query.text("resourceVersion") {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(|_| {
                let text = Quoted(text);
                Status::bad_request(format_args!(
                    "invalid resource version: resourceVersion: Invalid value: {text}: strconv.ParseUint: parsing {text}: invalid syntax"
                ))
            }),
        }
    }

    fn validate_list(&self, errs: &mut FieldErrors, query: &Query<'_>) {
        let (field, matching) = ("resourceVersionMatch", query.text("resourceVersionMatch"));
        if !matching.is_empty() {
            if query.text("resourceVersion").is_empty() {
                errs.forbidden(field, "resourceVersionMatch is forbidden unless resourceVersion is provided");
            }
            if !self.continue_token.is_empty() {
                errs.forbidden(field, "resourceVersionMatch is forbidden when continue is provided");
            }
            if self.version_match.is_none() {
                errs.not_supported((field, matching), &["Exact", "NotOlderThan", ""]);
            }
            if matching == "Exact" && query.text("resourceVersion") == "0" {
                errs.forbidden(field, "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"");
            }
        }
        if self.send_initial_events.is_some() {
            errs.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list");
        }
    }

    fn validate_watch(&self, errs: &mut FieldErrors, query: &Query<'_>) {
        let (field, matching) = ("resourceVersionMatch", query.text("resourceVersionMatch"));
        if self.send_initial_events.is_some() && matching != "NotOlderThan" {
            errs.forbidden(field, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
        }
        if matching.is_empty() {
            return;
        }
        if self.send_initial_events.is_none() {
            errs.forbidden(field, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
        }
        if matching != "NotOlderThan" {
            errs.not_supported((field, matching), &["NotOlderThan"]);
        }
        if !self.continue_token.is_empty() {
            errs.forbidden(field, "resourceVersionMatch is forbidden when continue is provided");
        }
    }
}
