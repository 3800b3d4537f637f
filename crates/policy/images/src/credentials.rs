//! The logins for a registry, and what else comes from Secrets.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wherry_object::Value;
use wherry_policy_engine::{ImageQuery, ImageReference, LookupError, Query};

use crate::check::SecretReference;
use crate::{Caller, Checked, Failure, Provider, Settings, parse_json, unbase64};

/// How many of a pod's pull secrets are read.
const MAX_POD_SECRETS: usize = 32;

impl Caller<'_> {
    /// Null if there is no such Secret.
    async fn secret(self, SecretReference { namespace, name }: SecretReference<'_>) -> Checked<Value> {
        match self.cluster.answer(&Query::core_object("secrets", namespace, name), "").await {
            Ok(secret) => Ok(secret),
            Err(LookupError::NotFound(_) | LookupError::Unavailable) => Ok(Value::Null),
            Err(cause) => Err(Failure::Unreachable(format!("cannot read the Secret {namespace}/{name}: {cause}"))),
        }
    }

    fn check_reaches(self, what: &str, namespace: &str) -> Checked<()> {
        let own = self.namespace;
        if !own.is_empty() && own != namespace {
            return Err(format!("a policy in namespace {own} cannot read {what} from namespace {namespace}").into());
        }
        Ok(())
    }

    /// The PEM text in the Secret, if one is named.
    pub(crate) async fn public_key(self, secret: Option<SecretReference<'_>>) -> Checked<Option<String>> {
        let Some(secret @ SecretReference { namespace, name }) = secret else { return Ok(None) };
        self.check_reaches("a key", namespace)?;
        let found = self.secret(secret).await?;
        let encoded = found["data"].get("cosign.pub");
        let encoded = encoded.ok_or_else(|| format!("there is no cosign.pub in a Secret {namespace}/{name}"))?;
        Ok(Some(String::from_utf8_lossy(&unbase64(encoded)?).into()))
    }

    /// As the kubelet does, it passes over one that cannot be read.
    async fn pod_secret(self, secret: SecretReference<'_>) -> Option<Value> {
        self.check_reaches("a pull secret", secret.namespace).ok()?;
        match self.server {
            Some(server) => server.pod_secret(secret.namespace, secret.name).await,
            None => self.secret(secret).await.ok(),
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
    pub fn of_password(user: &str, password: &str) -> Login {
        Login { basic: Some(BASE64_STANDARD.encode(format!("{user}:{password}"))), ..Login::default() }
    }
}

/// Something to try when a registry asks for a login.
pub enum Credential {
    Login(Login),
    /// Is asked only then.
    Provider(Provider),
}

impl Credential {
    /// For the keys of caches.
    pub fn to_value(&self) -> Value {
        match self {
            Credential::Login(Login { basic, identity_token, registry_token }) => {
                Value::from_iter([basic, identity_token, registry_token].map(|it| it.as_deref()))
            }
            Credential::Provider(provider) => format!("{provider:?}").into(),
        }
    }
}

/// In the order in which they are tried: the policy's Secrets, the pod's, the flag's, and the providers.
pub async fn find(
    image: &ImageReference,
    query: &ImageQuery,
    settings: &Settings,
    caller: Caller<'_>,
) -> Checked<Vec<Credential>> {
    let ImageQuery { credentials, pod, .. } = query;
    let mut logins = Vec::new();
    let home = if caller.namespace.is_empty() { &settings.secrets_namespace } else { caller.namespace };
    for written in credentials["secrets"].items() {
        let secret = SecretReference::parse(written.text(), home);
        caller.check_reaches("a pull secret", secret.namespace)?;
        logins.extend(login_of(&caller.secret(secret).await?, image)?);
    }
    for entry in pod["imagePullSecrets"].items().iter().take(MAX_POD_SECRETS) {
        let secret = SecretReference { namespace: pod["namespace"].text(), name: entry["name"].text() };
        // A name is part of a URL, in which it must not lead elsewhere.
        let is_name = |text: &str| !text.is_empty() && !text.contains(['/', '%', '?']);
        if is_name(secret.namespace)
            && is_name(secret.name)
            && let Some(found) = caller.pod_secret(secret).await
        {
            logins.extend(login_of(&found, image).unwrap_or_default());
        }
    }
    for written in &settings.pull_secrets {
        let secret = SecretReference::parse(written, &settings.secrets_namespace);
        logins.extend(login_of(&caller.secret(secret).await?, image)?);
    }
    let mut found = Vec::from_iter(logins.into_iter().map(Credential::Login));
    let providers = providers(credentials, settings, caller)?;
    found.extend(providers.into_iter().filter(|it| it.serves(&image.registry)).map(Credential::Provider));
    Ok(found)
}

/// A server lends its own logins to no namespaced policy. On a user's machine, only the user chooses.
fn providers(credentials: &Value, settings: &Settings, caller: Caller<'_>) -> Checked<Vec<Provider>> {
    let mut providers = settings.providers.clone();
    if caller.server.is_none() {
        return Ok(providers);
    }
    if !caller.namespace.is_empty() {
        return Ok(Vec::new());
    }
    for name in credentials["providers"].items() {
        let provider = name.text().parse().map_err(|hint| format!("there is no provider {name}: {hint}"))?;
        if !providers.contains(&provider) {
            providers.push(provider);
        }
    }
    Ok(providers)
}

fn login_of(secret: &Value, image: &ImageReference) -> Checked<Option<Login>> {
    let data = &secret["data"];
    let Some(encoded) = data.get(".dockerconfigjson").or(data.get(".dockercfg")) else { return Ok(None) };
    let config = unbase64(encoded).and_then(|bytes| parse_json(&bytes));
    let config = config
        .map_err(|_| format!("the Secret {}/{} holds no Docker configuration", secret.namespace(), secret.name()))?;
    Ok(login_in(&config, image))
}

/// Of several entries that cover the image, the longest counts.
pub fn login_in(config: &Value, image: &ImageReference) -> Option<Login> {
    let entries = config.get("auths").unwrap_or(config).entries();
    let (_, entry) = entries.iter().filter(|(place, _)| covers(place, image)).max_by_key(|(place, _)| place.len())?;
    let pair = || Login::of_password(entry["username"].as_str()?, entry["password"].text()).basic;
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
    is_host(host, &image.registry)
        && (matches!(path, "" | "v1" | "v2") || format!("{}/", image.path).starts_with(&format!("{path}/")))
}

/// A `*` in `pattern` stands for one label.
pub fn is_host(pattern: &str, host: &str) -> bool {
    let wanted = pattern.split('.');
    let found = host.split('.');
    wanted.clone().count() == found.clone().count()
        && wanted.zip(found).all(|(wanted, found)| wanted == "*" || wanted == found)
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
