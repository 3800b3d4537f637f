//! `--encryption-provider-config`.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use wherry_config::{Document, Period, Problem};
use wherry_transport::grpc::Endpoint;

use crate::Rule;
use crate::ciphers::Cipher;
use crate::kms::Plugin;
use crate::provider::Provider;

const USUAL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct EncryptionConfiguration {
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    resources: Vec<String>,
    providers: Vec<Choice>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Choice {
    aesgcm: Option<Keys>,
    aescbc: Option<Keys>,
    secretbox: Option<Keys>,
    identity: Option<Identity>,
    kms: Option<Kms>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Keys {
    keys: Vec<NamedKey>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NamedKey {
    name: String,
    secret: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Kms {
    api_version: String,
    name: String,
    endpoint: String,
    timeout: Option<Period>,
    cachesize: Option<i64>,
}

impl Document for EncryptionConfiguration {
    const KIND: &'static str = "EncryptionConfiguration";
    const API_VERSIONS: &'static [&'static str] = &["apiserver.config.k8s.io/v1"];
}

/// Builds each item of a list that must not be empty. A problem gets the item's place in front.
fn each<T, U>(field: &str, items: &[T], build: impl Fn(&T) -> Result<U, Problem>) -> Result<Vec<U>, Problem> {
    if items.is_empty() {
        return Err(Problem::at(field, "at least one is required"));
    }
    let placed = |index, Problem(rest)| {
        Problem(format!("{field}[{index}]{}{rest}", if rest.starts_with(':') { "" } else { "." }))
    };
    items.iter().enumerate().map(|(index, item)| build(item).map_err(|problem| placed(index, problem))).collect()
}

impl EncryptionConfiguration {
    pub(crate) fn build(&self) -> Result<Vec<Rule>, Problem> {
        each("resources", &self.resources, |entry| {
            let resources = each("resources", &entry.resources, |name| resource(name))?;
            Ok(Rule {
                resources,
                providers: each("providers", &entry.providers, Choice::build)?.into_iter().flatten().collect(),
            })
        })
    }
}

fn resource(name: &str) -> Result<String, Problem> {
    let (resource, group) = name.split_once('.').unwrap_or((name, ""));
    let cause = match (resource, group) {
        _ if name != name.to_lowercase() => "must be in lower case",
        ("*", "") if name == "*" => "must be '*.' for the core group, or '*.*' for all",
        (_, "*") if resource != "*" => "only '*.*' may have '*' as its group",
        (_, "events.k8s.io") => "is stored as 'events'",
        ("", _) => "must name a resource",
        _ => return Ok(name.into()),
    };
    Err(Problem::at("", cause))
}

impl Choice {
    fn build(&self) -> Result<Vec<Provider>, Problem> {
        match (&self.aesgcm, &self.aescbc, &self.secretbox, &self.identity, &self.kms) {
            (Some(keys), None, None, None, None) => keys.build("aesgcm", Cipher::gcm),
            (None, Some(keys), None, None, None) => keys.build("aescbc", Cipher::cbc),
            (None, None, Some(keys), None, None) => keys.build("secretbox", Cipher::secretbox),
            (None, None, None, Some(_), None) => Ok(vec![Provider::Identity]),
            (None, None, None, None, Some(kms)) => Ok(vec![kms.build()?]),
            _ => Err(Problem::at("", "must have exactly one of aesgcm, aescbc, secretbox, identity and kms")),
        }
    }
}

impl Keys {
    fn build(
        &self,
        provider: &str,
        cipher: fn(&[u8]) -> Result<Cipher, &'static str>,
    ) -> Result<Vec<Provider>, Problem> {
        each(&format!("{provider}.keys"), &self.keys, |key| {
            if key.name.is_empty() {
                return Err(Problem::at("name", "is required"));
            }
            let secret = BASE64_STANDARD.decode(key.secret.trim()).map_err(|_| "must be in base64");
            let cipher = secret.and_then(|secret| cipher(&secret)).map_err(|cause| Problem::at("secret", cause))?;
            Ok(Provider::Local { prefix: format!("k8s:enc:{provider}:v1:{}:", key.name), cipher })
        })
    }
}

impl Kms {
    fn build(&self) -> Result<Provider, Problem> {
        let (field, cause) = match Endpoint::parse(&self.endpoint) {
            _ if self.api_version != "v2" => ("apiVersion", "must be v2; KMS v1 is not supported"),
            _ if self.name.is_empty() || self.name.contains(':') => ("name", "is required, and must not contain ':'"),
            _ if self.cachesize.is_some() => ("cachesize", "is not supported in v2"),
            Ok(endpoint @ Endpoint::Unix(_)) => {
                let plugin =
                    Plugin::new(&self.name, endpoint, self.timeout.map_or(USUAL_TIMEOUT, |Period(timeout)| timeout));
                plugin.follow_key().map_err(|cause| Problem::at("kms", cause))?;
                return Ok(Provider::Kms {
                    prefix: format!("k8s:enc:kms:v2:{}:", self.name),
                    plugin: Box::new(plugin),
                });
            }
            _ => ("endpoint", "must be unix:///PATH"),
        };
        Err(Problem::at(format!("kms.{field}"), cause))
    }
}
