//! The checks of the `config.openshift.io` kinds.

mod api_server;
mod identity_providers;
mod oauth;

use std::ops::RangeInclusive;

pub(crate) use api_server::validate_api_server;
use async_trait::async_trait;
pub(crate) use oauth::validate_oauth;
use wherry_cel::{Env, Type};
use wherry_object::{FieldErrors, FieldPath, Status, Value, names};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::{Text, View};

use crate::api::{Authentication, FeatureGate, Network, ProjectConfig, Scheduler};

/// Each kind has one object.
pub(crate) fn validate_name(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    if attempt.old.is_none() && object.name() != "cluster" {
        errs.invalid(("metadata.name", object.name()), "must be cluster");
    }
}

/// The name of a Secret or a ConfigMap.
fn validate_reference(errs: &mut FieldErrors, name: Text<'_>) {
    if !name.is_empty() {
        errs.invalid_each(name, names::dns1123_subdomain(name.get()));
    }
}

fn validate_required_reference(errs: &mut FieldErrors, name: Text<'_>) {
    require(errs, name);
    validate_reference(errs, name);
}

fn require<'a>(errs: &mut FieldErrors, field: impl View<'a>) {
    if field.is_zero() {
        errs.required(field, "");
    }
}

pub(crate) fn validate_authentication(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let spec = Authentication::of(object).spec();
    validate_reference(errs, spec.oauth_metadata().name());
    if let Some(webhook) = spec.webhook_token_authenticator().if_set() {
        if spec.type_() == "OIDC" {
            errs.invalid(webhook, r#"this field cannot be set with the "OIDC" .spec.type"#);
        } else {
            validate_reference(errs, webhook.kube_config().name());
        }
    }
    for provider in spec.oidc_providers().iter() {
        for extra in provider.claim_mappings().extra().iter() {
            validate_claim_expression(errs, extra.value_expression());
        }
        validate_claim_expression(errs, provider.claim_mappings().uid().expression());
    }
}

fn validate_claim_expression(errs: &mut FieldErrors, source: Text<'_>) {
    if !source.is_empty() {
        let env = Env::for_new_expressions(wherry_release::Version::V1_34).with_input("claims", Type::Dyn);
        errs.invalid_each(source, env.compile(source.get()).err());
    }
}

/// A cluster that has left the supported feature set cannot go back.
pub(crate) fn validate_feature_gate(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let now = FeatureGate::of(object).spec().feature_set();
    let before = attempt.old.map_or("", |old| FeatureGate::of(old).spec().feature_set().get());
    if !before.is_empty() && now != before {
        errs.invalid(now, format_args!("{before} may not be changed"));
    }
}

pub(crate) fn validate_project(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let spec = ProjectConfig::of(object).spec();
    if spec.project_request_message().get().len() > 4096 {
        errs.too_long(spec.project_request_message(), 4096);
    }
    validate_reference(errs, spec.project_request_template().name());
}

pub(crate) fn validate_scheduler(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let spec = Scheduler::of(object).spec();
    validate_reference(errs, spec.policy().at(&FieldPath::new("spec.Policy")).name());
}

fn node_ports(network: &Value) -> Option<RangeInclusive<u16>> {
    let text = match Network::of(network).spec().service_node_port_range().get() {
        "" => "30000-32767",
        given => given,
    };
    let (first, last) = text.split_once('-')?;
    let ports = first.parse().ok()?..=last.parse().ok()?;
    if ports.is_empty() { None } else { Some(ports) }
}

/// Services may hold any port of the old range.
pub(crate) fn validate_network(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let field = Network::of(object).spec().service_node_port_range();
    match (node_ports(object), attempt.old.and_then(node_ports)) {
        (None, _) => errs.invalid(field, "must be a range of ports, such as 30000-32767"),
        (Some(now), Some(before)) if !now.contains(before.start()) || !now.contains(before.end()) => {
            let [now, before] = [now, before].map(|ports| format!("{}-{}", ports.start(), ports.end()));
            errs.invalid(
                field,
                format_args!("new service node port range {now} does not completely cover the previous range {before}"),
            );
        }
        _ => {}
    }
}

pub(crate) struct DenyDeleteClusterConfiguration;

#[async_trait]
impl Plugin for DenyDeleteClusterConfiguration {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Delete && attempt.call.resource.id.group == "config.openshift.io"
    }

    async fn validate(&self, attempt: &Attempt<'_>, _: &Value) -> Result<(), Status> {
        let id = &attempt.call.resource.id;
        let name = attempt.name;
        match (id.resource.as_str(), name) {
            ("clusteroperators", _) => Ok(()),
            ("clusterversions", "version") | (_, "cluster") => Err(Status::forbidden(
                id,
                name,
                format_args!("deleting required {id} resource, named {name}, is not allowed"),
            )),
            _ => Ok(()),
        }
    }
}
