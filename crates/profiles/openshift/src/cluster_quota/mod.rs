//! Quotas that span the namespaces which they select.

mod recount;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use recount::Recount;
use wherry_object::selector::LabelSelector;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, FieldPath, Status, Str, Value, value};
use wherry_quota::{Amounts, Turns};
use wherry_registry::admission::{Attempt, Charge, Plugin};
use wherry_registry::table::{Column, DEFAULT_COLUMNS, Printer, Row};
use wherry_registry::{Call, Computed};
use wherry_store::{Collection, Index, Key, Mirror, Object, Store};
use wherry_views::core_v1::ResourceQuotaSpec;
use wherry_views::{MapOf, View};

use crate::plugins::is_run_level;

const GROUP: &str = "quota.openshift.io";
const COLLECTION: &str = "clusterresourcequotas.quota.openshift.io";

pub(crate) struct Quotas {
    stored: Collection,
    namespaces: Collection,
    selectors: Mirror<Selectors>,
    turns: Turns,
}

#[derive(Default)]
struct Selectors(BTreeMap<Str, Selector>);

struct Selector {
    labels: LabelSelector,
    annotations: Value,
}

impl Selector {
    fn of(quota: &Value) -> Selector {
        let selector = &quota["spec"]["selector"];
        let labels = match &selector["labels"] {
            Value::Null => LabelSelector::default(),
            given => LabelSelector::from_value(given).unwrap_or_else(|_| LabelSelector::nothing()),
        };
        Selector { labels, annotations: selector["annotations"].clone() }
    }

    fn matches(&self, namespace: &Object) -> bool {
        self.labels.matches_with(|key| namespace.attributes().label(key))
            && self
                .annotations
                .entries()
                .iter()
                .all(|(key, value)| namespace.tree().annotations().get(key) == Some(value))
    }
}

impl Index for Selectors {
    fn apply(&mut self, key: &Key, quota: Option<&Arc<Object>>) {
        match quota {
            Some(quota) => self.0.insert(key.name.clone(), Selector::of(&quota.tree())),
            None => self.0.remove(&key.name),
        };
    }
}

impl Quotas {
    pub fn new(store: &Store, turns: Turns) -> Quotas {
        let stored = store.collection(COLLECTION);
        Quotas { selectors: Mirror::new(stored.clone()), stored, namespaces: store.collection("namespaces"), turns }
    }

    /// The names of the quotas that select a namespace, in order.
    fn selecting(&self, namespace: &Object) -> Vec<Str> {
        self.selectors
            .read()
            .0
            .iter()
            .filter(|(_, selector)| selector.matches(namespace))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn over(&self, namespace: &str) -> Vec<Str> {
        self.namespaces.get("", namespace).map(|namespace| self.selecting(&namespace)).unwrap_or_default()
    }
}

pub(crate) fn validate(errs: &mut FieldErrors, quota: &Value, _: &Attempt<'_>) {
    const RESTRICT: &str = "must restrict the selected projects";
    let (selector, labels) = (&quota["spec"]["selector"], &quota["spec"]["selector"]["labels"]);
    let has_labels = !labels["matchLabels"].is_zero() || !labels["matchExpressions"].is_zero();
    if !has_labels && selector["annotations"].is_zero() {
        errs.required("spec.selector", RESTRICT);
    }
    if !labels.is_null() {
        errs.invalid_each(("spec.selector.labels", labels), LabelSelector::from_value(labels).err());
        errs.invalid_each(("spec.selector.labels", labels), (!has_labels).then_some(RESTRICT));
    }
    wherry_validation::validate_annotations(
        errs,
        MapOf::of(&selector["annotations"]).at(&FieldPath::new("spec.selector.annotations")),
    );
    wherry_kinds::validate_quota_spec(
        errs,
        ResourceQuotaSpec::of(&quota["spec"]["quota"]).at(&FieldPath::new("spec.quota")),
    );
}

pub(crate) struct ClusterResourceQuota(pub Arc<Quotas>);

fn add_use(usage: &mut Value, charge: &Amounts) {
    let mut used = Amounts::of(&usage["used"]);
    used.add_all(charge);
    usage.set("used", used.to_value());
}

#[async_trait]
impl Plugin for ClusterResourceQuota {
    fn charges(&self, attempt: &Attempt<'_>) -> bool {
        let call = &attempt.call;
        call.resource.namespaced && !self.0.selectors.read().0.is_empty() && !is_run_level(call)
    }

    async fn charge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Option<Charge>, Status> {
        let Some(demand) = attempt.demand(object) else { return Ok(None) };
        let (registry, namespace) = (attempt.call.registry, attempt.call.namespace);
        let resource = registry.catalog.find(GROUP, "v1", "clusterresourcequotas").ok_or_else(Status::no_such_path)?;
        let (mut turns, mut writes) = (Vec::new(), Vec::new());
        for name in self.0.over(namespace) {
            turns.push(self.0.turns.take(&name).await);
            let Some(stored) = self.0.stored.get("", &name) else { continue };
            let quota = stored.tree();
            let charge = demand.charge(&name, &quota["spec"]["quota"], &quota["status"]["total"]);
            let charge = charge.map_err(|cause| attempt.forbidden(object, cause))?;
            if charge.0.is_empty() {
                continue;
            }
            let mut status = quota["status"].clone();
            add_use(status.entry("total"), &charge);
            let shares = status.entry("namespaces").make_list();
            let at = shares.iter().position(|share| share["namespace"] == namespace).unwrap_or_else(|| {
                shares.push(value!({"namespace": namespace, "status": {"hard": &quota["status"]["total"]["hard"]}}));
                shares.len() - 1
            });
            add_use(shares.make_mut()[at].entry("status"), &charge);
            writes.push(registry.status_write(&resource, &stored, status)?);
        }
        Ok((!writes.is_empty()).then(|| Charge { writes, turn: Box::new(turns) }))
    }
}

/// The quotas of a namespace, for those who may not read the cluster's.
pub(crate) struct Applied(pub Arc<Quotas>);

impl Printer for Applied {
    fn columns(&self) -> &[Column] {
        DEFAULT_COLUMNS
    }

    fn row(&self, quota: &Value, _: Timestamp) -> Row {
        Row::of_default_columns(quota)
    }
}

#[async_trait]
impl Computed for Applied {
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status> {
        let shown = |stored: Arc<Object>| {
            let mut quota = stored.parse();
            call.kind().label(&mut quota);
            quota.metadata_mut().insert("namespace", call.namespace);
            quota
        };
        Ok(self.0.over(call.namespace).iter().filter_map(|name| self.0.stored.get("", name)).map(shown).collect())
    }
}
