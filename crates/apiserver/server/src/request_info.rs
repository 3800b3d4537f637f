//! What a URL and a method ask for, before anything is known about the resources that exist.

use http::Method;
use wherry_auth::{Attributes, User};
use wherry_object::selector::FieldSelector;
use wherry_object::{Str, names};
use wherry_registry::options::Query;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct RequestInfo<'a> {
    pub path: &'a str,
    pub verb: &'static str,
    pub group: &'a str,
    pub version: &'a str,
    /// Empty if the path names no resource.
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub subresource: &'a str,
    /// What follows the subresource, as in a proxy's path.
    pub rest: &'a str,
    /// The one name that a list or watch selects, which RBAC's `resourceNames` may allow.
    pub selected_name: Str,
}

fn next_segment<'a>(path: &mut &'a str) -> &'a str {
    let (segment, rest) = path.split_once(['/']).unwrap_or((path, ""));
    *path = rest;
    segment
}

impl<'a> RequestInfo<'a> {
    pub fn new(method: &Method, path: &'a str, query: &Query<'_>) -> RequestInfo<'a> {
        let mut info = RequestInfo { path, verb: method_verb(method), ..RequestInfo::default() };
        let mut rest = path.trim_matches('/');
        info.group = match next_segment(&mut rest) {
            "api" => "",
            "apis" if !rest.starts_with('/') => next_segment(&mut rest),
            _ => return info,
        };
        info.version = next_segment(&mut rest);
        if rest.is_empty() {
            return info;
        }
        let is_watch_path = rest.strip_prefix("watch/").inspect(|after| rest = after).is_some();
        if let Some(mut after) = rest.strip_prefix("namespaces/") {
            info.namespace = next_segment(&mut after);
            if !matches!(after.split('/').next(), Some("" | "status" | "finalize")) {
                rest = after;
            }
        }
        (info.resource, info.name, info.subresource) =
            (next_segment(&mut rest), next_segment(&mut rest), next_segment(&mut rest));
        info.rest = rest;
        info.verb = match info.verb {
            "get" | "head" if is_watch_path => "watch",
            _ if is_watch_path => "",
            "get" | "head" if !info.name.is_empty() => "get",
            "get" | "head" if query.flag("watch") == Some(true) => "watch",
            "get" | "head" => "list",
            "post" => "create",
            "put" => "update",
            "delete" if info.name.is_empty() => "deletecollection",
            verb @ ("patch" | "delete") => verb,
            _ => "",
        };
        if matches!(info.verb, "list" | "watch")
            && let Ok(selector) = FieldSelector::parse(query.text("fieldSelector"))
            && let Some(name) = selector.exact_value("metadata.name")
            && names::path_segment_name(name).is_empty()
        {
            info.selected_name = name.into();
        }
        info
    }

    pub fn is_resource(&self) -> bool {
        !self.resource.is_empty()
    }

    pub fn attributes(&'a self, user: &'a User, query: &'a Query<'_>) -> Attributes<'a> {
        if !self.is_resource() {
            return Attributes::for_path(user, self.verb, self.path);
        }
        let selector =
            |name| if matches!(self.verb, "list" | "watch" | "deletecollection") { query.text(name) } else { "" };
        Attributes {
            version: self.version,
            subresource: self.subresource,
            namespace: self.namespace,
            name: if self.name.is_empty() { &self.selected_name } else { self.name },
            path: self.path,
            label_selector: selector("labelSelector"),
            field_selector: selector("fieldSelector"),
            ..Attributes::for_resource(user, self.verb, self.group, self.resource)
        }
    }
}

fn method_verb(method: &Method) -> &'static str {
    let verbs = ["get", "post", "put", "patch", "delete", "head", "options"];
    verbs.into_iter().find(|verb| verb.eq_ignore_ascii_case(method.as_str())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_split_as_upstream_splits_them() {
        for (method, path, expected) in [
            (Method::GET, "/apis/apps/v1", "get|apps||||"),
            (Method::GET, "/api/v1/namespaces/a", "get||namespaces|a|a|"),
            (Method::PUT, "/api/v1/namespaces/a/finalize", "update||namespaces|a|a|finalize"),
            (Method::DELETE, "/api/v1/namespaces/a/pods/", "deletecollection||pods|a||"),
            (Method::GET, "/api/v1/watch/namespaces/a/pods/b", "watch||pods|a|b|"),
            (Method::PATCH, "/apis/apps/v1/namespaces/a/deployments/b/scale", "patch|apps|deployments|a|b|scale"),
        ] {
            let info = RequestInfo::new(&method, path, &Query::default());
            assert_eq!(
                [info.verb, info.group, info.resource, info.namespace, info.name, info.subresource].join("|"),
                expected
            );
        }
    }
}
