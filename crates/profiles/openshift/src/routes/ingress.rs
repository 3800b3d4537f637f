//! Asks the same permission for an Ingress's host as for a Route's.
//!
//! OpenShift applies this only to the Ingresses of `extensions`, which Kubernetes no longer serves. So by default it does
//! nothing here either, and a configuration turns it on for those of `networking.k8s.io`.

use std::collections::HashSet;

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::{FieldErrors, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::View;
use wherry_views::networking_v1::Ingress;

use super::may_customize;
use crate::plugins::refuse_any;

pub(crate) struct IngressAdmission(Option<Configuration>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Configuration {
    allow_hostname_changes: bool,
}

impl Document for Configuration {
    const KIND: &'static str = "IngressAdmissionConfig";
    const API_VERSIONS: &'static [&'static str] = &["route.openshift.io/v1", "v1"];
}

impl IngressAdmission {
    pub fn new(configuration: Option<&Value>) -> Result<IngressAdmission, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(IngressAdmission)
    }
}

fn hosts(ingress: &Value) -> impl Iterator<Item = &str> {
    Ingress::of(ingress).spec().rules().iter().map(|rule| rule.host().get())
}

#[async_trait]
impl Plugin for IngressAdmission {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        let is_checked = |it: &Configuration| attempt.old.is_none() || !it.allow_hostname_changes;
        self.0.as_ref().is_some_and(is_checked) && attempt.writes("networking.k8s.io", "ingresses")
    }

    async fn validate(&self, attempt: &Attempt<'_>, ingress: &Value) -> Result<(), Status> {
        let known: HashSet<_> = attempt.old.map_or_else(|| [""].into(), |old| hosts(old).collect());
        let (verb, detail) = match attempt.old {
            None => ("create", "you do not have permission to set host fields in ingress rules"),
            Some(_) => ("update", "cannot change hostname"),
        };
        let mut errs = FieldErrors::new();
        let added = hosts(ingress).position(|host| !known.contains(host));
        if let Some(index) = added
            && !may_customize(&attempt.call, verb).await
        {
            errs.forbidden(Ingress::of(ingress).spec().rules().item(index), detail);
        }
        refuse_any(&attempt.call, ingress, &errs)
    }
}
