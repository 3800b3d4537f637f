use std::fmt;
use std::str::FromStr;

/// A minor release of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    V1_34,
    V1_35,
    V1_36,
    V1_37,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("wherry serves Kubernetes 1.34, 1.35, 1.36 and 1.37")]
pub struct UnknownVersion;

impl Version {
    pub const ALL: [Version; 4] = [Version::V1_34, Version::V1_35, Version::V1_36, Version::V1_37];
    /// The newest that was compared with a real server.
    pub const DEFAULT: Version = Version::V1_36;
    pub const NEWEST: Version = Version::V1_37;

    pub const fn minor(self) -> u32 {
        34 + self as u32
    }

    /// The patch release that wherry follows. Clients and charts choose features by it.
    pub const fn git_version(self) -> &'static str {
        match self {
            Version::V1_34 => "v1.34.3",
            Version::V1_35 => "v1.35.6",
            Version::V1_36 => "v1.36.3",
            Version::V1_37 => "v1.37.2",
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor())
    }
}

/// `1.35`, with or without a `v` before it and any patch release after it, such as `.2` or `.x`.
impl FromStr for Version {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Version, UnknownVersion> {
        let rest = text.trim().trim_start_matches('v').strip_prefix("1.").ok_or(UnknownVersion)?;
        let minor = rest.split('.').next().and_then(|minor| minor.parse().ok());
        Version::ALL.into_iter().find(|version| Some(version.minor()) == minor).ok_or(UnknownVersion)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_as_tools_write_it() {
        for text in ["1.35", "v1.35", "1.35.2", "1.35.x", " v1.35.0-eks-1 "] {
            assert_eq!(text.parse(), Ok(Version::V1_35), "{text}");
        }
        for text in ["", "35", "1.33", "1.350", "2.35", "latest"] {
            assert_eq!(text.parse::<Version>(), Err(UnknownVersion), "{text}");
        }
    }
}
