//! YAML, read and written as `sigs.k8s.io/yaml` does it: version 1.1, by way of JSON's data model.

mod read;
mod scalar;
mod write;

pub use read::{parse, parse_all, strict_message};
pub use write::to_string;

/// Why a text is no YAML, or has no JSON form. The first three quote the text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum YamlError {
    #[error("yaml: unknown anchor '{0}' referenced")]
    UnknownAnchor(String),
    #[error("yaml: cannot decode !!{found} `{text}` as a !!{tag}")]
    WrongTag { found: &'static str, text: String, tag: String },
    #[error("yaml: invalid map key: {0}")]
    InvalidKey(String),
    #[error("unsupported map key of type: null")]
    NullKey,
    #[error("json: unsupported value: {0}")]
    NotFinite(String),
    #[error("yaml: line {line}: {problem}")]
    AtLine { line: usize, problem: String },
    #[error("yaml: {0}")]
    Other(String),
}

impl YamlError {
    fn new(problem: impl std::fmt::Display) -> YamlError {
        YamlError::Other(problem.to_string())
    }
}
