//! Wires the admission chain.

use anyhow::{Context as _, Result, anyhow};
use wherry_admission::configuration::load_configurations;
use wherry_admission::{Choices, Configurations, Plugins, Setup};
use wherry_quota::Turns;
use wherry_registry::admission::Chain;
use wherry_store::Store;

use crate::options::Admission;

pub fn configurations(options: &Admission) -> Result<Configurations> {
    let read = options.config_file.as_deref().map(load_configurations).transpose();
    Ok(read.context("--admission-control-config-file")?.unwrap_or_default())
}

/// `plugins` are the stock ones with those of the profile.
pub fn chain(
    plugins: Plugins,
    configurations: Configurations,
    options: &Admission,
    store: &Store,
    quota_turns: &Turns,
) -> Result<Chain> {
    let choices = Choices {
        enable: options.enable.clone(),
        disable: options.disable.clone(),
        only: options.only.clone(),
        configurations,
    };
    let setup = Setup {
        store: store.clone(),
        quota_turns: quota_turns.clone(),
        not_ready_toleration_seconds: options.not_ready_toleration_seconds,
        unreachable_toleration_seconds: options.unreachable_toleration_seconds,
    };
    plugins.build(&setup, &choices).map_err(|error| anyhow!(error))
}
