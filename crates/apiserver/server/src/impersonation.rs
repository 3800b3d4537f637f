//! The `Impersonate-*` headers, each of which needs a permission of its own.

use http::HeaderMap;
use wherry_auth::user::MASTERS;
use wherry_auth::{Attributes, User};
use wherry_object::{Status, Str, names};
use wherry_release::Gate;

use crate::Server;

const AUTHENTICATION: &str = "authentication.k8s.io";

impl Server {
    /// The other user as whom the one who sent `request` acts, if any.
    pub(crate) async fn impersonate(
        &self,
        headers: &HeaderMap,
        request: &Attributes<'_>,
    ) -> Result<Option<User>, Status> {
        if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
            return Ok(None);
        }
        let mut user = requested_user(headers);
        if user.name.is_empty() {
            if user.groups.is_empty() && user.uid.is_empty() && user.extra.is_empty() {
                return Ok(None);
            }
            return Err(Status::bad_request("requested groups, a UID or extra fields without impersonating a user"));
        }
        // The older verb comes first: it is what most clusters grant, and it words the refusal.
        if let Err(refusal) = self.authorize_identity(request.user, &user, "impersonate", "").await {
            if !self.has(Gate::ConstrainedImpersonation) || !self.allows_constrained(request, &user).await {
                return Err(refusal);
            }
            if node_of(&user).is_some() {
                user.groups = vec![Str::new_static("system:nodes")];
            }
        }
        Ok(Some(user.impersonated()))
    }

    /// Whether the requester may make this one request as this sort of user.
    async fn allows_constrained(&self, request: &Attributes<'_>, user: &User) -> bool {
        let requester = request.user;
        for mode in modes(requester, user) {
            let (on_verb, verb) = (format!("impersonate-on:{mode}:{}", request.verb), format!("impersonate:{mode}"));
            if self.registry().authorize(&Attributes { verb: &on_verb, ..*request }).await.is_err() {
                continue;
            }
            let identity = match node_of(user) {
                Some(node) => {
                    let name = if mode == "associated-node" { "*" } else { node };
                    let nodes = Attributes::for_resource(requester, &verb, AUTHENTICATION, "nodes");
                    self.registry().authorize(&Attributes { name, version: "v1", ..nodes }).await
                }
                None => self.authorize_identity(requester, user, &verb, AUTHENTICATION).await,
            };
            if identity.is_ok() {
                return true;
            }
        }
        false
    }

    /// `group` is the API group of users, groups and service accounts under this verb.
    async fn authorize_identity(&self, requester: &User, user: &User, verb: &str, group: &str) -> Result<(), Status> {
        let ask =
            |group, resource, name| Attributes { name, ..Attributes::for_resource(requester, verb, group, resource) };
        let account = user.service_account();
        let mut needed = vec![match account {
            Some((namespace, name)) => Attributes { namespace, ..ask(group, "serviceaccounts", name) },
            None => ask(group, "users", &user.name),
        }];
        needed.extend(user.groups.iter().map(|name| ask(group, "groups", name)));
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
        Ok(())
    }
}

fn node_of(user: &User) -> Option<&str> {
    user.name.strip_prefix("system:node:").filter(|name| names::dns1123_subdomain(name).is_empty())
}

/// The constrained modes under which `user` may be asked for.
fn modes(requester: &User, user: &User) -> Vec<&'static str> {
    let is_name_only = user.groups.is_empty() && user.uid.is_empty() && user.extra.is_empty();
    let is_plain_extra =
        user.extra.iter().all(|(key, values)| key.contains('/') && values.iter().all(|it| !it.is_empty()));
    match (node_of(user), user.service_account()) {
        (Some(node), _) if is_name_only && requester.associated_node() == Some(node) => {
            vec!["associated-node", "arbitrary-node"]
        }
        (Some(_), _) if is_name_only => vec!["arbitrary-node"],
        (_, Some(_)) if is_name_only => vec!["serviceaccount"],
        (None, None) if is_plain_extra && user.groups.iter().all(|it| !it.is_empty() && it != MASTERS) => {
            vec!["user-info"]
        }
        _ => Vec::new(),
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
