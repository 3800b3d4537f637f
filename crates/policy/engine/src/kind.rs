use wherry_object::Str;

use crate::{Gvk, wildcard};

/// An entry of `kinds`, such as `Pod`, `apps/v1/Deployment` or `Pod/exec`. Each part may hold wildcards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindSelector {
    pub group: Str,
    pub version: Str,
    pub kind: Str,
    pub subresource: Str,
}

impl KindSelector {
    /// Text with more than four parts gives a selector that matches nothing.
    pub fn parse(text: &str) -> KindSelector {
        let (front, last) = text.rsplit_once('/').map_or((None, text), |(front, last)| (Some(front), last));
        let parts: Vec<&str> = front.into_iter().flat_map(|front| front.split('/')).chain(last.split('.')).collect();
        let [group, version, kind, subresource] = match parts[..] {
            [kind] => ["*", "*", kind, ""],
            ["*", subresource] if !subresource.contains(char::is_uppercase) => ["*", "*", "*", subresource],
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, subresource] => ["*", "*", kind, subresource],
            [version, kind, subresource] if is_version(version) => ["*", version, kind, subresource],
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, subresource] => [group, version, kind, subresource],
            _ => [""; 4],
        }
        .map(Str::from);
        KindSelector { group, version, kind, subresource }
    }

    /// From separate fields. `kind` may carry a subresource, and an empty `api_version` is any.
    pub fn of(api_version: &str, kind: &str) -> KindSelector {
        let (kind, subresource) = kind.split_once(['/', '.']).unwrap_or((kind, ""));
        let (group, version) = match api_version {
            "" | "*" => ("*", "*"),
            _ => api_version.split_once('/').unwrap_or((if api_version == "v1" { "" } else { "*" }, api_version)),
        };
        let [group, version, kind, subresource] = [group, version, kind, subresource].map(Str::from);
        KindSelector { group, version, kind, subresource }
    }

    pub fn matches(&self, kind: &Gvk, subresource: &str) -> bool {
        self.matches_kind(kind) && wildcard::matches(&self.subresource, subresource)
    }

    /// As a rule's `match` has it, where `Pod` also covers the ephemeral containers of pods.
    pub fn covers(&self, kind: &Gvk, subresource: &str) -> bool {
        let is_part_of_pod = || subresource == "ephemeralcontainers" && kind.kind == "Pod" && kind.group.is_empty();
        self.matches_kind(kind) && (wildcard::matches(&self.subresource, subresource) || is_part_of_pod())
    }

    pub fn matches_kind(&self, kind: &Gvk) -> bool {
        let fits = |pattern: &Str, text: &Str| pattern == text || wildcard::matches(pattern, text);
        fits(&self.kind, &kind.kind) && fits(&self.group, &kind.group) && fits(&self.version, &kind.version)
    }
}

fn is_version(text: &str) -> bool {
    match text.as_bytes() {
        b"*" | [b'v', b'0'..=b'9'] => true,
        [b'v', b'0'..=b'9', stage @ .., b'0'..=b'9'] => matches!(stage, b"alpha" | b"beta"),
        _ => false,
    }
}
