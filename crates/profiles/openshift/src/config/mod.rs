//! The checks of the `config.openshift.io` kinds.

mod api_server;
mod oauth;

use std::ops::RangeInclusive;

pub(crate) use api_server::validate_api_server;
use async_trait::async_trait;
pub(crate) use oauth::validate_oauth;
use wherry_cel::{Env, Type};
use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, FieldPath, Status, Value, names};
use wherry_registry::admission::{Attempt, Operation, Plugin};

/// Each kind has one object.
pub(crate) fn validate_name(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    if attempt.old.is_none() && object.name() != "cluster" {
        errs.invalid(("metadata.name", object.name()), "must be cluster");
    }
}

/// Of a Secret or a ConfigMap.
fn validate_reference(errs: &mut FieldErrors, path: FieldPath, reference: &Value, is_required: bool) {
    match reference["name"].text() {
        "" if is_required => errs.required(path.child("name"), ""),
        "" => {}
        name => errs.invalid_each((path.child("name"), name), names::dns1123_subdomain(name)),
    }
}

pub(crate) fn validate_authentication(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let (spec, path) = (&object["spec"], FieldPath::new("spec"));
    validate_reference(errs, path.child("oauthMetadata"), &spec["oauthMetadata"], false);
    if let Some(webhook) = spec.get("webhookTokenAuthenticator") {
        validate_reference(errs, path.child("webhookTokenAuthenticator.kubeConfig"), &webhook["kubeConfig"], true);
        if spec["type"] == "OIDC" {
            errs.invalid(
                (path.child("webhookTokenAuthenticator"), webhook),
                format_args!("this field cannot be set with the {} .spec.type", Quoted("OIDC")),
            );
        }
    }
    for (index, provider) in spec["oidcProviders"].items().iter().enumerate() {
        let (mappings, path) =
            (&provider["claimMappings"], path.child("oidcProviders").index(index).child("claimMappings"));
        let extra = mappings["extra"].items().iter().enumerate();
        let extra = extra
            .map(|(index, it)| (path.child("extra").index(index).child("valueExpression"), &it["valueExpression"]));
        for (path, source) in
            extra.chain([(path.child("uid.expression"), &mappings["uid"]["expression"])]).filter(|it| !it.1.is_zero())
        {
            errs.invalid_each(
                (path, source),
                Env::for_new_expressions().with_input("claims", Type::Dyn).compile(source.text()).err(),
            );
        }
    }
}

/// A cluster that has left the supported feature set cannot go back.
pub(crate) fn validate_feature_gate(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let (now, before) =
        (object["spec"]["featureSet"].text(), attempt.old.map_or("", |old| old["spec"]["featureSet"].text()));
    if !before.is_empty() && now != before {
        errs.invalid(("spec.featureSet", now), format_args!("{before} may not be changed"));
    }
}

pub(crate) fn validate_project(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    if object["spec"]["projectRequestMessage"].text().len() > 4096 {
        errs.too_long("spec.projectRequestMessage", 4096);
    }
    validate_reference(
        errs,
        FieldPath::new("spec.projectRequestTemplate"),
        &object["spec"]["projectRequestTemplate"],
        false,
    );
}

pub(crate) fn validate_scheduler(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    validate_reference(errs, FieldPath::new("spec.Policy"), &object["spec"]["policy"], false);
    let selector = object["spec"]["defaultNodeSelector"].text();
    errs.invalid_each(("spec.defaultNodeSelector", selector), wherry_admission::parse_labels(selector).err());
}

fn node_ports(network: &Value) -> Option<RangeInclusive<u16>> {
    let text =
        network["spec"]["serviceNodePortRange"].as_str().filter(|text| !text.is_empty()).unwrap_or("30000-32767");
    let (first, last) = text.split_once('-')?;
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|ports| !ports.is_empty())
}

/// Services may hold any port of the old range.
pub(crate) fn validate_network(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    validate_name(errs, object, attempt);
    let field = ("spec.serviceNodePortRange", object["spec"]["serviceNodePortRange"].text());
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
        let (id, name) = (&attempt.call.resource.id, attempt.name);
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
