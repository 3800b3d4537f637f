//! The `urlPath` of an API call.

use wherry_object::{Str, format_str};

/// A collection, an object or a subresource. The parts that it lacks are empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ApiPath {
    pub api_version: Str,
    pub namespace: Str,
    /// The plural.
    pub resource: Str,
    pub name: Str,
    pub subresource: Str,
    query: Str,
}

impl ApiPath {
    /// None also for a path that a server could read differently after decoding or cleaning it.
    pub fn parse(text: &str) -> Option<ApiPath> {
        let text = text.split('#').next()?;
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let mut segments = Vec::new();
        for segment in path.split('/').filter(|segment| !segment.is_empty()) {
            let segment = percent_encoding::percent_decode_str(segment).decode_utf8().ok()?;
            if matches!(&*segment, "." | "..") || segment.contains(['/', '%']) {
                return None;
            }
            segments.push(segment);
        }
        let segments = Vec::from_iter(segments.iter().map(|segment| &**segment));
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => (Str::from(*version), rest),
            ["apis", group, version, rest @ ..] => (format_str!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !matches!(rest, [] | ["status" | "finalize"]) => (*namespace, rest),
            _ => ("", rest),
        };
        let (resource, name, subresource) = match *rest {
            [resource] => (resource, "", ""),
            [resource, name] => (resource, name, ""),
            [resource, name, subresource] => (resource, name, subresource),
            _ => return None,
        };
        Some(ApiPath {
            api_version,
            namespace: namespace.into(),
            resource: resource.into(),
            name: name.into(),
            subresource: subresource.into(),
            query: query.into(),
        })
    }

    /// Empty if the query string lacks it.
    pub fn parameter(&self, name: &str) -> String {
        let found = form_urlencoded::parse(self.query.as_bytes()).find(|(key, _)| key == name);
        found.map(|(_, value)| value.into_owned()).unwrap_or_default()
    }

    /// The namespace that all of the answer belongs to. A Namespace belongs to itself.
    pub(crate) fn scope(&self) -> Option<&str> {
        let is_namespace = self.api_version == "v1" && self.resource == "namespaces" && self.namespace.is_empty();
        Some(if is_namespace { self.name.as_str() } else { &self.namespace }).filter(|scope| !scope.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::ApiPath;

    #[test]
    fn a_path_is_read_as_a_server_reads_it() {
        for (text, parts) in [
            ("/api/v1/pods", ["v1", "", "pods", "", ""]),
            ("/api/v1/namespaces/a", ["v1", "", "namespaces", "a", ""]),
            ("/api/v1/namespaces/a/status", ["v1", "", "namespaces", "a", "status"]),
            ("api/v1//namespaces/a/pods/?limit=1", ["v1", "a", "pods", "", ""]),
            ("/apis/apps/v1/namespaces/a/deployments/b/scale", ["apps/v1", "a", "deployments", "b", "scale"]),
            ("/apis/x.test/v1/roles/a%3Ab#c", ["x.test/v1", "", "roles", "a:b", ""]),
        ] {
            let it = ApiPath::parse(text).unwrap();
            assert_eq!([it.api_version, it.namespace, it.resource, it.name, it.subresource], parts, "{text}");
        }
    }

    #[test]
    fn a_parameter_is_decoded() {
        let path = ApiPath::parse("/api/v1/pods?limit=1&labelSelector=a%3Db+").unwrap();
        assert_eq!([path.parameter("labelSelector"), path.parameter("watch")], ["a=b ", ""]);
    }

    #[test]
    fn a_path_names_its_namespace_only_in_the_proper_place() {
        let scope = |text| ApiPath::parse(text).and_then(|path| path.scope().map(String::from));
        assert_eq!(scope("/api/v1/namespaces/a/pods?limit=1").unwrap(), "a");
        assert_eq!(scope("/api/v1/namespaces/a").unwrap(), "a");
        for text in [
            "/api/v1/namespaces",
            "/api/v1/secrets?x=/namespaces/a/",
            "/api/v1/namespaces/a/../secrets",
            "/api/v1/namespaces/a/%2E%2E/secrets",
            "/api/v1/namespaces/a/pods%2F..%2F..",
            "/api/v1/nodes/n/proxy/namespaces/a",
        ] {
            assert_eq!(scope(text), None, "{text}");
        }
    }
}
