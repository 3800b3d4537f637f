//! Wires the admission chain.

use anyhow::{Context as _, Result, anyhow};
use wherry_admission::configuration::load_configurations;
use wherry_admission::{Choices, Plugins, Setup};
use wherry_quota::Turns;
use wherry_registry::admission::Chain;
use wherry_store::Store;

use crate::options::Admission;

/// `plugins` are the stock ones with those of the profile.
pub fn chain(plugins: Plugins, options: &Admission, store: &Store, quota_turns: &Turns) -> Result<Chain> {
    let configurations = options.config_file.as_deref().map(load_configurations).transpose();
    let choices = Choices {
        enable: options.enable.clone(),
        disable: options.disable.clone(),
        only: options.only.clone(),
        configurations: configurations.context("--admission-control-config-file")?.unwrap_or_default(),
    };
    let setup = Setup {
        store: store.clone(),
        quota_turns: quota_turns.clone(),
        not_ready_toleration_seconds: options.not_ready_toleration_seconds,
        unreachable_toleration_seconds: options.unreachable_toleration_seconds,
    };
    plugins.build(&setup, &choices).map_err(|error| anyhow!(error))
}
