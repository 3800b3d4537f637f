//! The API version in which kube-apiserver writes a kind: one that the release before it can read.

use wherry_object::Value;
use wherry_release::Version;
use wherry_schema::builtin::{self, BuiltinKind};

/// `None` for what is no built-in kind.
pub fn written_as(version: Version, object: &Value) -> Option<&'static BuiltinKind> {
    let (api_version, kind) = (object.api_version(), object.kind());
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let earlier = wherry_registry::earlier_encoding_version(version, group, kind);
    let earlier = earlier.and_then(|earlier| builtin::of(version).kind(&format!("{group}/{earlier}"), kind));
    earlier.or_else(|| builtin::of(version).kind(api_version, kind)).or_else(|| builtin::any().kind(api_version, kind))
}
