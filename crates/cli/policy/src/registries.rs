//! The flags that say how image registries are read.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgMatches};
use wherry_images::{Images, Settings, TrustRoot};
use wherry_object::{Value, json};

use crate::{is_on, option, switch};

/// Signatures are always fetched, as the kyverno CLI does.
#[derive(Clone)]
pub struct Registries {
    pub images: Arc<Images>,
    pub serves_metadata: bool,
}

impl Registries {
    pub fn args() -> [Arg; 2] {
        [
            switch("registry", "Read the metadata of images from their registries, and use Docker's logins"),
            option(
                "sigstore-trusted-root",
                "FILE",
                "The trusted_root.json for keyless signatures and transparency logs",
            ),
        ]
    }

    pub fn new(matches: &ArgMatches) -> Result<Registries> {
        let read_root = |path: &String| {
            let contents = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
            TrustRoot::parse(&contents).map_err(|cause| anyhow!("{path}: {cause}"))
        };
        let serves_metadata = is_on(matches, "registry");
        let settings = Settings {
            docker_config: if serves_metadata { docker_config()? } else { Value::Null },
            trust_root: matches.get_one("sigstore-trusted-root").map(read_root).transpose()?.unwrap_or_default().into(),
            cache_entries: 1000,
            cache_time: Duration::from_secs(3600),
            ..Settings::default()
        };
        Ok(Registries { images: Images::new(settings).into(), serves_metadata })
    }
}

fn docker_config() -> Result<Value> {
    let folder =
        std::env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")).filter(|path| path.exists()) else {
        return Ok(Value::Null);
    };
    let read = || anyhow::Ok(json::parse(&std::fs::read(&path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
