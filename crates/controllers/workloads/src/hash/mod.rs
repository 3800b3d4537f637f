//! The hashes in the names and labels of ReplicaSets and ControllerRevisions.
//!
//! kube-controller-manager hashes a dump of a template's Go value, with the name and type of every field, set or not.
//! So the hash differs between releases. `dump` writes that text from a generated table of those types.

mod dump;
mod layouts;
mod quantity;

use wherry_object::{Value, json};
use wherry_release::Version;
use wherry_views::View;
use wherry_views::core_v1::PodTemplateSpec;

const FNV_OFFSET: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// For Deployments and DaemonSets.
pub(crate) fn of_template(template: PodTemplateSpec<'_>, collisions: Option<i64>, version: Version) -> String {
    let mut bytes = dump::pod_template(template.raw(), version).into_bytes();
    if let Some(collisions) = collisions {
        bytes.extend(u64::from(collisions as u32).to_le_bytes());
    }
    spell(bytes.into_iter().fold(FNV_OFFSET, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME)))
}

/// For StatefulSets.
pub(crate) fn of_patch(patch: &Value, collisions: i64) -> String {
    let bytes = json::to_vec(patch).into_iter().chain(collisions.to_string().into_bytes());
    spell(bytes.fold(FNV_OFFSET, |hash, byte| hash.wrapping_mul(FNV_PRIME) ^ u32::from(byte)))
}

/// Each decimal digit becomes a character with which no word can form.
fn spell(hash: u32) -> String {
    hash.to_string().bytes().map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')])).collect()
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    /// What each release's own hashing gave. The recorded workload scripts cover 1.34.
    #[test]
    fn a_template_has_the_hash_of_its_release() {
        let container = value!({"name": "main", "image": "web:1", "resources": {"limits": {"cpu": "500m"}}});
        let volume = value!({"name": "a", "projected": {"sources": [{"podCertificate": {"signerName": "b"}}]}});
        let spec = value!({"containers": [container], "volumes": [volume]});
        let template = value!({"metadata": {"labels": {"app": "web"}}, "spec": spec});
        let hashes = [Version::V1_35, Version::V1_36].map(|it| of_template(PodTemplateSpec::of(&template), None, it));
        assert_eq!(hashes, ["6c49896986", "669c6dff75"]);
    }
}
