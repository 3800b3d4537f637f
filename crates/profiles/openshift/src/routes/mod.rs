//! Routes: their defaults, their generated hosts, and who may choose a host or a certificate.

mod validation;

use async_trait::async_trait;
use wherry_auth::{Attributes, User};
use wherry_object::{FieldErrors, Status, Value, gofmt};
use wherry_registry::table::{Column, Row};
use wherry_registry::{Call, Claim, Hooks, NameRule, row};
use wherry_views::meta_v1::ObjectMetaMut;
use wherry_views::{Edit, View};

use crate::api::{Ingress, Route, RouteMut, RouteSpec, RouteSpecMut, RouteTargetReferenceMut, TLSConfig, TLSConfigMut};
use crate::find;
use crate::kinds::{Native, column};
use crate::plugins::{may, refuse_any};

pub(crate) static NATIVE: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Host/Port", "The host that the route answers to"),
        column("Path", "The path that it is limited to"),
        column("Services", "Where its traffic goes"),
        column("Port", "The services' port"),
        column("Termination", "Where TLS ends, and what becomes of plain requests"),
        column("Wildcard", "Whether it also answers to its host's neighbours"),
    ],
    row: |route, _| row(route),
    validate: validation::validate,
};

fn row(route: &Value) -> Row {
    let spec = Route::of(route).spec();
    let backends = Vec::from_iter([spec.to()].into_iter().chain(spec.alternate_backends().iter()));
    let total: i64 = backends.iter().map(|backend| backend.weight().get()).sum();
    let services = backends.iter().map(|backend| {
        if backends.len() == 1 && total > 0 {
            backend.name().to_string()
        } else {
            format!("{}({}%)", backend.name(), backend.weight().get() * 100 / total.max(1))
        }
    });
    let port = spec.port().target_port().if_set().map_or("<all>".into(), |port| port.to_string());
    let termination = [spec.tls().termination().opt(), spec.tls().insecure_edge_termination_policy().opt()];
    row![
        route.name(),
        spec.host().get(),
        spec.path().get(),
        gofmt::join(services, ","),
        port,
        gofmt::join(termination.into_iter().flatten(), "/"),
        spec.wildcard_policy().get()
    ]
}

fn default_spec(spec: &mut RouteSpecMut<'_>) {
    if spec.view().wildcard_policy().is_zero() {
        spec.wildcard_policy().set("None");
    }
    default_backend(spec.to().ensure());
    for backend in spec.alternate_backends().iter_mut() {
        default_backend(backend);
    }
    if let Some(tls) = spec.tls().if_set() {
        default_tls(tls);
    }
}

fn default_backend(mut backend: RouteTargetReferenceMut<'_>) {
    if backend.view().kind().is_zero() {
        backend.kind().set("Service");
    }
    backend.weight().default(100);
}

fn default_tls(mut tls: TLSConfigMut<'_>) {
    let Some(fields) = tls.raw_mut().as_map_mut() else { return };
    fields.retain(|_, value| !value.is_zero());
    match tls.view().termination().get() {
        capitalized @ ("Edge" | "Passthrough" | "Reencrypt") => {
            let termination = capitalized.to_lowercase();
            tls.termination().set(termination);
        }
        _ if !tls.view().destination_ca_certificate().is_set() => tls.termination().default("edge"),
        _ => {}
    }
}

async fn may_customize(call: &Call<'_>, verb: &str) -> bool {
    may(call, verb, "route.openshift.io", "routes/custom-host").await
}

fn certificates(tls: TLSConfig<'_>) -> [&Value; 5] {
    [
        tls.ca_certificate().raw(),
        tls.certificate().raw(),
        tls.destination_ca_certificate().raw(),
        tls.key().raw(),
        tls.external_certificate().raw(),
    ]
}

fn denial(what: &str) -> String {
    format!("you do not have permission to set {what} the route")
}

