//! The ConfigMap `kyverno/kyverno`, as it is at this moment.

use std::sync::Arc;
use wherry_cluster::resources::CONFIG_MAPS;
use wherry_cluster::{CacheScope, Cluster};

use parking_lot::RwLock;
use wherry_cache::{Collection, Object, Revision};
use wherry_cel::Env;
use wherry_cel_admission::{MatchConditions, admission_scope};
use wherry_object::{Map, Value};
use wherry_policy_engine::Configuration;

use crate::{NAMESPACE, stock};

pub(crate) struct Configured {
    pub settings: Configuration,
    pub conditions: MatchConditions,
    revision: Option<Revision>,
}

pub(crate) struct Live {
    pub config_maps: Collection,
    known: RwLock<Option<Arc<Configured>>>,
}

fn compile_conditions(conditions: &Value) -> MatchConditions {
    MatchConditions::compile(&admission_scope(Env::for_stored_expressions(), false, true), conditions)
}

fn data_of(stored: Option<&Object>) -> Map {
    stored.map_or_else(stock::configuration, |it| it.parse()["data"].entries().clone())
}

impl Live {
    pub fn new(cluster: &dyn Cluster) -> Live {
        Live {
            config_maps: cluster.scoped_cache(&CONFIG_MAPS, &CacheScope::object(NAMESPACE, "kyverno")),
            known: RwLock::default(),
        }
    }

    pub fn data(&self) -> Map {
        data_of(self.config_maps.get(NAMESPACE, "kyverno").as_deref())
    }

    pub fn current(&self) -> Arc<Configured> {
        let stored = self.config_maps.get(NAMESPACE, "kyverno");
        let revision = stored.as_ref().map(|it| it.revision());
        if let Some(known) = self.known.read().as_ref().filter(|known| known.revision == revision) {
            return known.clone();
        }
        let data = data_of(stored.as_deref());
        let (settings, problems) = Configuration::from_data(&data);
        if !problems.is_empty() {
            tracing::warn!(?problems, "ignoring settings of the ConfigMap kyverno/kyverno");
        }
        let configured = Configured { conditions: compile_conditions(&settings.match_conditions), settings, revision };
        self.known.write().insert(Arc::new(configured)).clone()
    }
}
