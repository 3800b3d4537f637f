//! Logins that the machine has: Docker's configuration, and credential helpers.
//!
//! Invariant: a program's name comes from this file or from Docker's configuration on this machine, never from a policy
//! or a Secret. A registry's name reaches it only on its standard input.

use std::path::PathBuf;
use std::process::Stdio;
use std::str::FromStr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Semaphore;
use wherry_object::{Value, json, value};
use wherry_policy_engine::ImageReference;

use crate::cache::Cache;
use crate::credentials::{Login, is_host, login_in};
use crate::key_of;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
const MAX_RUNNING: usize = 4;
/// Well below the life of the clouds' tokens.
const LOGIN_LIFETIME: Duration = Duration::from_secs(300);
/// The name under which Docker keeps the login for its Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Docker's `config.json`.
    Default,
    Amazon,
    Azure,
    Google,
    GitHub,
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Provider, Self::Err> {
        Ok(match name {
            "default" => Provider::Default,
            "amazon" => Provider::Amazon,
            "azure" => Provider::Azure,
            "google" => Provider::Google,
            "github" => Provider::GitHub,
            _ => return Err("use default, amazon, azure, google or github"),
        })
    }
}

impl Provider {
    /// A cloud's token goes only to that cloud's registries.
    pub(crate) fn serves(self, registry: &str) -> bool {
        let hosts: &[&str] = match self {
            Provider::Default => return true,
            Provider::Amazon => {
                &["*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr-fips.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn"]
            }
            Provider::Azure => &["*.azurecr.io", "*.azurecr.cn", "*.azurecr.us"],
            Provider::Google => &["gcr.io", "*.gcr.io", "*.pkg.dev"],
            Provider::GitHub => &["ghcr.io"],
        };
        hosts.iter().any(|pattern| is_host(pattern, registry))
    }
}

pub struct Helpers {
    logins: Cache,
    running: Semaphore,
}

impl Helpers {
    pub fn new() -> Helpers {
        Helpers { logins: Cache::new(256, LOGIN_LIFETIME), running: Semaphore::new(MAX_RUNNING) }
    }

    pub async fn login(&self, provider: Provider, image: &ImageReference) -> Result<Option<Login>, String> {
        let registry = image.registry.as_str();
        match provider {
            Provider::Amazon => self.ask("ecr-login", registry).await,
            Provider::Azure => self.ask("acr-env", registry).await,
            Provider::Google => self.ask("gcr", registry).await,
            Provider::GitHub => {
                let user = std::env::var("GITHUB_ACTOR").unwrap_or_else(|_| "unset".into());
                Ok(std::env::var("GITHUB_TOKEN").ok().map(|token| Login::of_password(&user, &token)))
            }
            Provider::Default => {
                let config = docker_config()?;
                let server = if registry == "index.docker.io" { DOCKER_HUB } else { registry };
                let helped = match config["credHelpers"][server].as_str().unwrap_or(config["credsStore"].text()) {
                    "" => None,
                    helper => self.ask(helper, server).await?,
                };
                Ok(helped.or_else(|| login_in(&config, image)))
            }
        }
    }

    async fn ask(&self, helper: &str, server: &str) -> Result<Option<Login>, String> {
        let key = key_of(&value!([helper, server]));
        let answer = match self.logins.get(&key) {
            Some((known, _)) => known,
            None => {
                let program = format!("docker-credential-{helper}");
                let _turn = self.running.acquire().await;
                let answer = tokio::time::timeout(TIMEOUT, run(&program, server)).await;
                let answer = answer.unwrap_or_else(|_| Err(format!("it took over {TIMEOUT:?}")));
                let answer = answer.map_err(|cause| format!("{program} failed: {cause}"))?;
                self.logins.put(key, &answer);
                answer
            }
        };
        Ok(answer["Secret"].as_str().map(|secret| match answer["Username"].text() {
            "<token>" => Login { identity_token: Some(secret.into()), ..Login::default() },
            user => Login::of_password(user, secret),
        }))
    }
}

/// Null if the helper has no login. No error quotes its output.
async fn run(program: &str, server: &str) -> Result<Value, String> {
    if program.contains(std::path::is_separator) {
        return Err("its name is a path".into());
    }
    let running = async {
        let mut command = Command::new(program);
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // A helper may answer without reading.
            _ = input.write_all(server.as_bytes()).await;
        }
        let mut output = Vec::new();
        if let Some(printed) = child.stdout.take() {
            printed.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
        }
        std::io::Result::Ok((child.wait().await?, output))
    };
    match running.await.map_err(|cause| cause.to_string())? {
        (status, output) if status.success() => json::parse(&output).map_err(|_| "its answer is not JSON".into()),
        (_, output) if output.starts_with(b"credentials not found") => Ok(Value::Null),
        (status, _) => Err(status.to_string()),
    }
}

/// Read at each use, since a mounted file changes. Null if there is none.
fn docker_config() -> Result<Value, String> {
    let folder =
        std::env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")).filter(|path| path.exists()) else {
        return Ok(Value::Null);
    };
    let contents = std::fs::read(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    json::parse(&contents).map_err(|_| format!("{} is not JSON", path.display()))
}

#[cfg(test)]
mod tests {
    use super::Provider;

    #[test]
    fn a_cloud_serves_only_its_own_registries() {
        assert!(Provider::Amazon.serves("123456789012.dkr.ecr.eu-west-1.amazonaws.com"));
        assert!(Provider::Google.serves("europe-docker.pkg.dev"));
        assert!(!Provider::Amazon.serves("1.dkr.ecr.x.s3.amazonaws.com"));
        assert!(!Provider::Google.serves("gcr.io.example.com"));
        assert!(!Provider::Azure.serves("notazurecr.io"));
        assert!(!Provider::GitHub.serves("ghcr.io:5000"));
    }
}
