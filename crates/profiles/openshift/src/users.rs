//! Users, groups and OAuth clients. They are records only: nobody logs in through them.

use async_trait::async_trait;
use wherry_object::{FieldErrors, FieldPath, Value, gofmt, names, value};
use wherry_registry::table::Column;
use wherry_registry::{Call, Facade, NameRule, row};

use crate::kinds::{Native, column};
use crate::{find, is_true, texts};

fn name_faults(name: &str, _is_prefix: bool) -> Vec<String> {
    let mut faults = names::path_segment_name(name);
    faults.extend((name.contains(':') && !name.starts_with("b64:")).then(|| r#"may not contain ":""#.into()));
    faults.extend((name == "~").then(|| r#"may not equal "~""#.into()));
    faults
}

pub(crate) static USERS: Native = Native {
    traits: Native::traits(NameRule::Custom(name_faults)),
    columns: &[
        Column::NAME,
        column("UID", "The user's UID"),
        column("Full Name", "The user's name"),
        column("Identities", "Where the user logs in"),
    ],
    row: |user, _| {
        row![user.name(), user.uid(), user["fullName"].text(), gofmt::join(texts(&user["identities"]), ", ")]
    },
    validate: |errs, user, _| {
        if !user["groups"].is_zero() {
            errs.invalid(("groups", &user["groups"]), "is deprecated and cannot be set");
        }
    },
};

pub(crate) static GROUPS: Native = Native {
    traits: Native::traits(NameRule::Custom(name_faults)),
    columns: &[Column::NAME, column("Users", "The members")],
    row: |group, _| row![group.name(), gofmt::join(texts(&group["users"]), ", ")],
    validate: |errs, group, _| {
        for (index, _) in texts(&group["users"]).enumerate().filter(|(_, name)| name.is_empty()) {
            errs.invalid((FieldPath::new("user").index(index), ""), "may not be empty");
        }
    },
};

pub(crate) static CLIENTS: Native = Native {
    traits: Native::traits(NameRule::PathSegment),
    columns: &[
        Column::NAME,
        column("Secret", "The client's secret"),
        column("WWW-Challenge", "Whether the client wants challenges rather than redirects"),
        column("Token-Max-Age", "How long its tokens last"),
        column("Redirect URIs", "Where users may be sent back to"),
    ],
    row: |client, _| {
        let age = client["accessTokenMaxAgeSeconds"].as_int().map_or("default".into(), |seconds| format!("{seconds}s"));
        let challenges = is_true(&client["respondWithChallenges"]).to_string();
        row![client.name(), client["secret"].text(), challenges, age, gofmt::join(texts(&client["redirectURIs"]), ",")]
    },
    validate: validate_client,
};

fn validate_client(errs: &mut FieldErrors, client: &Value, _: &Value) {
    for (index, uri) in texts(&client["redirectURIs"]).enumerate().filter(|(_, uri)| uri.contains('#')) {
        errs.invalid((FieldPath::new("redirectURIs").index(index), uri), "may not contain a fragment");
    }
    if let Some(seconds @ 1..300) = client["accessTokenInactivityTimeoutSeconds"].as_int() {
        errs.invalid(
            ("accessTokenInactivityTimeoutSeconds", seconds),
            "The minimum valid timeout value is 300 seconds",
        );
    }
}

/// Answers `users/~`.
pub(crate) struct Caller;

#[async_trait]
impl Facade for Caller {
    async fn get(&self, call: &Call<'_>) -> Option<Value> {
        (call.name == "~").then(|| {
            let mut user = find(&call.registry.store, "users.user.openshift.io", &call.user.name);
            if user.is_null() {
                user = value!({"metadata": {"name": &call.user.name}});
            }
            call.kind().label(&mut user);
            user.set("groups", Value::from_iter(&call.user.groups));
            user
        })
    }
}
