//! Users, groups and OAuth clients. They are records only: nobody logs in through them.

use async_trait::async_trait;
use wherry_object::{FieldErrors, FieldPath, Value, gofmt, names, value};
use wherry_registry::table::Column;
use wherry_registry::{Call, Facade, NameRule, row};
use wherry_views::{Edit, View};

use crate::api::{Group, OAuthClient, User, UserMut};
use crate::find;
use crate::kinds::{Native, column};

fn name_faults(name: &str, _is_prefix: bool) -> Vec<String> {
    let mut faults = names::path_segment_name(name);
    if name.contains(':') && !name.starts_with("b64:") {
        faults.push(r#"may not contain ":""#.into());
    }
    if name == "~" {
        faults.push(r#"may not equal "~""#.into());
    }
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
    row: |object, _| {
        let user = User::of(object);
        row![object.name(), object.uid(), user.full_name().get(), gofmt::join(user.identities().texts(), ", ")]
    },
    validate: |errs, user, _| {
        let groups = User::of(user).groups();
        if !groups.is_zero() {
            errs.invalid(groups, "is deprecated and cannot be set");
        }
    },
};

pub(crate) static GROUPS: Native = Native {
    traits: Native::traits(NameRule::Custom(name_faults)),
    columns: &[Column::NAME, column("Users", "The members")],
    row: |group, _| row![group.name(), gofmt::join(Group::of(group).users().texts(), ", ")],
    validate: |errs, group, _| {
        for (index, _) in Group::of(group).users().texts().enumerate().filter(|(_, name)| name.is_empty()) {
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
    row: |object, _| {
        let client = OAuthClient::of(object);
        let challenges = client.respond_with_challenges().get().to_string();
        let age = client.access_token_max_age_seconds().opt().map_or("default".into(), |seconds| format!("{seconds}s"));
        row![object.name(), client.secret().get(), challenges, age, gofmt::join(client.redirect_uris().texts(), ",")]
    },
    validate: validate_client,
};

fn validate_client(errs: &mut FieldErrors, client: &Value, _: &Value) {
    let client = OAuthClient::of(client);
    for uri in client.redirect_uris().iter().filter(|uri| uri.get().contains('#')) {
        errs.invalid(uri, "may not contain a fragment");
    }
    let timeout = client.access_token_inactivity_timeout_seconds();
    if (1..300).contains(&timeout.get()) {
        errs.invalid(timeout, "The minimum valid timeout value is 300 seconds");
    }
}

/// Answers `users/~`.
pub(crate) struct Caller;

#[async_trait]
impl Facade for Caller {
    async fn get(&self, call: &Call<'_>) -> Option<Value> {
        if call.name != "~" {
            return None;
        }
        let mut user = find(&call.registry.store, "users.user.openshift.io", &call.user.name);
        if user.is_null() {
            user = value!({"metadata": {"name": &call.user.name}});
        }
        call.kind().label(&mut user);
        UserMut::of(&mut user).groups().set(Value::from_iter(&call.user.groups));
        Some(user)
    }
}
