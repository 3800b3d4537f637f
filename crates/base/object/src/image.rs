//! References to container images. Knows nothing of registries or policies.

use std::fmt;

use crate::{Str, Value, format_str};

const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidImage(&'static str);

/// `registry/path:tag@digest`. Parts that were not written are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageReference {
    pub registry: Str,
    pub path: Str,
    pub tag: Str,
    pub digest: Str,
}

impl ImageReference {
    pub fn parse(text: &str) -> Result<ImageReference, InvalidImage> {
        const MALFORMED: InvalidImage = InvalidImage("invalid reference format");
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let (registry, rest) = name.split_once('/').filter(|(first, _)| names_host(first)).unwrap_or(("", name));
        let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, tag)| (path, Some(tag)));
        if !path.split('/').all(is_path_component) {
            let is_only_case = path.to_ascii_lowercase().split('/').all(is_path_component);
            return Err(if is_only_case { InvalidImage("repository name must be lowercase") } else { MALFORMED });
        }
        if !(registry.is_empty() || is_host(registry)) || !tag.is_none_or(is_tag) {
            return Err(MALFORMED);
        }
        if path.len() > MAX_NAME_BYTES {
            return Err(InvalidImage("repository name must not be more than 255 characters"));
        }
        digest.map(check_digest).transpose()?;
        let [registry, path, tag, digest] = [registry, path, tag.unwrap_or(""), digest.unwrap_or("")].map(Str::from);
        Ok(ImageReference { registry, path, tag, digest })
    }

    /// With `registry` if none was written, and the tag `latest` if there is neither tag nor digest.
    #[must_use]
    pub fn completed(mut self, registry: &str) -> ImageReference {
        if self.registry.is_empty() {
            self.registry = registry.into();
        }
        if self.tag.is_empty() && self.digest.is_empty() {
            self.tag = Str::new_static("latest");
        }
        self
    }

    /// As a registry client names it: Docker Hub is `index.docker.io`, and its plain names are under `library`.
    #[must_use]
    pub fn canonical(self) -> ImageReference {
        let mut image = self.completed("docker.io");
        if matches!(image.registry.as_str(), "docker.io" | "index.docker.io") {
            image.registry = Str::new_static("index.docker.io");
            if !image.path.contains('/') {
                image.path = format_str!("library/{}", image.path);
            }
        }
        image
    }

    /// The digest, or else the tag.
    pub fn identifier(&self) -> &Str {
        if self.digest.is_empty() { &self.tag } else { &self.digest }
    }

    /// `registry/path`
    pub fn repository(&self) -> Str {
        if self.registry.is_empty() { self.path.clone() } else { format_str!("{}/{}", self.registry, self.path) }
    }

    /// An entry of the `images` variable.
    pub fn to_value(&self) -> Value {
        let fields = [
            ("digest", self.digest.clone()),
            ("name", self.path.rsplit('/').next().unwrap_or_default().into()),
            ("path", self.path.clone()),
            ("reference", format_str!("{self}")),
            ("referenceWithTag", format_str!("{}:{}", self.repository(), self.tag)),
            ("registry", self.registry.clone()),
            ("tag", self.tag.clone()),
        ];
        Value::Map(fields.into_iter().filter(|(_, text)| !text.is_empty()).collect())
    }
}

/// The repository with the digest, or else with the tag.
impl fmt::Display for ImageReference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.digest.is_empty() { ':' } else { '@' };
        write!(out, "{}{separator}{}", self.repository(), self.identifier())
    }
}

fn names_host(first: &str) -> bool {
    first == "localhost" || first.contains(['.', ':']) || first.contains(char::is_uppercase)
}

fn is_host(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => host.split('.').all(|label| {
            let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
        }),
    }
}

fn is_path_component(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}

fn is_tag(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
    (1..=128).contains(&text.len()) && !text.starts_with(['.', '-']) && text.bytes().all(is_allowed)
}

fn check_digest(text: &str) -> Result<(), InvalidImage> {
    let is_hex = |digits: &str| digits.len() >= 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let Some((algorithm, digits)) = text.split_once(':').filter(|(_, digits)| is_hex(digits)) else {
        return Err(InvalidImage("invalid reference format"));
    };
    match (algorithm, digits.len()) {
        _ if digits.contains(char::is_uppercase) => Err(InvalidImage("invalid checksum digest format")),
        ("sha256", 64) | ("sha384", 96) | ("sha512", 128) => Ok(()),
        ("sha256" | "sha384" | "sha512", _) => Err(InvalidImage("invalid checksum digest length")),
        _ => Err(InvalidImage("unsupported digest algorithm")),
    }
}
