//! The parameters that operations take.

use wherry_object::{Value, value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter {
    pub name: &'static str,
    /// `path` or `query`.
    pub place: &'static str,
    pub json_type: &'static str,
    pub description: &'static str,
}

impl Parameter {
    /// All but its type, which the dialects put in different places.
    pub fn to_value(self) -> Value {
        let mut written =
            value!({"name": self.name, "in": self.place, "description": Value::literal(self.description)});
        if self.place == "path" {
            written.set("required", true);
        }
        written
    }
}

pub(super) type Parameters = &'static [Parameter];

const fn query(json_type: &'static str, name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, place: "query", json_type, description }
}

const fn text(name: &'static str, description: &'static str) -> Parameter {
    query("string", name, description)
}

const fn flag(name: &'static str, description: &'static str) -> Parameter {
    query("boolean", name, description)
}

const fn number(name: &'static str, description: &'static str) -> Parameter {
    query("integer", name, description)
}

const fn segment(name: &'static str, description: &'static str) -> Parameter {
    Parameter { place: "path", ..text(name, description) }
}

pub(super) const SEGMENTS: Parameters = &[
    segment("name", "The object's name."),
    segment("namespace", "The namespace to act in."),
    segment("path", "The path to ask the target for."),
];

pub(super) const PRETTY: Parameters = &[text("pretty", "`true` indents the answer.")];

pub(super) const GET: Parameters = &[text("resourceVersion", "The answer is no older than this version.")];

pub(super) const SELECT: Parameters = &[
    text("continue", "The token from the previous page. The other parameters must not change between pages."),
    text("fieldSelector", "Only objects whose fields match."),
    text("labelSelector", "Only objects whose labels match."),
    number("limit", "The most objects on one page. If more remain, the list's metadata holds a `continue` token."),
    text("resourceVersion", "The version to read at, or to watch from."),
    text("resourceVersionMatch", "How `resourceVersion` binds: `Exact` or `NotOlderThan`."),
    flag("sendInitialEvents", "Starts a watch with an event for each present object, and then a bookmark."),
    number("timeoutSeconds", "Ends the call after this long."),
];

pub(super) const WATCH: Parameters = &[
    flag("allowWatchBookmarks", "Lets a watch send BOOKMARK events, which only advance the resource version."),
    flag("watch", "Streams changes instead of listing."),
];

const DRY_RUN: Parameter = text("dryRun", "`All` runs every step, but stores nothing.");

pub(super) const WRITE: Parameters = &[
    DRY_RUN,
    text("fieldManager", "The name under which the written fields are owned. An apply requires it."),
    text(
        "fieldValidation",
        "What to do about unknown and repeated fields: `Ignore`, `Warn` (the default) or `Strict`.",
    ),
];

pub(super) const FORCE: Parameters = &[flag("force", "Lets an apply take fields that other managers own.")];

pub(super) const DELETE: Parameters = &[
    DRY_RUN,
    number("gracePeriodSeconds", "How long the object has to shut down. 0 deletes it at once."),
    flag("ignoreStoreReadErrorWithClusterBreakingPotential", "Asks to delete a stored object that cannot be read."),
    flag("orphanDependents", "Deprecated: use `propagationPolicy`."),
    text("propagationPolicy", "What becomes of dependents: `Orphan`, `Background` or `Foreground`."),
];

const CONTAINER: Parameter = text("container", "Which container. Needed if the Pod has more than one.");

pub(super) const LOG: Parameters = &[
    CONTAINER,
    flag("follow", "Keeps streaming new lines."),
    flag("insecureSkipTLSVerifyBackend", "Does not check the kubelet's certificate."),
    number("limitBytes", "Stops after this many bytes."),
    flag("previous", "Reads the log of the container's previous run."),
    number("sinceSeconds", "Only lines that are at most this old."),
    text("stream", "Which stream: `All`, `Stdout` or `Stderr`."),
    number("tailLines", "Only this many of the last lines."),
    flag("timestamps", "Starts each line with its time."),
];

pub(super) const STREAMS: Parameters = &[
    CONTAINER,
    flag("stderr", "Connects standard error."),
    flag("stdin", "Connects standard input."),
    flag("stdout", "Connects standard output."),
    flag("tty", "Uses a terminal."),
];

pub(super) const COMMAND: Parameters = &[text("command", "The program and its arguments, one parameter each.")];
pub(super) const PORTS: Parameters = &[number("ports", "The ports to forward. Needed over WebSockets.")];
pub(super) const PROXY: Parameters = &[text("path", "The path to ask the target for.")];
