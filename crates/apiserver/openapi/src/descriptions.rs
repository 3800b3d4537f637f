//! The text that describes Kubernetes' own types and fields, by definition name. `NOTICE` credits it.

use std::io::Read;
use std::sync::LazyLock;

use flate2::bufread::GzDecoder;
use wherry_release::Version;

/// Sorted records of definition, field, first release and text, each part ended by a NUL.
static PACKED: &[u8] = include_bytes!("../../../base/schema/generated/descriptions.gz");

static TEXT: LazyLock<String> = LazyLock::new(|| {
    let mut text = String::new();
    // The generator wrote it, and the test below reads it.
    let _ = GzDecoder::new(PACKED).read_to_string(&mut text);
    text.shrink_to_fit();
    text
});

static RECORDS: LazyLock<Vec<[&str; 4]>> = LazyLock::new(|| {
    let mut parts = TEXT.split('\0');
    std::iter::from_fn(|| Some([parts.next()?, parts.next()?, parts.next()?, parts.next()?])).collect()
});

/// The description of a type such as `io.k8s.api.core.v1.Pod`, or `""`.
pub(crate) fn describe_type(version: Version, definition_name: &str) -> &'static str {
    describe_field(version, definition_name, "")
}

/// The description of a type's field, by its name in JSON, or `""`.
pub fn describe_field(version: Version, definition_name: &str, json_field: &str) -> &'static str {
    let wanted = (definition_name, json_field);
    let first = RECORDS.partition_point(|&[definition, field, ..]| (definition, field) < wanted);
    let mut wordings = RECORDS[first..].iter().take_while(|[definition, field, ..]| (*definition, *field) == wanted);
    // A column may describe a field of a version that the release does not have yet.
    let earliest = wordings.next();
    let reached = wordings.filter(|[_, _, since, _]| since.parse().is_ok_and(|since: u32| since <= version.minor()));
    reached.last().or(earliest).map_or("", |[.., text]| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_fields_are_described() {
        const STRATEGY: &str = "io.k8s.api.apps.v1.DeploymentStrategy";
        assert!(describe_type(Version::DEFAULT, STRATEGY).starts_with("DeploymentStrategy "));
        assert!(describe_field(Version::DEFAULT, STRATEGY, "type").contains("\"Recreate\""));
        assert!(!describe_field(Version::DEFAULT, STRATEGY, "type").contains("Possible enum values"));
        assert!(describe_field(Version::DEFAULT, STRATEGY, "rollingUpdate").starts_with("Rolling "));
        assert!(
            describe_field(Version::DEFAULT, "io.k8s.api.scheduling.v1.PriorityClass", "description")
                .starts_with("description ")
        );
        assert!(
            describe_type(Version::DEFAULT, "io.k8s.kube-aggregator.pkg.apis.apiregistration.v1.APIService")
                .starts_with("APIService ")
        );
        assert_eq!(describe_field(Version::DEFAULT, STRATEGY, "unknown"), "");
    }
}
