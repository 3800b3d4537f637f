//! Charges a write to the quotas of its namespace, or refuses it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem, Tree};
use wherry_object::{FieldErrors, Status, Value, gofmt};
use wherry_quota::{Amounts, Demand, Turns};
use wherry_registry::admission::{Attempt, Charge, Plugin};
use wherry_store::Collection;

use crate::Setup;

pub(crate) struct ResourceQuota {
    quotas: Collection,
    turns: Turns,
    limited: Vec<Limited>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Configuration {
    limited_resources: Vec<Limited>,
}

/// What may be used only under a quota that covers it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Limited {
    api_group: String,
    resource: String,
    match_contains: Vec<String>,
    match_scopes: Vec<Tree>,
}

impl Document for Configuration {
    const KIND: &'static str = "ResourceQuotaConfiguration";
    const API_VERSIONS: &'static [&'static str] = &["apiserver.config.k8s.io/v1"];

    fn validate(&self, errs: &mut FieldErrors) {
        for (index, _) in self.limited_resources.iter().enumerate().filter(|(_, it)| it.resource.is_empty()) {
            errs.required(format!("limitedResources[{index}].resource").as_str(), "");
        }
    }
}

impl ResourceQuota {
    pub fn new(setup: &Setup, configuration: Option<&Value>) -> Result<ResourceQuota, Problem> {
        let mut document = configuration.cloned();
        // The same fields, under their name before they were stable.
        if let Some(old) =
            document.as_mut().filter(|it| it.api_version().starts_with("resourcequota.admission.k8s.io/"))
        {
            old.set("apiVersion", Configuration::API_VERSIONS[0]);
            old.set("kind", Configuration::KIND);
        }
        let read: Configuration = crate::configuration::read(document.as_ref())?;
        let (quotas, turns) = (setup.store.collection("resourcequotas"), setup.quota_turns.clone());
        Ok(ResourceQuota { quotas, turns, limited: read.limited_resources })
    }

    fn require_cover(
        &self,
        attempt: &Attempt<'_>,
        object: &Value,
        demand: &Demand<'_>,
        quotas: &[Value],
    ) -> Result<(), Status> {
        let is_covered = |name: &&str| quotas.iter().any(|it| demand.limits(&it["spec"], &it["status"]).contains(name));
        let own = self.limited.iter().filter(|limited| attempt.concerns(&limited.api_group, &limited.resource));
        let parts = Vec::from_iter(own.flat_map(|limited| &limited.match_contains));
        let limited = demand.names().filter(|name| parts.iter().any(|part| name.contains(*part)));
        let uncovered = BTreeSet::from_iter(limited.filter(|name| !is_covered(name)));
        if !uncovered.is_empty() {
            let cause = format!("insufficient quota to consume: {}", gofmt::join(uncovered, ","));
            return Err(attempt.forbidden(object, cause));
        }
        let scopes = self.limited.iter().flat_map(|limited| &limited.match_scopes).map(|scope| &scope.0);
        let uncovered = Vec::from_iter(scopes.filter(|scope| {
            demand.meets(scope) && !quotas.iter().any(|it| demand.is_scoped_by(&it["spec"], scope["scopeName"].text()))
        }));
        if uncovered.is_empty() || demand.names().next().is_none() {
            return Ok(());
        }
        let values = |scope: &Value| gofmt::slice(scope["values"].items().iter().map(Value::text));
        let each = uncovered
            .iter()
            .map(|it| format!("{{{} {} {}}}", it["scopeName"].text(), it["operator"].text(), values(it)));
        Err(Status::unclassified(format_args!("insufficient quota to match these scopes: {}", gofmt::slice(each))))
    }
}

#[async_trait]
impl Plugin for ResourceQuota {
    fn charges(&self, attempt: &Attempt<'_>) -> bool {
        let has_quota = || self.quotas.snapshot().range(Some(attempt.call.namespace), None).next().is_some();
        attempt.call.resource.namespaced && (!self.limited.is_empty() || has_quota())
    }

    async fn charge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Option<Charge>, Status> {
        let Some(demand) = attempt.demand(object) else { return Ok(None) };
        let (registry, namespace) = (attempt.call.registry, attempt.call.namespace);
        let resource = registry.catalog.find("", "v1", "resourcequotas").ok_or_else(Status::no_such_path)?;
        let turn = self.turns.take(namespace).await;
        let (mut quotas, mut writes) = (Vec::new(), Vec::new());
        for stored in self.quotas.snapshot().range(Some(namespace), None) {
            let quota = stored.tree();
            let charge = demand.charge(quota.name(), &quota["spec"], &quota["status"]);
            let charge = charge.map_err(|cause| attempt.forbidden(object, cause))?;
            if !charge.0.is_empty() {
                let (mut status, mut used) = (quota["status"].clone(), Amounts::of(&quota["status"]["used"]));
                used.add_all(&charge);
                status.set("used", used.to_value());
                writes.push(registry.status_write(&resource, stored, status)?);
            }
            quotas.push(quota);
        }
        self.require_cover(attempt, object, &demand, &quotas)?;
        Ok((!writes.is_empty()).then(|| Charge { writes, turn: Box::new(turn) }))
    }
}
