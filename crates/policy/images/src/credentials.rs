//! Finds the login for a registry in pull secrets.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wherry_object::Value;
use wherry_policy_engine::{ImageReference, LookupError, Query};

use crate::{Caller, Checked, Failure, Settings, parse_json, unbase64};

impl Caller<'_> {
    /// Null if there is no such Secret.
    pub async fn secret(self, namespace: &str, name: &str) -> Checked<Value> {
        match self.cluster.answer(&Query::core_object("secrets", namespace, name), "").await {
            Ok(secret) => Ok(secret),
            Err(LookupError::NotFound(_) | LookupError::Unavailable) => Ok(Value::Null),
            Err(cause) => Err(Failure::Unreachable(format!("cannot read the Secret {namespace}/{name}: {cause}"))),
        }
    }
}

#[derive(Clone, Default)]
pub struct Login {
    /// The value of a Basic `Authorization` header, without the scheme.
    pub basic: Option<String>,
    /// A refresh token for the registry's token service.
    pub identity_token: Option<String>,
    /// A bearer token for the registry itself.
    pub registry_token: Option<String>,
}

impl Login {
    pub fn to_value(&self) -> Value {
        Value::from_iter([&self.basic, &self.identity_token, &self.registry_token].map(|it| it.as_deref()))
    }
}

pub async fn find(
    image: &ImageReference,
    credentials: &Value,
    settings: &Settings,
    caller: Caller<'_>,
) -> Checked<Option<Login>> {
    let home = if caller.namespace.is_empty() { &settings.secrets_namespace } else { caller.namespace };
    let own = credentials["secrets"].items().iter().map(|name| (home, name.text()));
    let shared = settings.pull_secrets.iter().map(|name| (settings.secrets_namespace.as_str(), name.as_str()));
    for (namespace, name) in own.chain(shared).collect::<Vec<_>>() {
        let data = &caller.secret(namespace, name).await?["data"];
        let Some(encoded) = data.get(".dockerconfigjson").or(data.get(".dockercfg")) else { continue };
        let config = unbase64(encoded).and_then(|bytes| parse_json(&bytes));
        let config = config.map_err(|_| format!("the Secret {namespace}/{name} holds no Docker configuration"))?;
        if let Some(login) = login_in(&config, image) {
            return Ok(Some(login));
        }
    }
    Ok(login_in(&settings.docker_config, image))
}

/// Of several entries that cover the image, the longest counts.
fn login_in(config: &Value, image: &ImageReference) -> Option<Login> {
    let entries = config.get("auths").unwrap_or(config).entries();
    let (_, entry) = entries.iter().filter(|(place, _)| covers(place, image)).max_by_key(|(place, _)| place.len())?;
    let pair = || Some(BASE64_STANDARD.encode(format!("{}:{}", entry["username"].as_str()?, entry["password"].text())));
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty()).map(String::from);
    let login = Login {
        basic: text("auth").or_else(pair),
        identity_token: text("identitytoken"),
        registry_token: text("registrytoken"),
    };
    (login.basic.is_some() || login.identity_token.is_some() || login.registry_token.is_some()).then_some(login)
}

/// `place` is a host, perhaps with a scheme, `*` for a label, and the start of a path.
fn covers(place: &str, image: &ImageReference) -> bool {
    let place = place.split_once("://").map_or(place, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    let host = if matches!(host, "docker.io" | "registry-1.docker.io") { "index.docker.io" } else { host };
    let wanted = host.split('.');
    let found = image.registry.split('.');
    wanted.clone().count() == found.clone().count()
        && wanted.zip(found).all(|(wanted, found)| wanted == "*" || wanted == found)
        && (matches!(path, "" | "v1" | "v2") || format!("{}/", image.path).starts_with(&format!("{path}/")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let covers = |place, image| super::covers(place, &crate::parse_reference(image).unwrap());
        assert!(covers("https://index.docker.io/v1/", "nginx"));
        assert!(covers("*.example.com/team", "eu.example.com/team/web"));
        assert!(!covers("example.com/team", "example.com/teammate/web"));
        assert!(!covers("example.com", "example.com.example.org/web"));
        assert!(!covers("example.com", "example.com:5000/web"));
    }
}
