//! The `Impersonate-*` headers, each of which needs a permission of its own.

use http::HeaderMap;
use wherry_auth::{Attributes, User};
use wherry_object::{Status, Str};

use crate::Server;

const AUTHENTICATION: &str = "authentication.k8s.io";

impl Server {
    /// The other user as whom `requester` acts, if any.
    pub(crate) async fn impersonate(&self, headers: &HeaderMap, requester: &User) -> Result<Option<User>, Status> {
        if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
            return Ok(None);
        }
        let user = requested_user(headers);
        if user.name.is_empty() {
            if user.groups.is_empty() && user.uid.is_empty() && user.extra.is_empty() {
                return Ok(None);
            }
            return Err(Status::bad_request("requested groups, a UID or extra fields without impersonating a user"));
        }
        let ask = |group, resource, name| Attributes {
            name,
            ..Attributes::for_resource(requester, "impersonate", group, resource)
        };
        let account = user.service_account();
        let mut needed = vec![match account {
            Some((namespace, name)) => Attributes { namespace, ..ask("", "serviceaccounts", name) },
            None => ask("", "users", &user.name),
        }];
        needed.extend(user.groups.iter().map(|group| ask("", "groups", group)));
        for (key, values) in &user.extra {
            needed.extend(values.iter().map(|value| Attributes {
                subresource: key,
                version: "v1",
                ..ask(AUTHENTICATION, "userextras", value)
            }));
        }
        needed.extend(
            (!user.uid.is_empty()).then(|| Attributes { version: "v1", ..ask(AUTHENTICATION, "uids", &user.uid) }),
        );
        for attributes in &needed {
            self.registry().authorize(attributes).await?;
        }
        Ok(Some(user.impersonated()))
    }
}

fn requested_user(headers: &HeaderMap) -> User {
    let all = |name: &str| {
        Vec::from_iter(headers.get_all(name).iter().map(|value| Str::new(String::from_utf8_lossy(value.as_bytes()))))
    };
    let first = |name| all(name).into_iter().next().unwrap_or_default();
    User {
        name: first("impersonate-user"),
        uid: first("impersonate-uid"),
        groups: all("impersonate-group"),
        extra: wherry_auth::extra_from_headers(headers, "impersonate-extra-"),
    }
}
