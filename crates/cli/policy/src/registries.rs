//! The flags that say how image registries are read.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgMatches};
use wherry_images::{Caller, Images, Provider, Settings, TrustRoot};
use wherry_object::Value;
use wherry_policy_engine::{ImageQuery, LookupError, Lookups};

use crate::{is_on, option, switch};

/// Signatures are always fetched, as the kyverno CLI does.
#[derive(Clone)]
pub struct Registries {
    images: Arc<Images>,
    pub serves_metadata: bool,
}

impl Registries {
    pub fn args() -> [Arg; 2] {
        [
            switch("registry", "Read the metadata of images from their registries, and use Docker's logins"),
            option(
                "sigstore-trusted-root",
                "FILE",
                "A trusted_root.json in place of that of Sigstore's public service",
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
            providers: Vec::from_iter(serves_metadata.then_some(Provider::Default)),
            trust_root: matches.get_one("sigstore-trusted-root").map(read_root).transpose()?,
            cache_entries: 1000,
            cache_time: Duration::from_secs(3600),
            ..Settings::default()
        };
        Ok(Registries { images: Images::new(settings).into(), serves_metadata })
    }

    pub async fn answer(
        &self,
        query: &ImageQuery,
        cluster: &dyn Lookups,
        namespace: &str,
    ) -> Result<Value, LookupError> {
        self.images.answer(query, Caller { cluster, namespace, server: None }).await
    }
}
