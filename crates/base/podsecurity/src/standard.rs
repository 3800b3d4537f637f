use std::fmt::{self, Display};
use std::str::FromStr;

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

/// The Kubernetes release whose edition of the standards applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    Latest,
    /// The `x` of `v1.x`.
    Minor(u32),
}

/// Displays as `baseline:v1.30`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        }
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Level, Self::Err> {
        let known = [Level::Privileged, Level::Baseline, Level::Restricted].into_iter();
        known.into_iter().find(|level| level.as_str() == text).ok_or("must be one of privileged, baseline, restricted")
    }
}

impl Version {
    /// As a server of this minor version reads it: it knows no later rules.
    pub fn at_most(self, minor: u32) -> Version {
        if self.is_at_least(minor) { Version::Minor(minor) } else { self }
    }

    pub(crate) fn is_at_least(self, minor: u32) -> bool {
        !matches!(self, Version::Minor(own) if own < minor)
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Version, Self::Err> {
        let minor = text.strip_prefix("v1.").and_then(|digits| digits.parse().ok());
        let version = minor.map_or(Version::Latest, Version::Minor);
        // This also refuses a sign and leading zeros.
        if version.to_string() == text { Ok(version) } else { Err(r#"must be "latest" or "v1.x""#) }
    }
}

impl Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Version::Latest => out.write_str("latest"),
            Version::Minor(minor) => write!(out, "v1.{minor}"),
        }
    }
}

impl Display for Standard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.level.as_str(), self.version)
    }
}
