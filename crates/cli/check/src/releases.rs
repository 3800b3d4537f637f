//! What a manifest takes from a later release of Kubernetes than the one that it is checked against.

use wherry_object::Value;
use wherry_release::Version;
use wherry_schema::{GatedFields, Numbers, builtin, normalize};

fn later_than(version: Version) -> impl Iterator<Item = Version> {
    Version::ALL.into_iter().filter(move |later| *later > version)
}

/// The first release that knows the field at `path`, which `version` does not.
pub fn arrival(version: Version, object: &Value, path: &str) -> Option<Version> {
    later_than(version).find(|later| {
        let kind = builtin::of(*later).kind(object.api_version(), object.kind());
        let unknown = kind.and_then(|kind| normalize(kind.schema, &mut object.clone(), Numbers::Lenient).ok());
        unknown.is_some_and(|unknown| unknown.iter().all(|field| field != path))
    })
}

/// The fields that the server would drop without a word, each with a warning.
pub fn dropped(gated: &GatedFields, version: Version, object: &Value) -> Vec<(String, String)> {
    let describe = |(gate, field): (wherry_release::Gate, String)| {
        let arrival = later_than(version).find(|later| gate.default_in(*later) && !gate.default_in(version));
        let outlook = arrival.map(|later| format!("; it arrives in {later}")).unwrap_or_default();
        let message = format!("Kubernetes {version} drops {field}, since the feature gate {gate} is off{outlook}");
        (field, message)
    };
    gated.used_by(object).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use wherry_object::value;
    use wherry_release::Release;

    use super::*;

    #[test]
    fn a_later_field_names_its_release_and_a_misspelt_one_none() {
        let spec = value!({"serviceAccountTokenInSecrets": true, "colour": 1});
        let driver = value!({"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "spec": spec});
        assert_eq!(arrival(Version::V1_34, &driver, "spec.serviceAccountTokenInSecrets"), Some(Version::V1_35));
        assert_eq!(arrival(Version::V1_34, &driver, "spec.colour"), None);
    }

    #[test]
    fn a_gated_field_is_named_while_it_is_dropped() {
        let pod = value!({"apiVersion": "v1", "kind": "Pod", "spec": {"volumes": [{"name": "a", "image": {"reference": "b"}}]}});
        let dropped_by = |version| {
            let schema = builtin::of(version).kind("v1", "Pod").unwrap().schema;
            dropped(&GatedFields::of(schema, Release::new(version)), version, &pod)
        };
        assert_eq!(
            dropped_by(Version::V1_34)[0].1,
            "Kubernetes 1.34 drops spec.volumes[0].image, since the feature gate ImageVolume is off; it arrives in 1.35"
        );
        assert_eq!(dropped_by(Version::V1_35), []);
    }
}