/// Only the first lack of permission is reported.
async fn check_permissions(errs: &mut FieldErrors, call: &Call<'_>, spec: RouteSpec<'_>, old: Option<&Value>) {
    let before = Route::of(old.unwrap_or(Value::null())).spec();
    let changes_host = spec.host() != before.host().get();
    let changes_subdomain = spec.subdomain() != before.subdomain().get();
    if old.is_none() && changes_host && !may_customize(call, "create").await {
        return errs.forbidden(spec.host(), denial("the host field of"));
    }
    if old.is_some() && (changes_host || changes_subdomain) && !may_customize(call, "update").await {
        return if changes_host {
            errs.invalid((spec.host(), spec.host().get()), denial("the host field of"))
        } else {
            errs.invalid((spec.subdomain(), spec.subdomain().get()), denial("the subdomain field of"))
        };
    }
    let given = certificates(spec.tls());
    let sets_certificates = given.iter().any(|field| !field.is_zero()) && given != certificates(before.tls());
    if sets_certificates
        && !may_customize(call, "create").await
        && !(old.is_some() && may_customize(call, "update").await)
    {
        errs.forbidden(spec.tls(), denial("certificate fields on"));
    }
}

/// The router must be able to read the Secret.
async fn check_external_certificate(errs: &mut FieldErrors, call: &Call<'_>, name: &str) {
    const FIELD: &str = "spec.tls.externalCertificate";
    let router = User::new("system:serviceaccount:openshift-ingress:router", [""; 0]);
    for verb in ["get", "watch", "list"] {
        let wanted =
            Attributes { namespace: call.namespace, name, ..Attributes::for_resource(&router, verb, "", "secrets") };
        if call.authorize(&wanted).await.is_err() {
            errs.forbidden(FIELD, format_args!("router serviceaccount does not have permission to {verb} this secret"));
        }
    }
    match call.registry.store.collection("secrets").get(call.namespace, name) {
        None => errs.not_found((FIELD, format!("secrets {name:?} not found"))),
        Some(secret) if secret.field("type") == Some("kubernetes.io/tls") => {}
        Some(_) => errs.invalid((FIELD, name), r#"secret of type "kubernetes.io/tls" required"#),
    }
}

fn generated_host(call: &Call<'_>, route: &Value) -> String {
    let ingress = find(&call.registry.store, "ingresses.config.openshift.io", "cluster");
    let spec = Ingress::of(&ingress).spec();
    let domain = [spec.apps_domain().get(), spec.domain().get()].into_iter().find(|domain| !domain.is_empty());
    let domain = domain.unwrap_or("router.default.svc.cluster.local");
    format!("{}-{}.{domain}", route.name().replace('.', "-"), call.namespace)
}

pub(crate) struct Hosts;

#[async_trait]
impl Hooks for Hosts {
    async fn before_write(
        &self,
        call: &Call<'_>,
        route: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if call.subresource.is_some() {
            return Ok(None);
        }
        let mut editing = RouteMut::of(route);
        let mut spec = editing.spec().ensure();
        default_spec(&mut spec);
        // A manifest without a host can be applied again.
        if let Some(old) = old
            && spec.view().host().is_zero()
        {
            spec.host().copy_from(Route::of(old).spec().host());
        }
        let spec = Route::of(route).spec();
        let mut errs = FieldErrors::new();
        check_permissions(&mut errs, call, spec, old).await;
        if let Some(name) = spec.tls().external_certificate().name().opt()
            && spec.tls().certificate().is_zero()
        {
            check_external_certificate(&mut errs, call, name).await;
        }
        if old.is_none() && spec.host().is_zero() && spec.subdomain().is_zero() && spec.wildcard_policy() != "Subdomain"
        {
            let host = generated_host(call, route);
            RouteMut::of(route).spec().ensure().host().set(host);
            ObjectMetaMut::of(route.entry("metadata")).annotations().insert("openshift.io/host.generated", "true");
        }
        refuse_any(call, route, &errs).map(|()| None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn defaults_leave_a_value_of_the_wrong_type_for_validation_to_refuse() {
        let mut spec = value!({"to": {"weight": "50"}, "alternateBackends": "other", "tls": "passthrough"});
        let mut expected = spec.clone();
        expected.set("wildcardPolicy", "None");
        expected.entry("to").set("kind", "Service");
        default_spec(&mut RouteSpecMut::of(&mut spec));
        assert_eq!(spec, expected);
    }
}
