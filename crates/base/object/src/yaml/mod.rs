//! YAML, read and written as `sigs.k8s.io/yaml` does it: version 1.1, by way of JSON's data model.

mod read;
mod scalar;
mod write;

pub use read::{parse, parse_all, strict_message};
pub use write::to_string;

/// Why a text is no YAML, or has no JSON form.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct YamlError(String);

impl YamlError {
    fn new(problem: impl std::fmt::Display) -> YamlError {
        YamlError(format!("yaml: {problem}"))
    }
}
