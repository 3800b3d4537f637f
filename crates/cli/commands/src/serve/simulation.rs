//! Wires `--simulate-nodes`: the nodes, and the controllers that give them work.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use wherry_cluster::Runner;
use wherry_nodes::{Family, Settings};
use wherry_registry::admission::Plugin;
use wherry_store::Store;

use super::simulation_admission::Simulation;
use crate::options::Options;

pub fn confirm_possible(options: &Options, store: &Store) -> Result<()> {
    if options.simulated_nodes == 0 {
        return Ok(());
    }
    wherry_nodes::confirm_none_is_real(&store.collection("nodes"), options.simulated_nodes)
        .map_err(|cause| anyhow!("--simulate-nodes is only for a cluster of its own, but {cause}"))
}

pub fn plugin(options: &Options) -> Option<Arc<dyn Plugin>> {
    (options.simulated_nodes > 0).then(|| Arc::new(Simulation) as _)
}

/// Returns once the nodes are ready.
pub async fn start(options: &Options, runner: &Runner) {
    if options.simulated_nodes == 0 {
        return;
    }
    wherry_endpoints::start(runner);
    let volumes = wherry_volumes::start(runner);
    wherry_scheduler::start(runner, volumes);
    wherry_workloads::start(runner, options.release);
    let families = options.cluster.service_ranges.iter().map(|range| Family::of(range.addr())).collect();
    wherry_nodes::start(runner, Settings { count: options.simulated_nodes, families }).await;
}
