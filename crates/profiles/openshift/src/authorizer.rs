//! The Scope authorizer, and what OpenShift puts around RBAC.

use async_trait::async_trait;
use wherry_auth::rbac::{Rbac, Rule};
use wherry_auth::{Attributes, Authorize, Decision};
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Str, format_str, value};

pub(crate) const SCOPES: &str = "scopes.authorization.openshift.io";
const DISCOVERY: [&str; 6] = ["/version", "/api", "/apis", "/oapi", "/openapi", "/.well-known"];
/// Whoever can use these can leave their scope.
const ESCALATING: [(&str, &str); 9] = [
    ("", "secrets"),
    ("image.openshift.io", "imagestreams/secrets"),
    ("oauth.openshift.io", "oauthauthorizetokens"),
    ("oauth.openshift.io", "oauthaccesstokens"),
    ("network.openshift.io", "service/externalips"),
    ("authorization.openshift.io", "roles"),
    ("authorization.openshift.io", "rolebindings"),
    ("authorization.openshift.io", "clusterroles"),
    ("authorization.openshift.io", "clusterrolebindings"),
];

fn within_project<'a>(request: &Attributes<'a>) -> Option<Attributes<'a>> {
    let is_project =
        request.group == "project.openshift.io" && request.resource == "projects" && !request.name.is_empty();
    is_project.then_some(Attributes { namespace: request.name, ..*request })
}

/// Lets a binding inside a project grant `get`, `update` and `delete` on the project itself.
pub struct ProjectRoles;

#[async_trait]
impl Authorize for ProjectRoles {
    async fn authorize(&self, request: &Attributes<'_>, rbac: &Rbac) -> Decision {
        within_project(request).map_or(Decision::allow_if(false), |request| rbac.authorize(&request))
    }
}

/// A browser can be led to a proxy path, so someone who is not authenticated needs a grant of `unsafeproxy` for one.
pub struct BrowserSafe;

#[async_trait]
impl Authorize for BrowserSafe {
    async fn authorize(&self, request: &Attributes<'_>, rbac: &Rbac) -> Decision {
        let is_proxy = request.is_resource && [request.verb, request.subresource].contains(&"proxy");
        if !is_proxy || request.user.groups.iter().any(|group| group == "system:authenticated") {
            return Decision::allow_if(false);
        }
        let rename = |word| if word == "proxy" { "unsafeproxy" } else { word };
        match rbac.authorize(&Attributes {
            verb: rename(request.verb),
            subresource: rename(request.subresource),
            ..*request
        }) {
            Decision::NoOpinion(_) => Decision::Deny(Str::from("proxy changed to unsafeproxy").into()),
            decided => decided,
        }
    }
}

/// Holds a user who has scopes to them, whatever else they may do. It never allows.
pub struct Scope;

fn is_escalating(rule: &Rule, request: &Attributes<'_>) -> bool {
    let path = format!("{}/{}", request.resource, request.subresource);
    let escalating = ESCALATING.iter().find(|(_, resource)| *resource == path.trim_end_matches('/'));
    // A rule loses the resource for all its groups. OpenShift's own were once in the core group, where they count too.
    [&rule.verbs, &rule.resources, &rule.api_groups].iter().any(|list| list.iter().any(|it| it == "*"))
        || escalating.is_some_and(|(group, _)| rule.api_groups.iter().any(|it| it == group || it.is_empty()))
}

fn covers(scope: &str, request: &Attributes<'_>, rbac: &Rbac) -> Result<bool, String> {
    let is = |verbs: &[&str], group: &str, resource: &str| {
        request.is_resource
            && verbs.contains(&request.verb)
            && (request.group, request.resource, request.subresource) == (group, resource, "")
    };
    let lists_projects = is(&["list", "watch"], "project.openshift.io", "projects");
    Ok(match scope {
        "user:full" => true,
        "user:info" => is(&["get"], "user.openshift.io", "users") && request.name == "~",
        "user:check-access" => {
            is(&["create"], "authorization.k8s.io", "selfsubjectaccessreviews")
                || is(&["create"], "authorization.openshift.io", "selfsubjectrulesreviews")
        }
        "user:list-scoped-projects" => lists_projects,
        "user:list-projects" => lists_projects || is(&["get"], "", "namespaces"),
        _ => {
            let text =
                scope.strip_prefix("role:").ok_or_else(|| format!("no scope evaluator found for {}", Quoted(scope)))?;
            let (text, may_escalate) = text.strip_suffix(":!").map_or((text, false), |text| (text, true));
            let parts = text.rsplit_once(':').filter(|(role, namespace)| !role.is_empty() && !namespace.is_empty());
            let (role, namespace) = parts.ok_or_else(|| format!("bad format for scope {scope}"))?;
            let rules = rbac.rules_of(&value!({"kind": "ClusterRole", "name": role}), "").unwrap_or_default();
            ["*", request.namespace].contains(&namespace)
                && rules.iter().any(|rule| rule.allows(request) && (may_escalate || !is_escalating(rule, request)))
        }
    })
}

impl Scope {
    /// Why the user's scopes forbid the request, if they do.
    pub(crate) fn objection(request: &Attributes<'_>, rbac: &Rbac) -> Option<Str> {
        let scopes = request.user.extra.get(SCOPES).filter(|scopes| !scopes.is_empty())?;
        let is_under =
            |root: &&str| request.path.strip_prefix(*root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        if !request.is_resource && request.verb == "get" && (request.path == "/" || DISCOVERY.iter().any(is_under)) {
            return None;
        }
        let request = within_project(request).unwrap_or(*request);
        let mut errors = Vec::new();
        for scope in scopes {
            match covers(scope, &request, rbac) {
                Ok(true) => return None,
                Ok(false) => {}
                Err(error) => errors.push(error),
            }
        }
        let lead = if errors.is_empty() { "" } else { ", additionally the following non-fatal errors were reported: " };
        Some(format_str!("scopes {} prevent this action{lead}{}", gofmt::slice(scopes), gofmt::aggregate(errors)))
    }
}

#[async_trait]
impl Authorize for Scope {
    async fn authorize(&self, request: &Attributes<'_>, rbac: &Rbac) -> Decision {
        Scope::objection(request, rbac).map_or(Decision::allow_if(false), |reason| Decision::Deny(reason.into()))
    }
}
